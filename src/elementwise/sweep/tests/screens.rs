//! Screens hold the oracle's values, and are tight enough to be of use.

use super::drawn::{options, swept};
use super::support::unary;
use crate::internals::elementwise::screen::Screen;
use crate::internals::format::{Format, Interval, Random};
use crate::internals::oracle::{Reference, catalog};
use crate::internals::store::cache::Cache;
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;

/// One binade of each sort: tiny, ordinary, and in the tails that oscillate, overflow or vanish.
const RANGES: [&str; 9] = [
    "-1.1e38..-1e38",
    "-3e5..-2.7e5",
    "-60..-33",
    "-3.9..-2.1",
    "-0.49..-0.26",
    "1e-30..1.1e-30",
    "0.26..0.49",
    "130..250",
    "3e20..3.1e20",
];

const EXPRESSIONS: [&str; 14] = [
    "50 * tanh(x / 50)",
    "x + sin(3 * x + 1)^2",
    "cos(pi * x / 7)",
    "x - sin(x)",
    "x / (1 + exp(-x))",
    "0.5 * x * (1 + erf(x / sqrt(2)))",
    "x * tanh(log(1 + exp(x)))",
    "log(1 + x * x) - x * x",
    "sqrt(abs(x - atan(x)))",
    "max(x, tanh(x))",
    "x * min(max(x + 3, 0), 6) / 6",
    "gelu'",
    "gelu_tanh'",
    "silu'",
];

const PAIRS: [&str; 9] =
    ["div", "pow", "atan2", "hypot", "logaddexp", "xlogy", "elu", "celu", "sin(x * y) - y"];

fn holds(function: &str, inputs: &[Format], ranges: &[&str]) -> Result<()> {
    let (reference, format) = (Reference::parse(function)?, inputs[0]);
    let wanted: Vec<Interval> = ranges.iter().map(|range| Interval::parse(format, range)).try_collect()?;
    let screen = Screen::new(&reference, inputs, format, &wanted, &Cache::none())?;
    let mut random = Random::new(0, function);
    let mut loose = 0;
    for range in wanted.iter().cycle().take(140) {
        let case = [format.unrank(range.pick(random.word())), random.word() & format.mask(), 0];
        screen.verify(&case)?;
        let truth = screen.enclose(&case);
        // No enclosure decides the rounding of a tie, so a narrow one is as good.
        let is_narrow = truth.high - truth.low <= truth.low.abs() * 1e-12;
        let rounds_one_way = format.nearest(truth.low) == format.nearest(truth.high) || truth.is_point();
        loose += usize::from(truth.is_unknown() || !(rounds_one_way || is_narrow));
    }
    ensure!(loose <= 1, "{loose} inputs are left in doubt");
    Ok(())
}

#[test]
fn they_hold_the_truth_tightly() {
    let unary =
        catalog().iter().filter(|function| function.arguments.len() == 1).map(|function| function.name);
    let unary = unary.chain(EXPRESSIONS).map(|function| (function, &[Format::F32][..], &RANGES[..]));
    let all = unary.chain(PAIRS.map(|function| (function, &[Format::F16; 2][..], &[".."][..]))).collect_vec();
    let failure = |(function, inputs, ranges)| holds(function, inputs, ranges).context(function).err();
    let failures: Vec<_> = all.into_par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

/// Each differs from `x` only within a few thousand inputs of a place in 0.5..1, by this many ULP at most.
const NARROW_FEATURES: [(&str, f64); 10] = [
    ("x * sign(x * x - 1.3 * x + 0.4224999999)", 21_810_700.0),
    ("x + exp(-1e14 * (x * x - 1.5 * x + 0.54)^2)", 8_388_000.0),
    ("x + 1000 * relu(sin(11 * x) - 0.999999)", 16_777.0),
    ("x + 1e-6 * exp(-1e12 * (x - 0.26 * pi)^2)", 16.77),
    ("x + 1e-20 / (1e-14 + (x - 0.26 * pi)^2)", 16.2),
    ("x + 1e-3 * (1 - (x - 0.26 * pi)^2)^1e10", 16_777.0),
    ("x + 1e-3 * (tanh(1e7 * (x - 0.26 * pi)) - tanh(1e7 * (x - 0.260003 * pi)))", 33_554.0),
    ("max(x, 0.9 - 1e10 * (x * x - 0.7)^2)", 1_062_650.0),
    ("x + 1e-3 * floor(1e-9 + cos(7 * x - 5))", 16_777.0),
    ("where(bessel_j0(9 * x) > 0.30011575, x + 1e-3, x)", 16_777.0),
];

#[test]
fn no_narrow_feature_hides_between_samples() {
    let is_found = |(function, ulp): (&str, f64)| {
        let outcome = swept(&unary(function, "", |x| x)?, &options("0.5..1"))?;
        ensure!(!outcome.passed() && outcome.exhaustive, "{outcome:?}");
        ensure!((outcome.max_ulp / ulp - 1.0).abs() < 0.05, "it finds {} ULP", outcome.max_ulp);
        Ok(())
    };
    let failures: Vec<_> =
        NARROW_FEATURES.into_par_iter().filter_map(|row| is_found(row).context(row.0).err()).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn a_program_gives_the_same_bits_for_many_inputs_as_for_each() -> Result<()> {
    let functions = ["bessel_j1", "bessel_y0", "airy_ai", "digamma", "sqrt(x) / sin(x) * cos(3 * x)"];
    for (function, start) in functions.into_iter().cartesian_product([-1e30, -77.7, 64.0, 1e9]) {
        let first = Format::F32.nearest(start);
        let wanted = [Interval::point(Format::F32.rank(first))];
        let screen =
            Screen::new(&Reference::parse(function)?, &[Format::F32], Format::F32, &wanted, &Cache::none())?;
        let (inputs, mut scratch) =
            ((first..first + 128).map(|bits| Format::F32.to_f64(bits)).collect_vec(), Vec::new());
        let many = screen.library.run_many(screen.program, &[inputs], &mut scratch);
        for (bits, many) in (first..).zip(many) {
            let each = screen.library.run(screen.program, &screen.arguments(&[bits, 0, 0]));
            assert_eq!(format!("{many:?}"), format!("{each:?}"), "{function} at {bits:x}");
        }
    }
    Ok(())
}

#[test]
fn a_value_among_nans_is_seen() -> Result<()> {
    let outcome = swept(&unary("(-2)^(7 * x)", "", |_| f64::NAN)?, &options("4.5..7.5"))?;
    assert_eq!(outcome.findings[0].count, 3);
    Ok(())
}
