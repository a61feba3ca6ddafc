//! `compare`: its figures, its inputs, and what it says of two kernels.

#[path = "../../examples/tilelang_precision/table.rs"]
mod table;

use serde_json::{Value, json};
use ulpscope::internals::device::{Backend, Choice};

use crate::support::{fixture, run};

fn compare(line: &str) -> Value {
    run(&fixture("field"), &format!("compare {line} --json")).json()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn shares(comparison: &Value) -> [u64; 4] {
    let difference = &comparison["differences"][0];
    ["better", "worse", "equal", "unjudged"].map(|share| difference[share]["count"].as_u64().unwrap())
}

#[test]
fn the_cuda_rows_of_tilelangs_table_come_out_again() {
    let (declarations, backend) = (table::declarations().unwrap(), Backend::open(Choice::Cpu).unwrap());
    let rows: Vec<_> = table::IMPLEMENTATIONS[..2].iter().copied().flat_map(table::rows).collect();
    assert_eq!(rows.len(), 20);
    for row in rows {
        // A few tiny divisors make up most of these two means. The others settle on a tenth of the inputs.
        let is_heavy_tailed = matches!(row.operation, "div" | "reciprocal");
        let count = if is_heavy_tailed { table::INPUTS } else { table::INPUTS / 10 };
        let mean = row.measure(&declarations, &backend, count).unwrap();
        let is_near = (mean / row.published - 1.0).abs() <= table::TOLERANCE;
        assert!(is_near, "{}: {mean:e}, published as {:e}", row.kernel, row.published);
    }
}

#[test]
fn the_figures_of_one_input_are_its_errors() {
    let row = &compare("reciprocal.f32 --range 3..3")["kernels"][0];
    // 1/3 lies a third of an ulp of 2^-25 under the nearest f32.
    let absolute = 2f64.powi(-25) / 3.0;
    for (figure, expected) in [("abs", absolute), ("rel", 3.0 * absolute), ("ulp", 1.0 / 3.0)] {
        for statistic in ["max", "mean"] {
            let found = number(&row[format!("{statistic}_{figure}")]);
            assert!((found / expected - 1.0).abs() < 1e-6, "{statistic} {figure}: {found}");
        }
    }
}

#[test]
fn a_kernel_does_not_differ_from_itself() {
    let found = compare("tanh.f32 tanh.f32 --count 2000");
    assert_eq!((&found["inputs"], &found["differences"][0]["differ"]), (&json!(2000), &json!(0)));
    assert_ne!(found["kernels"][0]["name"], found["kernels"][1]["name"]);
}

#[test]
fn swapping_the_kernels_swaps_better_and_worse() {
    let forth = compare("exp exp.f32.fast --count 5000");
    let [better, worse, equal, unjudged] = shares(&forth);
    assert!(0 < better && better < worse);
    assert_eq!(forth["differences"][0]["differ"], better + worse + equal + unjudged);
    assert_eq!(shares(&compare("exp.f32.fast exp --count 5000")), [worse, better, equal, unjudged]);
    let simplest = &forth["differences"][0]["worse"]["simplest"];
    assert!(number(&simplest[0]["ulp"]) < number(&simplest[1]["ulp"]));
    assert_eq!(simplest[0]["decimal"]["input"], json!(["3"]));
}

#[test]
fn a_file_takes_the_function_and_format_of_the_kernel_beside_it() {
    let found = compare("sigmoid.f16 field.ptx:sigmoid_all_half --distribution exhaustive");
    let checked = run(
        &fixture("field"),
        "check field.ptx --entry sigmoid_all_half --function sigmoid --dtype f16 --json",
    );
    assert_eq!(found["inputs"], 65536);
    assert_eq!(found["kernels"][1]["max_ulp"], checked.json()["kernels"][0]["max_ulp"]);
}

#[test]
fn class_errors_are_counted_apart_and_are_worse() {
    let found = compare(
        "cosh.f64 field.ptx:cosh_early_overflow --distribution uniform --range 709.9..710.4 --count 300",
    );
    assert_eq!(
        (&found["kernels"][1]["class_errors"], &found["kernels"][1]["max_ulp"]),
        (&json!(300), &json!(0.0))
    );
    assert_eq!(shares(&found), [0, 300, 0, 0]);
}

#[test]
fn a_swept_comparison_counts_what_mpfr_counts() {
    // The whole is screened, and each half is small enough for MPFR alone. The fast kernel flushes here.
    let counts =
        |range| shares(&compare(&format!("exp.f32 exp.f32.fast --distribution exhaustive --range {range}")));
    let [low, high] = ["bits:c2b40001..bits:c2ac0001", "bits:c2ac0000..bits:c2a40001"].map(counts);
    assert!(low[1] > 0 && high[0] > 0);
    assert_eq!(counts("bits:c2b40001..bits:c2a40001"), std::array::from_fn(|share| low[share] + high[share]));
}

#[test]
fn inputs_follow_the_distribution_the_ranges_and_the_seed() {
    // A division rounds by a quarter of an ulp on average, so the mean absolute error tells the mean size.
    let mean = |flags: &str| {
        let found = compare(&format!("div.f64 --count 20000 --range 1..1024 --range 1..1.0001 {flags}"));
        number(&found["kernels"][0]["mean_abs"]) / (f64::EPSILON / 4.0)
    };
    let (uniform, logarithmic) = (mean("--distribution uniform"), mean("--distribution log-uniform"));
    assert!((uniform / 341.7 - 1.0).abs() < 0.05, "{uniform}");
    assert!((logarithmic / 102.3 - 1.0).abs() < 0.05, "{logarithmic}");
    assert_eq!(mean("--distribution uniform"), uniform);
    assert_ne!(mean("--distribution uniform --seed 1"), uniform);
}

#[test]
fn a_kernel_that_hangs_is_not_judged_and_fails_the_run() {
    let ran =
        run(&fixture("field"), "compare sqrt.f32 field.ptx:sqrt_never_ends --range inf..inf --fuel 1000");
    assert!(ran.status == 1 && ran.stdout.contains("misbehaves: timeout"), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn kernels_that_share_no_function_or_inputs_are_refused() {
    for (line, cause) in [
        ("exp.f32 log.f32", "implementations of one function"),
        ("exp.f32 exp.f32.fast exp.f64", "share no inputs"),
        ("exp", "--dtype"),
        ("", "name the kernels"),
        ("div.f32 --distribution uniform --range 0..1", "finite range for y"),
        ("exp.f64 --distribution exhaustive", "too many inputs"),
        ("exp.f32 --range 0..1 --range 0..1", "2 ranges"),
        ("exp.f32 --count 0", "whole number"),
    ] {
        let ran = run(&fixture("field"), &format!("compare {line}"));
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{line}: {}", ran.stderr);
    }
}
