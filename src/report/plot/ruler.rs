//! Axes whose marks are chosen here, and the scales that place values on them.

use std::ops::Range;

use itertools::Itertools;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use crate::format::{Format, decimal};

/// An axis of places, some of which have a label.
#[derive(Clone)]
pub struct Ruler {
    pub span: Range<f64>,
    marks: Vec<(f64, String)>,
}

impl Ruler {
    /// Takes the `candidates` in order, so far apart that the span holds at most `most`.
    pub fn new(span: Range<f64>, most: u32, candidates: impl IntoIterator<Item = (f64, String)>) -> Self {
        let gap = (span.end - span.start) / f64::from(most);
        let mut marks: Vec<(f64, String)> = Vec::new();
        for (place, label) in candidates {
            let is_clear = marks.iter().all(|(other, _)| (place - other).abs() >= gap);
            if is_clear && (span.start..=span.end).contains(&place) {
                marks.push((place, label));
            }
        }
        Ruler { span, marks }
    }
}

impl Ranged for Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, (first, last): (i32, i32)) -> i32 {
        let share = (place - self.span.start) / (self.span.end - self.span.start);
        first + (share.clamp(0.0, 1.0) * f64::from(last - first)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let marks = self.marks.iter().map(|(place, _)| *place);
        if hint.weight().allow_light_points() { Vec::new() } else { marks.collect() }
    }

    fn range(&self) -> Range<f64> {
        self.span.clone()
    }
}

impl ValueFormatter<f64> for Ruler {
    fn format_ext(&self, place: &f64) -> String {
        self.marks
            .iter()
            .find(|(marked, _)| marked == place)
            .map(|(_, label)| label.clone())
            .unwrap_or_default()
    }
}

/// A round number in few characters.
pub fn label(x: f64) -> String {
    if x == 0.0 || !x.is_finite() || (0.01..1e4).contains(&x.abs()) { decimal(x) } else { format!("{x:.0e}") }
}

fn power_of_ten(exponent: i32) -> f64 {
    format!("1e{exponent}").parse().expect("a power of ten is a number")
}

/// A signed logarithmic scale over a whole format, with zero in the middle and the infinities at the ends.
///
/// Binades get less room the further they are from 1. Else f64 would give 0.001..1000 two pixels.
pub struct InputScale {
    least: f64,
    largest: f64,
}

impl InputScale {
    /// Binades within about this many of 1 all get the same room.
    const EVEN_BINADES: f64 = 10.0;

    /// The room for zero, and for each infinity.
    const MARGIN: f64 = 0.1;

    pub fn of(format: Format) -> Self {
        InputScale { least: format.to_f64(1), largest: format.to_f64(format.max_finite()) }
    }

    pub fn place(&self, x: f64) -> f64 {
        let warp = |size: f64| (size.log2() / Self::EVEN_BINADES).asinh();
        let finite = warp(x.abs().max(self.least).min(self.largest)) - warp(self.least) + Self::MARGIN;
        match x.abs() {
            0.0 => 0.0,
            f64::INFINITY => (finite + Self::MARGIN).copysign(x),
            _ => finite.copysign(x),
        }
    }

    /// An axis that holds all of `values`.
    pub fn ruler(&self, values: &[f64]) -> Ruler {
        let places = values.iter().map(|&x| self.place(x));
        let (low, high) = places.minmax().into_option().unwrap_or((-1.0, 1.0));
        let exponents =
            [0, 2, -2, 1, -1, 4, -4, 3, -3, 10, -10, 6, -6, 30, -30, 20, -20, 100, -100, 300, -300];
        let round = exponents.map(power_of_ten).into_iter().chain([2.0, 5.0, 0.5, 0.2, 20.0, 50.0]);
        let sizes = round.filter(|size| (self.least..=self.largest).contains(size));
        let marks = [0.0].into_iter().chain(sizes.chain([f64::INFINITY]).flat_map(|size| [size, -size]));
        // A narrow range may hold no round number.
        let rounded =
            values.iter().filter(|_| high - low < 1.0).filter_map(|x| format!("{x:.0e}").parse().ok());
        let span = low - Self::MARGIN..high + Self::MARGIN;
        Ruler::new(span, 19, marks.chain(rounded).map(|x| (self.place(x), label(x))))
    }
}

/// Errors in ULP: linear while they are small, else logarithmic.
pub struct ErrorScale {
    top: f64,
}

impl ErrorScale {
    const LINEAR_UP_TO: f64 = 20.0;
    const LOG_FLOOR: f64 = 0.1;

    /// Past this an error's size says nothing more, and would flatten the rest.
    const CEILING: f64 = 1e10;

    pub fn up_to(largest: f64) -> Self {
        ErrorScale { top: largest.clamp(0.55, Self::CEILING) }
    }

    fn is_linear(&self) -> bool {
        self.top <= Self::LINEAR_UP_TO
    }

    pub fn place(&self, ulp: f64) -> f64 {
        let ulp = ulp.min(self.top);
        if self.is_linear() { ulp } else { (ulp / Self::LOG_FLOOR).max(1.0).log10() }
    }

    pub fn ruler(&self) -> Ruler {
        let span = 0.0..self.place(self.top) * 1.08;
        if self.is_linear() {
            let step = [0.25, 0.5, 1.0, 2.0].into_iter().find(|step| span.end / step <= 6.0).unwrap_or(5.0);
            return Ruler::new(
                span,
                20,
                (0..8).map(|steps| f64::from(steps) * step).map(|at| (at, label(at))),
            );
        }
        let mark = |ulp: f64| (self.place(ulp), label(ulp) + if ulp == Self::CEILING { "+" } else { "" });
        Ruler::new(span, 8, (0..=10).map(power_of_ten).filter(|&ulp| ulp <= self.top).map(mark))
    }
}
