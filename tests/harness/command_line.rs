//! The commands as a user runs them: JSON, exit statuses, snapshots and the corpus.

use std::fs;

use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::support::{fixture, run};

/// A folder with the field kernels, and a manifest for one of them.
fn project(terms: &str) -> TempDir {
    let folder = tempdir().unwrap();
    fs::copy(fixture("field/field.ptx"), folder.path().join("k.ptx")).unwrap();
    fs::write(
        folder.path().join("ulpscope.toml"),
        format!("source = 'k.ptx'\nname = 'k'\ndtype = 'f32'\n{terms}"),
    )
    .unwrap();
    folder
}

#[test]
fn ref_takes_negative_values_and_expressions_anywhere() {
    let ran = run(&fixture(""), "ref -x -inf --dtype f32 -0x1.8p+3 bits:3f800000 --json 0");
    let wants: Vec<_> = ran.json().as_array().unwrap().iter().map(|row| row["want"].clone()).collect();
    assert_eq!(json!(wants), json!(["inf", "0x1.8p+3", "-0x1p+0", "-0x0p+0"]));
}

#[test]
fn eval_gives_got_want_bits_and_error() {
    let ran = run(&fixture(""), "eval i0.f32 0 --json");
    let row = &ran.json()[0];
    let fields = json!([row["input"], row["got"], row["want"], row["got_bits"], row["ulp"], row["device"]]);
    assert_eq!((ran.status, fields), (0, json!([["0x0p+0"], "0x1p+0", "0x1p+0", "3f800000", 0.0, "cpu"])));
}

#[test]
fn a_bare_file_is_judged_without_writing_anything() {
    let folder = project("");
    let ran = run(
        folder.path(),
        "check k.ptx --entry sin_unreduced --function sin --dtype f32 --range 1..1.001 --max-ulp 50 --json",
    );
    let kernel = &ran.json()["kernels"][0];
    assert_eq!(
        (ran.status, &kernel["verdict"], &kernel["exhaustive"], &kernel["inputs"]),
        (0, &json!("pass"), &json!(true), &json!(8390))
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn only_a_result_worse_than_its_snapshot_fails() {
    let folder = project("entry = 'sin_unreduced'\nfunction = 'sin'\nmax_ulp = inf\nzero_sign = false");
    let check = |flags: &str| run(folder.path(), &format!("check --quick {flags}"));
    let edit = |change: &dyn Fn(String) -> String, file: &str| {
        let path = folder.path().join(file);
        fs::write(&path, change(fs::read_to_string(&path).unwrap())).unwrap();
    };
    assert_eq!(check("--accept").status, 0);
    assert_eq!(
        check("--json").json()["kernels"][0]["snapshot"],
        json!({"changed": false, "worse": [], "better": []})
    );

    edit(&|ptx| ptx.replace("sin.approx", "cos.approx"), "k.ptx");
    let worse = check("");
    assert!(worse.status == 1 && worse.stdout.contains("worse"), "{}", worse.stdout);
    assert!(!check("--seed 7").stdout.contains("worse"));

    edit(&|ptx| ptx.replace("cos.approx", "sin.approx"), "k.ptx");
    edit(&|text| text.replace("unjudged = 0", "unjudged = 1").replace('\n', "\r\n"), "snapshots/k.snap");
    let better = check("");
    assert!(better.status == 0 && better.stdout.contains("better"), "{}", better.stdout);
}

#[test]
fn accepting_a_snapshot_excuses_no_broken_contract() {
    let folder = project("entry = 'neg_by_subtraction'\nfunction = '-x'");
    assert_eq!(run(folder.path(), "check --quick --accept").status, 1);
    assert!(fs::read_to_string(folder.path().join("snapshots/k.snap")).unwrap().contains("zero_sign"));
    assert_eq!(run(folder.path(), "check --quick").status, 1);
}

#[test]
fn a_known_deviation_passes_until_it_stops_occurring() {
    let known = |kind| {
        format!(
            "entry = 'neg_by_subtraction'\nfunction = '-x'\n[[known]]\nkind = 'zero_sign'\nreason = 'r'\n[[known]]\nkind = '{kind}'\nx = '1..2'\nreason = 'r'"
        )
    };
    let stale = run(project(&known("nan")).path(), "check --quick --json");
    let findings = &stale.json()["kernels"][0]["findings"];
    assert_eq!(
        (stale.status, findings.as_array().unwrap().len(), &findings[0]["kind"]),
        (1, 1, &json!("stale_deviation"))
    );
    assert_eq!(run(project(&known("nan")).path(), "check --quick --range -1..0").status, 0);
}

#[test]
fn counterexamples_are_saved_once_and_replayed() {
    let folder = project("entry = 'neg_by_subtraction'\nfunction = '-x'");
    let corpus = folder.path().join("corpus/k.txt");
    let inputs =
        || run(folder.path(), "check --quick --save --json").json()["kernels"][0]["inputs"].as_u64().unwrap();
    let before = inputs();
    let saved = fs::read_to_string(&corpus).unwrap();
    assert!(saved.contains("\n0  # zero_sign: got 0, want -0\n"), "{saved}");

    let extended = format!("{saved}1.2345678e-20  # by hand\n");
    fs::write(&corpus, &extended).unwrap();
    assert_eq!(inputs(), before + 1);
    assert_eq!(fs::read_to_string(&corpus).unwrap(), extended);
}

#[test]
fn a_contract_can_require_and_forbid_instructions() {
    let kinds = |terms: &str| {
        let folder = project(&format!("entry = 'sin_unreduced'\nfunction = 'sin'\nmax_ulp = 50\n{terms}"));
        let findings =
            run(folder.path(), "check --range 1..1 --json").json()["kernels"][0]["findings"].clone();
        findings.as_array().unwrap().iter().map(|finding| finding["kind"].to_string()).collect::<String>()
    };
    assert_eq!(kinds("require_ptx = ['sin.approx']\nforbid_ptx = ['ex2.approx']"), "");
    assert_eq!(kinds("require_ptx = ['ex2.approx']"), "\"instruction\"");
    assert_eq!(kinds("forbid_ptx = ['sin.approx']"), "\"instruction\"");
}

#[test]
fn every_command_says_when_a_result_depends_on_fusing() {
    let kernel = "uncertain_fusing.ptx --function 'x + x^2 + x^3 + x^4' --dtype f32 --json";
    for command in ["check", "sweep"] {
        let json = run(&fixture(""), &format!("{command} {kernel} --range 1..1.1")).json();
        assert_eq!(json["kernels"][0]["inexact"], true, "{command}");
        assert!(json["kernels"][0]["notes"][0].as_str().unwrap().contains("PTX lines 27, by up to"));
    }
    let rows = run(&fixture(""), &format!("eval {kernel} 2 1.1 1.2 1.3 1.4 1.5 1.6 1.7")).json();
    let inexact: Vec<bool> = rows.as_array().unwrap().iter().map(|row| row["inexact"] == true).collect();
    assert!(!inexact[0] && inexact.contains(&true), "{rows}");
}
