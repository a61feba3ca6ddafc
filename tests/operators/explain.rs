//! `explain` follows a result across threads, and its advice is what the sound twin of each kernel does.

use serde_json::Value;

use crate::folder;
use crate::support::run;

const SOFTMAX: &str = "--function softmax --dtype f32 --args x,out,i32:cols --grid rows";
const LAYER_NORM: &str =
    "--function layer_norm --dtype f32 --args x,weight,bias,out,i32:cols,f32:eps --grid rows";
const RMS_NORM: &str = "--function rms_norm --dtype f16 --args x,weight,out,i32:cols,f32:eps --grid rows";
const MATMUL: &str = "--function matmul --dtype f16 --args a,b,out,i32:m,i32:n,i32:k --grid 'ceil(n/16),ceil(m/16)' --block 32";

fn explained(entry: &str, words: &str, case: &str) -> Value {
    run(folder().path(), &format!("explain tensor.ptx --entry {entry} {words} {case} --json")).json()[0]
        .clone()
}

/// A product whose running sum reaches 2048, and then grows by 1 in each tile of 16 terms.
fn long_product() -> String {
    let terms = (0..640).map(|k| [2048, 1, 0][usize::from(k > 0) + usize::from(k % 16 != 0)].to_string());
    format!("a=[[{}]] b=[{}]", terms.collect::<Vec<_>>().join(","), ["[1]"; 640].join(","))
}

#[test]
fn each_common_fault_gets_the_advice_that_mends_it() {
    let offset = "x=[[10000.1,10000.2,10000.4]] weight=[1,1,1] bias=[0,0,0] eps=1e-5";
    for (faulty, sound, words, case, opcode, pattern) in [
        ("softmax_no_max", "softmax_good", SOFTMAX, "x=[[0,100]]", "", "maximum"),
        ("softmax_max_from_zero", "softmax_good", SOFTMAX, "x=[[-200,-201]]", "", "maximum"),
        ("layer_norm_one_pass", "layer_norm_good", LAYER_NORM, offset, "", "variance"),
        (
            "rms_norm_half_squares",
            "rms_norm_good",
            RMS_NORM,
            "x=[[300,1]] weight=[1,1] eps=1e-5",
            "mul.f16",
            "narrow format",
        ),
        ("matmul_half_sums", "matmul_good", MATMUL, &long_product(), "wmma.mma", "narrow accumulator"),
    ] {
        let explanation = explained(faulty, words, case);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        assert!(
            explanation["kind"].is_string() && explanation["formula_is_wrong"] == false,
            "{explanation:#}"
        );
        assert!(text(&explanation["instructions"][0]["text"]).starts_with(opcode), "{explanation:#}");
        assert!(text(&explanation["advice"]["pattern"]).contains(pattern), "{explanation:#}");
        assert!(run(folder().path(), "list").stdout.contains(&text(&explanation["advice"]["bundled"])));

        let mended = explained(sound, words, case);
        assert!(mended["kind"].is_null() && mended["formula_is_wrong"] == false, "{mended:#}");
    }
}

#[test]
fn a_wrong_formula_is_told_from_wrong_rounding_across_threads() {
    let explanation = explained("rms_norm_eps_outside", RMS_NORM, "x=[[0.01,0.02]] weight=[1,1] eps=1e-3");
    assert!(explanation["formula_is_wrong"] == true && explanation["advice"].is_null(), "{explanation:#}");
}

#[test]
fn the_instruction_that_makes_a_nan_is_named() {
    let explanation = explained("softmax_online_masked_start", SOFTMAX, "x=[[-inf,0]]");
    assert_eq!(explanation["instructions"][0]["cause"], "made_nan", "{explanation:#}");
}
