//! What matters most comes first, each cause has a finding, and a summary fits a pull request.

use std::fs;

use itertools::Itertools;
use serde_json::Value;

use crate::support::{fixture, run};

fn findings(file: &str, flags: &str) -> Vec<Value> {
    let ran = run(&fixture(""), &format!("check {file} --json {flags}"));
    ran.json()["kernels"][0]["findings"].as_array().unwrap().clone()
}

fn standing(findings: &[Value]) -> Vec<String> {
    findings
        .iter()
        .map(|found| format!("{} {}", found["impact"].as_str().unwrap(), found["kind"].as_str().unwrap()))
        .collect()
}

#[test]
fn impact_is_high_just_where_the_ml_profile_breaks() {
    for (entry, flags, due) in [
        ("softcap_ratio", "--function 50*tanh(x/50) --dtype f32", "high nan"),
        ("cosh_early_overflow", "--function cosh --dtype f64", "high overflow"),
        ("erfcx_late_switch", "--function erfcx --dtype f32", "high ulp"),
        ("sin_unreduced", "--function sin --dtype f32", "high ulp"),
        ("sqrt_skips_last", "--function sqrt --dtype f32", "high unwritten"),
        ("gelu_one_plus_erf", "--function gelu --dtype f32", "medium nan"),
        ("clamp_drops_nan", "--function clamp(x,-1,1) --dtype f32", "medium nan"),
        ("logsigmoid_flushed", "--function logsigmoid --dtype f32", "low zero_sign"),
        ("neg_by_subtraction", "--function=-x --dtype f32", "low zero_sign"),
    ] {
        let flags = format!("--entry {entry} --quick {flags}");
        assert_eq!(standing(&findings("field/field.ptx", &flags))[0], due, "{entry}");
        let under_profile = findings("field/field.ptx", &format!("{flags} --profile ml"));
        assert_eq!(under_profile.is_empty(), !due.starts_with("high"), "{entry}");
    }
}

#[test]
fn a_small_fault_hides_no_large_one() {
    let found = findings("gate/gate.ptx", "--entry expm1_has_two_faults --function expm1 --dtype f32");
    assert_eq!(standing(&found)[0], "high ulp");
    let [large, small] =
        [0, 1].map(|place| found.iter().filter(|own| own["kind"] == "ulp").nth(place).unwrap());
    assert_eq!(large["decimal"]["input"][0], "20");
    assert!(large["abs"].as_f64().unwrap() > 1.0 && large["rel"].as_f64().unwrap() > 1e-3);
    assert_eq!((&small["impact"], &small["cause"]["what"]), (&"low".into(), &"cancellation".into()));
    assert!(small["cause"]["advice"].as_str().unwrap().contains("expm1") && small["cause"]["line"].is_u64());
}

#[test]
fn a_summary_of_many_kernels_is_short_and_leads_with_the_worst() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = |name: &str, entry: &str, function: &str| {
        format!("[[kernel]]\nname = '{name}'\nentry = '{entry}'\nfunction = '{function}'\n")
    };
    let slight = (0..30).map(|n| kernel(&format!("neg{n}"), "neg_by_subtraction", "-x")).join("");
    let others = kernel("clamp", "clamp_drops_nan", "clamp(x,-1,1)")
        + &kernel("sin", "sin_unreduced", "sin")
        + &kernel("cap", "softcap_ratio", "50*tanh(x/50)");
    let head = format!("source = '{}'\ndtype = 'f32'\n", fixture("field/field.ptx").display());
    fs::write(folder.path().join("ulpscope.toml"), head + &slight + &others).unwrap();
    let ran = run(folder.path(), "check --quick --markdown s.md");
    let markdown = fs::read_to_string(folder.path().join("s.md")).unwrap();
    for shown in [&ran.stdout[..], markdown.split("<details>").next().unwrap()] {
        let places = ["cap ", "sin ", "clamp:", "neg0"].map(|name| shown.find(name.trim_end_matches(':')));
        assert!(
            shown.lines().count() <= 45
                && places[..3].is_sorted()
                && places[0].is_some()
                && places[3].is_none(),
            "{shown}"
        );
    }
    assert!(
        markdown.contains("30 have only findings of low impact") && markdown.contains("### `neg29` fails")
    );
}
