//! No output replaces an input or a file of another kind, and a file that is added to keeps its bytes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{fixture, run, run_with};

#[test]
fn a_report_replaces_only_its_own_kind() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.cu");
    fs::write(&path, "__global__ void k() {}").unwrap();
    for line in [
        "check --junit mine.cu --function exp --dtype f32",
        "check exp.f16 --markdown mine.cu",
        "report exp.f16 -o mine.cu",
        "report exp.f16 --svg mine.cu",
    ] {
        let ran = run(folder.path(), line);
        assert!(ran.status == 2 && ran.stderr.contains("left as it is"), "{line}: {}", ran.stderr);
        assert_eq!(fs::read_to_string(&path).unwrap(), "__global__ void k() {}");
    }
    for _ in 0..2 {
        assert_eq!(run(folder.path(), "report exp.f16 -o a --svg b --junit c --markdown d").status, 0);
    }
}

#[test]
fn a_refusal_replaces_an_older_pass() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("bad.json"), "{").unwrap();
    for command in ["merge", "report"] {
        assert_eq!(run(folder.path(), "check exp.f16 --junit out.xml").status, 0);
        assert_eq!(run(folder.path(), &format!("{command} bad.json --junit out.xml")).status, 2);
        assert!(fs::read_to_string(folder.path().join("out.xml")).unwrap().contains("errors=\"1\""));
    }
}

#[test]
fn a_summary_is_appended_to_logs() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    fs::write(&log, "earlier\n").unwrap();
    run_with(
        folder.path(),
        "check exp.f16 --markdown log",
        &[("GITHUB_STEP_SUMMARY", log.to_str().unwrap())],
    );
    let script = "\"$0\" check exp.f16 --device cpu --markdown /dev/stdout >> log";
    Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_ulpscope")])
        .current_dir(&folder)
        .status()
        .unwrap();
    let text = fs::read_to_string(log).unwrap();
    assert!(
        text.starts_with("earlier\n") && text.matches("## ulpscope").count() == 2 && text.contains("PASS"),
        "{text}"
    );
}

#[test]
fn accepting_keeps_a_manifests_bytes_and_mode() {
    let text = format!(
        "source = '{}'\r\nentry = 'sigmoid_all_half'\r\nfunction = 'sigmoid'\r\ndtype = 'f16'",
        fixture("field/field.ptx").display()
    );
    let latin = [b"# caf\xe9\r\n", text.as_bytes()].concat();
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for before in [latin, utf16] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ulpscope.toml");
        fs::write(&path, &before).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        assert_eq!(
            [run(folder.path(), "check --accept-known").status, run(folder.path(), "check").status],
            [0, 0]
        );
        let after = fs::read(&path).unwrap();
        assert!(after.len() > before.len() && after.starts_with(&before));
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_mistyped_first_value_is_no_header() {
    let folder = tempfile::tempdir().unwrap();
    for (first, status) in [("O.5", 2), ("l0", 2), ("input", 0), ("x1", 0)] {
        fs::write(folder.path().join("in.csv"), format!("{first}\n1\n")).unwrap();
        assert_eq!(run(folder.path(), "eval exp.f32 --inputs in.csv").status, status, "{first}");
    }
}
