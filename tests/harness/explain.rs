//! `explain` blames the instruction that is known to be at fault.

use serde_json::Value;

use crate::support::{fixture, run};

fn explained(words: &str) -> Value {
    run(&fixture("field"), &format!("explain {words} --json")).json()[0].clone()
}

fn field(entry: &str, function: &str, rest: &str) -> Value {
    explained(&format!("field.ptx --entry {entry} --function '{function}' --dtype {rest}"))
}

#[track_caller]
fn assert_is(blame: &Value, opcode: &str, cause: &str) {
    assert!(blame["text"].as_str().unwrap().starts_with(opcode) && blame["cause"] == cause, "{blame:#}");
}

#[test]
fn an_error_and_the_cancellation_that_magnifies_it_are_both_named() {
    let explanation = field("elu_cancels", "elu", "f32 --args out,in,f32:arg,i32:n -1e-8 1");
    assert_is(&explanation["instructions"][0], "ex2.approx", "approximate");
    assert_is(&explanation["instructions"][0]["magnified_by"], "fma.rn.f32", "cancellation");
    assert_eq!(explanation["formula_is_wrong"], false);
}

#[test]
fn an_intermediate_that_overflows_is_flushed_or_is_narrow_is_blamed() {
    assert_is(&field("softcap_ratio", "50*tanh(x/50)", "f32 5000")["instructions"][0], "", "overflow");
    assert_is(&field("logsigmoid_flushed", "logsigmoid", "f32 88")["instructions"][0], "selp", "flush");
    assert_is(&field("exp_rounded_exponent", "exp", "bf16 57")["instructions"][0], "", "narrow_intermediate");
}

#[test]
fn a_wrong_formula_is_told_from_wrong_rounding() {
    let explanation = field("exp_wrong_coefficient", "exp", "f64 0.0038671875");
    assert_eq!(explanation["formula_is_wrong"], true);
    assert!(explanation["formula_share"].as_f64().unwrap() > 0.9);
}

#[test]
fn the_bit_tricks_of_sound_kernels_are_not_taken_for_a_wrong_formula() {
    for kernel in ["exp", "log", "tanh", "erfc", "ndtri", "i0", "gelu"] {
        for row in
            run(&fixture(""), &format!("explain {kernel} 0.0123 0.7 --json")).json().as_array().unwrap()
        {
            assert!(row["formula_is_wrong"] == false && row["kind"].is_null(), "{row:#}");
        }
    }
}
