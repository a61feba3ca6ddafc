//! Bad input gets status 2 and a message with its place and cause. Untidy input reads as tidy input does.

use std::fs::{self, File};

use tempfile::{TempDir, tempdir};

use crate::support::{Ran, run};

const PTX: &str = include_str!("../../kernels/fast/exp.ptx");
const CHECK_PTX: &str = "check k.ptx --function exp --dtype f32";
const MANIFEST: &str = "source = 'k.ptx'\ndtype = 'f32'\n";

/// A folder with a good kernel, and then this file.
fn folder_with(name: &str, contents: impl AsRef<[u8]>) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("k.ptx"), PTX).unwrap();
    fs::write(folder.path().join(name), contents).unwrap();
    folder
}

fn run_with(name: &str, contents: impl AsRef<[u8]>, line: &str) -> Ran {
    run(folder_with(name, contents).path(), line)
}

#[track_caller]
fn assert_refused(ran: Ran, parts: &[&str]) {
    let says_all = parts.iter().all(|part| ran.stderr.contains(part));
    assert!(
        ran.status == 2 && says_all && ran.stdout.is_empty(),
        "{}, not {parts:?}: {:.500}",
        ran.status,
        ran.stderr
    );
}

/// `k.ptx:LINE:` for the line of the good kernel that holds `text`.
fn place_of(text: &str) -> String {
    format!("k.ptx:{}:", 1 + PTX.lines().position(|line| line.contains(text)).unwrap())
}

#[test]
fn a_cut_empty_or_binary_ptx_file() {
    assert_refused(run_with("k.ptx", "", CHECK_PTX), &["k.ptx:1:", "the file ends"]);
    assert_refused(run_with("k.ptx", [0xff, 0, 0x1b, 7], CHECK_PTX), &["k.ptx:1:", ".version"]);
    let cut = &PTX[..PTX.find("ex2.approx").unwrap() + 5];
    assert_refused(run_with("k.ptx", cut, CHECK_PTX), &[&place_of("ex2.approx"), "the file ends"]);
    for length in (0..PTX.rfind('}').unwrap()).step_by(97) {
        assert_refused(run_with("k.ptx", &PTX[..length], CHECK_PTX), &["k.ptx"]);
    }
}

#[test]
fn an_unknown_opcode() {
    let ran = run_with("k.ptx", PTX.replace("ex2.approx", "frob.approx"), CHECK_PTX);
    assert_refused(ran, &[&place_of("ex2.approx"), "frob.approx"]);
}

#[test]
fn wrong_arguments() {
    for (list, cause) in
        [("in,out", "2 items for 3"), ("in,out,u64:n", "does not fit"), ("in,oot,u32:n", "`oot`")]
    {
        assert_refused(
            run_with("k.ptx", PTX, &format!("{CHECK_PTX} --args {list}")),
            &[&place_of(".entry"), cause],
        );
    }
    assert_refused(run_with("k.ptx", PTX, "eval div.f32 1"), &["takes 2 values"]);
    assert_refused(run_with("k.ptx", PTX, "ref exp(x,y) --dtype f32 1 2"), &["exp"]);
}

#[test]
fn a_misspelt_function() {
    for (line, nearest) in [
        ("check ndtir", "`ndtri`"),
        ("ref epx --dtype f32 1", "`exp`"),
        ("ref 1+sigmiod(x) --dtype f32 1", "`sigmoid`"),
    ] {
        assert_refused(run_with("k.ptx", PTX, line), &[&format!("did you mean {nearest}")]);
    }
}

#[test]
fn a_mistake_in_a_manifest() {
    for (terms, line, cause) in [
        ("function = 'gleu'", 3, "did you mean `gelu`"),
        ("function = 'exp'\nmax_upl = 3", 4, "unknown field `max_upl`"),
        ("function = 'exp'\n[[region]]\nx = '1..2'\nulp = 1", 6, "unknown field `ulp`"),
        ("function = 'exp'\nmax_ulp = 1.2.3", 4, "invalid float"),
        ("function = 'exp'\nmax_ulp = -1", 4, "zero or more"),
        ("function = 'exp'\ndomain = '2..1'", 4, "is empty"),
        ("function = 'exp'\ndomain = '1..two'", 4, "`two` is not a number"),
        ("function = 'exp'\nargs = 'in,out'", 4, "2 items for 3"),
        ("function = 'exp'\nversion = 2", 4, "version = 1"),
    ] {
        let ran = run_with("m.toml", format!("{MANIFEST}{terms}"), "check m.toml");
        assert_refused(ran, &[&format!("m.toml:{line}:"), cause]);
    }
}

#[test]
fn a_bad_number_or_range_on_the_command_line() {
    for (line, cause) in [
        ("eval exp.f32 1.2.3", "`1.2.3` is not a number"),
        ("eval exp.f32 0x3f800000", "ambiguous"),
        ("eval exp.f16 bits:12345", "bits in hex"),
        ("check exp.f32 --range 2..1", "is empty"),
        ("sweep exp.f32 --range 2..1", "is empty"),
        ("compare exp.f32 --range 2..1", "is empty"),
        ("report exp.f32 --range nan..1", "NaN"),
    ] {
        assert_refused(run_with("k.ptx", PTX, line), &[cause]);
    }
}

const REF_FILE: &str = "ref div --dtype f32 --inputs in.csv --json";

#[test]
fn an_input_file_that_is_wrong_or_ambiguous() {
    for (text, line, cause) in [
        ("1 2\n\n3 four\n", 3, "`four` is not a number"),
        ("1 2\n3\n", 2, "expected 2"),
        ("x,y\n1,\n", 2, "expected 2"),
        ("1,5;2,5\n", 1, "ambiguous"),
        ("\"1,5\"\n", 1, "ambiguous"),
        ("\"1,000.5\",2\n", 1, "ambiguous"),
        ("x,y\n#DIV/0!,2\n1,2\n", 2, "#DIV/0!"),
        ("2 1.#INF\n", 1, "1.#INF"),
        ("(1) (2)\n1 2\n", 1, "`(1)` is not a number"),
    ] {
        assert_refused(run_with("in.csv", text, REF_FILE), &[&format!("in.csv:{line}:"), cause]);
    }
    assert_refused(run_with("in.csv", "x,y\n", REF_FILE), &["in.csv holds no values"]);
}

#[test]
fn input_files_as_people_save_them() {
    let tidy = run_with("in.csv", "1.5 -2\nnan inf\n", REF_FILE).json();
    let utf16: Vec<u8> =
        "\u{feff}1.5\t-2\r\nnan\tinf\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for contents in [
        "\u{feff}1.5 -2\r\n\r\nnan inf".as_bytes(),
        b"# cases\r1.5f, -2.0f, // first\rNaN, Infinity  # second\r",
        b"numerator\tdivisor\n1.5\t-2\nNAN\t+INF\n",
        b"y,x\n-2,1.5\ninf,nan\n,\n",
        b"sep=;\nRun 7\n\"id\";\"X\";\"Y\"\n\"a\";\"1.5\";\"-2\"\n\"b\";\"nan\";\"inf\"\n",
        &utf16,
    ] {
        assert_eq!(run_with("in.csv", contents, REF_FILE).json(), tidy, "{}", contents.escape_ascii());
    }
}

#[test]
fn manifests_and_ptx_as_people_save_them() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n\r\n"));
    let manifest = format!("# mine\n{MANIFEST}function = 'exp'  # fast\n");
    let tidy = run_with("m.toml", &manifest, "eval m.toml 1.5 --json").json();
    let folder = folder_with("m.toml", windows(&manifest));
    fs::write(folder.path().join("k.ptx"), windows(PTX)).unwrap();
    assert_eq!(run(folder.path(), "eval m.toml 1.5 --json").json(), tidy);
}

#[test]
fn input_that_is_nested_too_deeply_or_expands_too_far() {
    let reference = |text: String| run_with("k.ptx", PTX, &format!("ref {text} --dtype f32 1"));
    assert_refused(reference(format!("{}x{}", "(".repeat(2000), ")".repeat(2000))), &["nest"]);
    assert_refused(reference("x+".repeat(5000) + "x"), &["at most 4096 characters"]);
    let scopes = PTX.replacen("ret;", &("{".repeat(100_000) + &"}".repeat(100_000)), 1);
    assert_refused(run_with("k.ptx", scopes, CHECK_PTX), &["k.ptx:", "nested too deeply"]);
    assert_refused(
        run_with("m.toml", format!("a = {}", "[".repeat(100_000)), "check m.toml"),
        &["m.toml:1:", "depth"],
    );

    let kernels: String = (0..5000).map(|index| format!("[[kernel]]\nname = 'k{index}'\n")).collect();
    let squared = format!("{MANIFEST}function = 'exp'\n{}{kernels}", "[[region]]\nx = '1..2'\n".repeat(5000));
    let filled =
        format!("{MANIFEST}function = '{}'\nname = '{}'", "x".repeat(100_000), "{function}".repeat(100_000));
    for manifest in [squared, filled] {
        assert_refused(run_with("m.toml", manifest, "check m.toml"), &["m.toml is over the limit"]);
    }
}

#[test]
fn a_file_over_its_limit() {
    for (name, line) in
        [("m.toml", "check m.toml"), ("k.ptx", CHECK_PTX), ("in.csv", REF_FILE), ("r.json", "report r.json")]
    {
        let folder = folder_with(name, "");
        // The file is all hole, and takes no room.
        File::create(folder.path().join(name)).unwrap().set_len(1 << 31).unwrap();
        assert_refused(run(folder.path(), line), &[name, "is over the limit"]);
    }
}

#[test]
fn stored_files_that_are_damaged_or_of_another_version() {
    for (text, cause) in [
        ("{\"version\": 1,\n\"kernels\": [", "line 2"),
        (r#"{"version": 2}"#, "version 1"),
        ("[]", "check --json"),
    ] {
        assert_refused(run_with("r.json", text, "report r.json"), &["r.json", cause]);
    }
    let manifest = format!("{MANIFEST}function = 'exp'\nname = 'k'\ncorpus = '.'\nsnapshots = '.'");
    for (name, text, cause) in [
        ("k.txt", "# ulpscope corpus, version 2\n", "k.txt:1:"),
        ("k.txt", "1\n1..\n", "k.txt:2:"),
        ("k.snap", "---\n---\nversion = 2\n", "version 1"),
        ("k.snap", "---\n---\nversion = 1\nmax_ulp = [", "line 4"),
    ] {
        let folder = folder_with(name, text);
        fs::write(folder.path().join("m.toml"), &manifest).unwrap();
        assert_refused(run(folder.path(), "check m.toml --quick"), &[name, cause]);
    }
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_leaves_the_snapshot_and_the_corpus_whole() {
    let folder = folder_with(
        "m.toml",
        format!("{MANIFEST}function = 'exp'\nname = 'k'\ncorpus = '.'\nsnapshots = '.'"),
    );
    let kept = [("k.snap", "an older snapshot"), ("k.txt", "1.5\n")];
    kept.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    for flag in ["--accept", "--save --seed 1"] {
        // No file may grow, as on a full disk.
        let script =
            format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" check m.toml --quick --device cpu {flag}");
        let mut shell = std::process::Command::new("sh");
        let ran = shell
            .args(["-c", &script, env!("CARGO_BIN_EXE_ulpscope")])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(
            ran.status.code() == Some(2) && String::from_utf8_lossy(&ran.stderr).contains("cannot write")
        );
    }
    kept.iter()
        .for_each(|(name, text)| assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), *text));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 4);
}
