//! A screened sweep must say what MPFR says when it judges each input.

use anyhow::Result;
use libtest_mimic::Trial;
use ulpscope::internals::format::Format::{self, Bf16, E4m3, F16, F32, I32};
use ulpscope::internals::judge::Kind;

use crate::support::{Body, assert_agrees_with_mpfr, closure};

struct Scenario {
    name: &'static str,
    function: &'static str,
    inputs: &'static [Format],
    output: Format,
    /// A little over 2^16 inputs, so that they are screened.
    range: &'static str,
    contract: &'static str,
    body: Body,
    findings: &'static [Kind],
}

const PLAIN: Scenario = Scenario {
    name: "",
    function: "x",
    inputs: &[F32],
    output: F32,
    range: "",
    contract: "",
    body: |_, _| None,
    findings: &[],
};

/// A number from -1 to 1 that looks random.
fn noise(x: f64) -> f64 {
    (x.to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(17).wrapping_mul(0xbf58_476d_1ce4_e5b9)
        as i64) as f64
        / i64::MAX as f64
}

fn flushed(x: f64) -> f64 {
    if x.abs() < f64::from(f32::MIN_POSITIVE) { 0.0 * x } else { x }
}

const SCENARIOS: &[Scenario] = &[
    Scenario {
        name: "next_to_a_zero",
        function: "log",
        range: "0.998..1.005",
        contract: "max_ulp = 4\nor_abs = '2^-30 * x'",
        body: |x, _| Some(x[0].ln() + 1e-9 * noise(x[0])),
        findings: &[Kind::Ulp],
        ..PLAIN
    },
    Scenario {
        name: "just_under_a_power_of_two",
        function: "tanh",
        range: "40..40.3",
        contract: "max_ulp = 0.9",
        body: |x, _| Some(if x[0] > 40.25 { 1.0 - 6e-8 } else { 1.0 }),
        findings: &[Kind::Ulp],
        ..PLAIN
    },
    Scenario {
        name: "correct_rounding",
        function: "sqrt",
        range: "3.99..4.02",
        contract: "max_steps = 0",
        body: |x, _| Some(x[0].sqrt()),
        ..PLAIN
    },
    Scenario {
        name: "early_overflow_partly_known",
        function: "exp",
        range: "88.3..88.9",
        contract: "max_ulp = 400\n[[known]]\nkind = 'overflow'\nx = '88.6..88.7'\nreason = 'early'",
        body: |x, _| Some(if x[0] > 88.65 { f64::INFINITY } else { x[0].exp() }),
        findings: &[Kind::Overflow],
        ..PLAIN
    },
    Scenario {
        name: "flushed_results",
        function: "exp",
        range: "-87.6..-87",
        contract: "max_steps = '0.02 * abs(x)'",
        body: |x, _| Some(flushed(x[0].exp()) * (1.0 + 1.5e-7 * noise(x[0]))),
        findings: &[Kind::Flush, Kind::Ulp],
        ..PLAIN
    },
    Scenario {
        name: "flushed_inputs_and_zero_signs",
        function: "x / 2",
        range: "-5e-41..5e-41",
        contract: "max_ulp = 0.5\nflush_inputs = true",
        body: |x, _| Some(if x[0] < -2e-41 { x[0] / 2.0 } else { 0.0 }),
        findings: &[Kind::ZeroSign, Kind::Flush],
        ..PLAIN
    },
    Scenario {
        name: "a_far_tail_in_regions",
        function: "sin",
        range: "1e30..1.007e30",
        contract: "max_rel = 2e-7\ndomain = '1.001e30..'\n[[region]]\nx = '1.005e30..'\nmax_abs = 1e-7",
        body: |x, _| Some(x[0].sin() + 1e-7 * noise(x[0])),
        findings: &[Kind::Ulp],
        ..PLAIN
    },
    Scenario {
        name: "a_brief_branch",
        function: "where(abs(x * x - 2) < 1e-5, 0 / 0, x)",
        range: "1.41..1.42",
        contract: "relatively_equal = { epsilon = 1e-7, nonzero_floor = 1e-7 }",
        body: |x, _| Some(x[0] * (1.0 + 3e-7 * noise(x[0]))),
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
        body: |x, _| Some(x[0].abs()),
        ..PLAIN
    },
    Scenario {
        name: "a_pair",
        function: "pow",
        inputs: &[F16, F16],
        output: F16,
        range: "-1.501..-1.5",
        contract: "max_ulp = 1",
        body: |x, _| Some(x[0].abs().powf(x[1])),
        findings: &[Kind::Nan, Kind::Overflow, Kind::ZeroSign, Kind::Ulp],
    },
    Scenario {
        name: "a_pair_of_unlike_formats",
        function: "silu(x) * y",
        inputs: &[Bf16, E4m3],
        output: E4m3,
        range: "0.9..5",
        contract: "max_ulp = 0.5",
        body: |x, _| Some(x[0] / (1.0 + (-x[0]).exp()) * x[1]),
        ..PLAIN
    },
];

fn agrees(scenario: &Scenario) -> Result<()> {
    let subject =
        closure(scenario.function, scenario.inputs, scenario.output, scenario.contract, scenario.body)?;
    assert_eq!(assert_agrees_with_mpfr(&subject, scenario.range)?, scenario.findings);
    Ok(())
}

pub fn trials() -> impl Iterator<Item = Trial> {
    SCENARIOS
        .iter()
        .map(|scenario| Trial::test(format!("agrees_with_mpfr::{}", scenario.name), || Ok(agrees(scenario)?)))
}
