//! What release 0.1.0 wrote still opens, and still passes the kernels that it passed.

use std::fs;

use crate::support::{fixture, run, run_with};

#[test]
fn a_gate_of_version_1_passes_unchanged_kernels() {
    let ran = run_with(&fixture("version1"), "check --json", &[("CI", "true")]);
    assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
    for kernel in ran.json()["kernels"].as_array().unwrap() {
        assert_eq!(kernel["snapshot"]["changed"], false, "{}", kernel["name"]);
    }
}

#[test]
fn a_snapshot_of_version_1_rules_out_a_gross_result() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = fs::read_to_string(fixture("version1/ulpscope.toml")).unwrap();
    let paths = format!("snapshots = '{}'\n", fixture("version1/snapshots").display());
    let manifest = manifest.replace("\"../", &format!("\"{}/", fixture("").display()));
    fs::write(
        folder.path().join("ulpscope.toml"),
        paths + &manifest.replace("entry = \"expm1_cancels", "entry = \"expm1_returns_1000"),
    )
    .unwrap();
    assert_eq!(run(folder.path(), "eval ulpscope.toml --kernel expm1 0.01015").status, 1);
    assert_eq!(run(folder.path(), "eval ulpscope.toml --kernel expm1 0.0103").status, 0);
}

#[test]
fn results_of_version_1_keep_their_verdicts() {
    let ran = run(&fixture("version1"), "report results.json --json --junit /dev/null");
    let kernels = ran.json()["kernels"].as_array().unwrap().clone();
    let verdict =
        |name: &str| kernels.iter().find(|kernel| kernel["name"] == name).unwrap()["verdict"].clone();
    assert_eq!(
        (ran.status, verdict("sigmoid_all_half"), verdict("exp.f16")),
        (1, "fail".into(), "pass".into())
    );
}
