//! A screened sweep must say what MPFR says when it judges each input.

use crate::internals::format::Format::{self, Bf16, Bool, E2m1, E4m3, E8m0, F16, F32, I8, I32, U8};
use crate::internals::judge::Kind;
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::drawn::{options, swept};
use super::support::{assert_agrees_with_mpfr, closure, each_judged, kinds, noise};

struct Scenario {
    name: &'static str,
    function: &'static str,
    inputs: &'static [Format],
    output: Format,
    /// A little over 2^16 inputs, so that they are screened.
    range: &'static str,
    contract: &'static str,
    body: fn(&[f64]) -> f64,
    findings: &'static [Kind],
}

const PLAIN: Scenario = Scenario {
    name: "",
    function: "x",
    inputs: &[F32],
    output: F32,
    range: "",
    contract: "",
    body: |x| x[0],
    findings: &[],
};

fn flushed(x: f64) -> f64 {
    if x.abs() < f64::from(f32::MIN_POSITIVE) { 0.0 * x } else { x }
}

const SCENARIOS: &[Scenario] = &[
    Scenario {
        name: "next_to_a_zero",
        function: "log",
        range: "0.998..1.005",
        contract: "max_ulp = 4\nor_abs = '2^-30 * x'",
        body: |x| x[0].ln() + 1e-9 * noise(x[0]),
        findings: &[Kind::Ulp],
        ..PLAIN
    },
    Scenario {
        name: "just_under_a_power_of_two",
        function: "tanh",
        range: "40..40.3",
        contract: "max_ulp = 0.9",
        body: |x| if x[0] > 40.25 { 1.0 - 6e-8 } else { 1.0 },
        findings: &[Kind::Ulp],
        ..PLAIN
    },
    Scenario {
        name: "correct_rounding",
        function: "sqrt",
        range: "3.99..4.02",
        contract: "max_steps = 0",
        body: |x| x[0].sqrt(),
        ..PLAIN
    },
    Scenario {
        name: "early_overflow_partly_known",
        function: "exp",
        range: "88.3..88.9",
        contract: "max_ulp = 400\n[[known]]\nkind = 'overflow'\nx = '88.6..88.7'\nreason = 'early'",
        body: |x| if x[0] > 88.65 { f64::INFINITY } else { x[0].exp() },
        findings: &[Kind::Overflow],
        ..PLAIN
    },
    Scenario {
        name: "flushed_results",
        function: "exp",
        range: "-87.6..-87",
        contract: "max_steps = '0.02 * abs(x)'",
        body: |x| flushed(x[0].exp()) * (1.0 + 1.5e-7 * noise(x[0])),
        findings: &[Kind::Flush, Kind::Ulp],
        ..PLAIN
    },
    Scenario {
        name: "flushed_inputs_and_zero_signs",
        function: "x / 2",
        range: "-5e-41..5e-41",
        contract: "max_ulp = 0.5\nflush_inputs = true",
        body: |x| if x[0] < -2e-41 { x[0] / 2.0 } else { 0.0 },
        findings: &[Kind::ZeroSign, Kind::Flush],
        ..PLAIN
    },
    Scenario {
        name: "a_far_tail_in_regions",
        function: "sin",
        range: "1e30..1.007e30",
        contract: "max_rel = 2e-7\ndomain = '1.001e30..'\n[[region]]\nx = '1.005e30..'\nmax_abs = 1e-7",
        body: |x| x[0].sin() + 1e-7 * noise(x[0]),
        findings: &[Kind::Ulp],
        ..PLAIN
    },
    Scenario {
        name: "a_brief_branch",
        function: "where(abs(x * x - 2) < 1e-5, 0 / 0, x)",
        range: "1.41..1.42",
        contract: "relatively_equal = { epsilon = 1e-7, nonzero_floor = 1e-7 }",
        body: |x| x[0] * (1.0 + 3e-7 * noise(x[0])),
        findings: &[Kind::Nan, Kind::Ulp],
        ..PLAIN
    },
    Scenario {
        name: "integers_to_halves",
        function: "abs",
        inputs: &[I32],
        output: F16,
        range: "-70000..100",
        contract: "max_steps = 0",
        body: |x| x[0].abs(),
        ..PLAIN
    },
    Scenario {
        name: "a_pair",
        function: "pow",
        inputs: &[F16, F16],
        output: F16,
        range: "-1.501..-1.5",
        contract: "max_ulp = 1",
        body: |x| x[0].abs().powf(x[1]),
        findings: &[Kind::Nan, Kind::Overflow, Kind::ZeroSign, Kind::Ulp],
    },
    Scenario {
        name: "a_pair_of_unlike_formats",
        function: "silu(x) * y",
        inputs: &[Bf16, E4m3],
        output: E4m3,
        range: "0.9..5",
        contract: "max_ulp = 0.5",
        body: |x| x[0] / (1.0 + (-x[0]).exp()) * x[1],
        ..PLAIN
    },
    Scenario {
        name: "errors_a_hair_from_the_bound",
        function: "i1",
        range: "1e-7..1.03e-7",
        contract: "max_ulp = 1",
        body: |x| (x[0] as f32 / 2.0).next_up().into(),
        ..PLAIN
    },
    Scenario {
        name: "errors_a_hair_to_either_side_of_the_bound",
        function: "tanh",
        range: "-1.03e-10..-1e-10",
        contract: "max_ulp = 1",
        body: |x| if noise(x[0]) < 0.9 { (x[0] as f32).next_up() } else { (x[0] as f32).next_down() }.into(),
        findings: &[Kind::Ulp],
        ..PLAIN
    },
    Scenario {
        name: "truths_a_hair_from_ties",
        function: "silu(3 * x)",
        range: "1e-30..1.051e-30",
        contract: "max_steps = 0",
        body: |x| 1.5 * x[0],
        findings: &[Kind::Ulp],
        ..PLAIN
    },
    Scenario {
        name: "a_kink",
        function: "diff(clamp(x, -1, 1.5), x)",
        range: "1.495..1.505",
        body: |x| 0.5 - 0.5 * (x[0] - 1.5).signum() * f64::from(x[0] != 1.5),
        ..PLAIN
    },
    Scenario {
        name: "ties_rounded_the_wrong_way",
        function: "rint",
        range: "4190000..4230000",
        body: |x| x[0].round(),
        findings: &[Kind::Ulp],
        ..PLAIN
    },
    Scenario {
        name: "a_cast_that_wraps",
        function: "trunc",
        output: I8,
        range: "127.6..128.6",
        body: |x| (x[0] as i32 as i8).into(),
        findings: &[Kind::Overflow],
        ..PLAIN
    },
    Scenario { name: "a_cast_to_wide_integers", output: I32, range: "2.14e9..2.16e9", ..PLAIN },
    Scenario { name: "a_result_that_equals_the_poison", output: U8, range: "164.4..165.6", ..PLAIN },
    Scenario {
        name: "a_cast_to_fp4",
        output: E2m1,
        range: "-7.02..-6.98",
        body: |x| if x[0] == -7.0 { -4.0 } else { x[0] },
        findings: &[Kind::Overflow],
        ..PLAIN
    },
    Scenario { name: "a_cast_to_a_scale", output: E8m0, range: "1.495..1.505", ..PLAIN },
    Scenario {
        name: "a_scale_near_zero",
        output: E8m0,
        range: "-5e-41..5e-41",
        body: |x| x[0].abs(),
        ..PLAIN
    },
    Scenario {
        name: "a_comparison",
        function: "x > y",
        inputs: &[F16, F16],
        output: Bool,
        range: "1.5..1.501",
        body: |x| (x[0] >= x[1]).into(),
        findings: &[Kind::Ulp],
        ..PLAIN
    },
    Scenario {
        name: "either_sign_of_a_nan",
        function: "copysign",
        inputs: &[F16, F16],
        output: F16,
        range: "1.5..1.501",
        body: |x| if x[1].is_nan() { -x[0] } else { x[0].copysign(x[1]) },
        ..PLAIN
    },
    Scenario {
        name: "remainders",
        function: "remainder",
        inputs: &[F16, F16],
        output: F16,
        range: "1000..1000.5",
        body: |x| if x[0] % x[1] * x[1] < 0.0 { x[0] % x[1] + x[1] } else { x[0] % x[1] },
        ..PLAIN
    },
];

fn agrees(
    &Scenario { function, inputs, output, range, contract, body, findings, .. }: &Scenario,
) -> Result<()> {
    let subject = closure(function, inputs, output, contract, move |x, _, _| Ok(Some(body(x))))?;
    let outcome = swept(&subject, &options(range))?;
    ensure!(kinds(&outcome) == findings, "it finds {:?}", outcome.findings);
    assert_agrees_with_mpfr(&subject, &outcome, &each_judged(&subject, range)?)
}

#[test]
fn a_sweep_says_what_mpfr_says_of_each_input() {
    let failures: Vec<_> =
        SCENARIOS.par_iter().filter_map(|scenario| agrees(scenario).context(scenario.name).err()).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}
