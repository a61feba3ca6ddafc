//! Screens hold the oracle's values, and are tight enough to be of use.

use anyhow::Result;
use itertools::Itertools;
use libtest_mimic::Trial;
use ulpscope::internals::elementwise::screen::Screen;
use ulpscope::internals::format::{Format, Interval, Random};
use ulpscope::internals::oracle::{Reference, catalog};
use ulpscope::internals::store::cache::Cache;

/// One binade of each sort: tiny, ordinary, and in the tails that oscillate, overflow or vanish.
const RANGES: [&str; 7] = [
    "-1.1e38..-1e38",
    "-3e5..-2.7e5",
    "-60..-33",
    "1e-30..1.1e-30",
    "0.26..0.49",
    "130..250",
    "3e20..3.1e20",
];

const EXPRESSIONS: [&str; 4] = ["50 * tanh(x / 50)", "x + sin(3 * x + 1)^2", "cos(pi * x / 7)", "x - sin(x)"];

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
        screen.verify(&reference, &case)?;
        let truth = screen.enclose(&case);
        // No enclosure decides the rounding of a tie, so a narrow one is as good.
        let is_narrow = truth.high - truth.low <= truth.low.abs() * 1e-12;
        let rounds_one_way = format.nearest(truth.low) == format.nearest(truth.high) || truth.is_point();
        loose += usize::from(truth.is_unknown() || !(rounds_one_way || is_narrow));
    }
    assert!(loose <= 1, "{loose} inputs are left in doubt");
    Ok(())
}

pub fn trials() -> impl Iterator<Item = Trial> {
    let unary =
        catalog().iter().filter(|function| function.arguments.len() == 1).map(|function| function.name);
    let trial = |function: &'static str, inputs: &'static [Format], ranges: &'static [&str]| {
        Trial::test(format!("screen::{function}"), move || Ok(holds(function, inputs, ranges)?))
    };
    let pairs = PAIRS.map(|function| trial(function, &[Format::F16; 2], &[".."]));
    unary.chain(EXPRESSIONS).map(move |function| trial(function, &[Format::F32], &RANGES)).chain(pairs)
}
