//! `explain` names the usual repair of each common fault, and following it mends the finding.

use serde_json::Value;

use crate::support::{Ran, fixture, run};

fn on(command: &str, entry: &str, function: &str, rest: &str) -> Ran {
    run(
        &fixture("advice"),
        &format!("{command} advice.ptx --entry {entry} --function '{function}' {rest} --json"),
    )
}

fn explained(entry: &str, function: &str, rest: &str) -> Value {
    on("explain", entry, function, rest).json()[0].clone()
}

#[test]
fn following_the_advice_mends_the_finding() {
    let table = std::fs::read_to_string(fixture("advice/advice.tsv")).unwrap();
    for row in table.lines().skip(1) {
        let [entry, function, flags, range, pattern] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let range = if range.is_empty() { String::new() } else { format!("--range={range}") };
        let check = |entry: &str| on("check", entry, function, &format!("{flags} {range} --quick"));

        let found = check(entry).json();
        // The sign of a zero can be lost in any of these ways, and shows none of them.
        let mut findings = found["kernels"][0]["findings"].as_array().expect(entry).iter();
        let finding = findings.find(|finding| finding["kind"] != "zero_sign").expect(entry);
        let input = finding["decimal"]["input"].as_array().expect(entry);
        let input: Vec<&str> = input.iter().map(|word| word.as_str().unwrap()).collect();
        let explanation = explained(entry, function, &format!("{flags} {}", input.join(" ")));
        assert_eq!(explanation["advice"]["pattern"], pattern, "{explanation:#}");

        let mended = check(&format!("{entry}_mended"));
        assert_eq!(mended.status, 0, "{entry}: {}{}", mended.stdout, mended.stderr);
        let bundled = explanation["advice"]["bundled"].as_str().unwrap();
        assert_eq!(run(&fixture(""), &format!("eval {bundled}.f32 0.5 0.5")).status, 0, "{bundled}");
    }
}

#[test]
fn no_advice_is_given_where_none_fits() {
    for (entry, function, x) in [
        ("wrong_constant", "expm1", "0.01"),
        ("shifted_exponential", "exp(x)-2", "0.6931"),
        ("elu", "elu(x,1)", "-0.5"),
        ("elu_mended", "elu(x,1.01)", "-0.01"),
    ] {
        let explanation = explained(entry, function, &format!("--dtype f32 {x}"));
        assert!(explanation["advice"].is_null(), "{explanation:#}");
    }
}

#[test]
fn an_instruction_that_loses_the_value_is_blamed_and_the_formula_is_not() {
    for (entry, function, rest, opcode, cause) in [
        ("sigmoid_ratio", "sigmoid", "--dtype f32 1e30", "ex2", "overflow"),
        ("sigmoid_ratio", "sigmoid", "--dtype f32 100", "mul", "overflow"),
        ("softplus_head", "softplus", "--dtype f32 100", "mul", "overflow"),
        ("saturate", "clamp(x,-448,448)", "--dtype f32 --out-dtype e4m3 nan", "min.f32", "dropped_nan"),
        ("gelu_erf", "gelu", "--dtype f32 -14", "add.f32", "cancellation"),
    ] {
        let explanation = explained(entry, function, rest);
        let blame = &explanation["instructions"][0];
        let is_blamed =
            blame["text"].as_str().is_some_and(|text| text.starts_with(opcode)) && blame["cause"] == cause;
        assert!(is_blamed && explanation["formula_is_wrong"] == false, "{explanation:#}");
    }
}

#[test]
fn cancellation_is_not_called_a_flush() {
    assert_eq!(explained("gelu_erf", "gelu", "--dtype f32 -14")["kind"], "ulp");
    assert_eq!(explained("elu", "elu(x,1)", "--dtype f32 -1e-40")["kind"], "ulp");
    let found = on("check", "gelu_erf", "gelu", "--dtype f32 --range=-15..-13 --quick").json();
    let findings = found["kernels"][0]["findings"].as_array().unwrap();
    assert!(findings.len() == 1 && findings[0]["kind"] == "ulp", "{findings:#?}");
    assert_eq!(on("eval", "gelu_erf", "gelu", "--dtype f32 -14").json()[0]["kind"], "ulp");
    let flushed = "explain field.ptx --entry logsigmoid_flushed --function logsigmoid --dtype f32 88 --json";
    assert_eq!(run(&fixture("field"), flushed).json()[0]["kind"], "flush");
}
