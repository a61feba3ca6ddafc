//! The page, JUnit XML, Markdown and the terminal, with names that are made to break them.

use std::fs;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use roxmltree::Document;
use tempfile::{TempDir, tempdir};
use ulpscope::internals::report::markdown;
use ulpscope::internals::results::Results;

use crate::support::{Ran, fixture, run};

const HOSTILE: &str = "<script>document.title='taken'</script>&\"|`\u{1b}]0;x\u{7}\nPASS";

const MANIFEST: &str = r#"
source = "it's here.ptx"
dtype = "f32"
[[kernel]]
name = "passes"
entry = "neg_by_subtraction"
function = "-x"
zero_sign = false
[[kernel]]
name = "<script>document.title='taken'</script>&\"|`\u001b]0;x\u0007\nPASS"
entry = "pow_by_log"
function = "pow"
[[kernel]]
name = "missing"
entry = "no_such_entry"
function = "x"
"#;

struct Written {
    ran: Ran,
    page: String,
    junit: String,
    markdown: String,
}

fn project() -> TempDir {
    let folder = tempdir().unwrap();
    fs::copy(fixture("field/field.ptx"), folder.path().join("it's here.ptx")).unwrap();
    fs::write(folder.path().join("ulpscope.toml"), MANIFEST).unwrap();
    folder
}

/// What `report` makes of the manifest's results, by way of their JSON.
fn written() -> &'static Written {
    static WRITTEN: OnceLock<Written> = OnceLock::new();
    WRITTEN.get_or_init(|| {
        let folder = project();
        fs::write(folder.path().join("saved.json"), run(folder.path(), "check --quick --json").stdout)
            .unwrap();
        let ran =
            run(folder.path(), "report saved.json -o page.html --junit junit.xml --markdown summary.md");
        let [page, junit, markdown] = ["page.html", "junit.xml", "summary.md"]
            .map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
        Written { ran, page, junit, markdown }
    })
}

fn has_raw_controls(text: &str) -> bool {
    text.chars().any(|c| c.is_control() && c != '\n')
}

#[test]
fn junit_tells_a_pass_from_a_failure_from_a_kernel_that_could_not_run() {
    let document = Document::parse(&written().junit).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let cases: Vec<_> = cases
        .map(|case| (case.attribute("name").unwrap(), case.first_child().unwrap().tag_name().name()))
        .collect();
    let shown = ulpscope::internals::report::text::visible(HOSTILE);
    assert_eq!(cases, [("missing", "error"), (&*shown, "failure"), ("passes", "system-out")]);
    let counts = ["tests", "failures", "errors"].map(|name| document.root_element().attribute(name).unwrap());
    assert_eq!((counts, written().ran.status), (["3", "1", "1"], 2));
}

#[test]
fn a_run_that_cannot_start_still_leaves_an_error_in_junit() {
    let folder = tempdir().unwrap();
    assert_eq!(run(folder.path(), "check nothing.toml --junit junit.xml").status, 2);
    assert!(fs::read_to_string(folder.path().join("junit.xml")).unwrap().contains("<error "));
}

#[test]
fn the_page_has_every_part_and_loads_nothing() {
    let page = &written().page;
    for part in [
        "could not run",
        "class errors",
        "bound 4",
        "landmarks",
        "histogram",
        "Worst error by x and y",
        "ulpscope eval",
    ] {
        assert!(page.contains(part), "the page lacks {part}");
    }
    assert_eq!((page.matches("<svg").count(), page.matches("<script").count()), (3, 1));
    assert!(
        !has_raw_controls(page)
            && !page.contains("src=")
            && !page.contains("href=\"http")
            && !page.contains("NaN,")
    );
}

#[test]
fn names_stay_text_in_markdown() {
    let summary = &written().markdown;
    assert!(
        summary.starts_with("## ulpscope: 3 kernels: 1 pass, 1 fail, 1 could not run")
            && !has_raw_controls(summary)
    );
    let row = summary.lines().find(|line| line.starts_with("| `` <script>")).unwrap();
    assert_eq!(row.replace("\\|", "").matches('|').count(), 4, "{row}");
    assert_eq!(markdown::block("a\n```\nb"), "````text\na\n```\nb\n````\n");
}

#[test]
fn one_kernels_plot_is_an_image_of_its_own() {
    let folder = project();
    let line = format!("report --quick --svg plot.svg --kernel {}", shlex::try_quote(HOSTILE).unwrap());
    let ran = run(folder.path(), &line);
    assert!(ran.status == 1 && !has_raw_controls(&ran.stdout), "{}{}", ran.stdout, ran.stderr);
    assert!(!ran.stdout.lines().any(|line| line.starts_with("PASS")));
    let image = fs::read_to_string(folder.path().join("plot.svg")).unwrap();
    assert!(Document::parse(&image).unwrap().descendants().any(|node| node.has_tag_name("polygon")));
    assert!(!folder.path().join("report.html").exists());
}

#[test]
fn a_replay_command_survives_an_awkward_path() {
    let folder = project();
    let line = r#"check "it's here.ptx" --entry neg_by_subtraction --function -x --dtype f32 --quick --json"#;
    let results: Results = serde_json::from_str(&run(folder.path(), line).stdout).unwrap();
    let replayed = run(folder.path(), results.kernels[0].findings[0].replay.as_ref().unwrap());
    assert!(replayed.status == 1 && replayed.stdout.contains("zero_sign"), "{}", replayed.stderr);
}

#[test]
fn colours_come_only_when_asked_for_and_a_closed_pipe_is_no_error() {
    let command = |variables: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ulpscope"));
        command.args(["check", "exp.f32", "--range", "1..1", "--device", "cpu"]).env_clear();
        command.envs(variables.iter().map(|name| (name, "1")));
        command
    };
    let is_coloured = |variables| command(variables).output().unwrap().stdout.contains(&0x1b);
    assert!(
        !is_coloured(&[])
            && is_coloured(&["CLICOLOR_FORCE"])
            && !is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"])
    );

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = command(&[]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((closed.status.code(), closed.stderr.len()), (Some(0), 0));
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let ran = run(&fixture(""), &format!("completions {shell}"));
        assert!(ran.status == 0 && ran.stdout.contains("distribution"), "{shell}: {}", ran.stderr);
    }
}

/// Sorts and filters as a reader would, and leaves what it saw in the title.
const READER: &str = r##"<script>
const names = () => [...document.querySelectorAll("#overview tbody tr:not([hidden]) a")].map((a) => a.text[0]).join("");
const seen = [document.title.startsWith("ulpscope"), names()];
const heading = document.querySelector("#overview th.number");
heading.click();
heading.click();
seen.push(names());
filter.value = "NAN pow";
filter.dispatchEvent(new Event("input"));
seen.push(names(), document.querySelectorAll(".kernel:not([hidden])").length);
seen.push(document.documentElement.scrollWidth <= innerWidth);
document.title = seen.join(" ").replaceAll("<", "f");
</script>"##;

#[test]
#[ignore = "needs chromium on PATH"]
fn the_page_works_in_a_browser() {
    use std::os::unix::fs::MetadataExt;

    let folder = tempdir().unwrap();
    let page = folder.path().join("page.html");
    fs::write(&page, written().page.clone() + READER).unwrap();
    let is_root = page.metadata().unwrap().uid() == 0;
    let browsed = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .arg(page)
        .output()
        .unwrap();
    let dom = String::from_utf8(browsed.stdout).unwrap();
    assert!(dom.contains("<title>true fp pf f 1 true</title>"), "{dom:.600}");
}
