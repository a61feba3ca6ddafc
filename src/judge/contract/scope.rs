//! Sets of inputs: a contract's domain, its regions and its known deviations.

use anyhow::{Result, ensure};
use itertools::Itertools;

use crate::format::{Case, Format, Interval, MAX_ARITY, Value};

/// The arguments' names, in order.
pub const ARGUMENT_NAMES: [&str; MAX_ARITY] = ["x", "y", "z"];

/// The inputs whose every argument lies in one of that argument's intervals.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    /// An argument with no interval may be anything, NaN included.
    pub intervals: [Vec<Interval>; MAX_ARITY],
}

impl Scope {
    /// Reads each argument's ranges. A range is `LO..HI`, one value, or `nan` for every NaN.
    pub fn parse(formats: &[Format], ranges: [&[String]; MAX_ARITY]) -> Result<Self> {
        let mut scope = Scope::default();
        for (index, ranges) in ranges.into_iter().enumerate() {
            for range in ranges {
                ensure!(index < formats.len(), "the function has no argument `{}`", ARGUMENT_NAMES[index]);
                scope.intervals[index].extend(parse_range(formats[index], range)?);
            }
        }
        Ok(scope)
    }

    pub fn contains(&self, args: &[Value]) -> bool {
        args.iter().zip(&self.intervals).all(|(arg, intervals)| {
            intervals.is_empty() || intervals.iter().any(|run| run.contains(arg.format.rank(arg.bits)))
        })
    }

    /// Each argument's ranges as [`Scope::parse`] reads them.
    pub fn texts(&self, formats: &[Format]) -> [Vec<String>; MAX_ARITY] {
        std::array::from_fn(|index| {
            let text = |run: &Interval| match Interval::numbers(formats[index]).contains(run.first) {
                true => run.text(formats[index]),
                false => "nan".to_owned(),
            };
            self.intervals[index].iter().map(text).unique().collect()
        })
    }

    /// Whether every input of `other` is in this scope.
    pub fn includes(&self, other: &Scope) -> bool {
        self.intervals.iter().zip(&other.intervals).all(|(own, others)| {
            let own = Interval::join(own.iter().copied());
            let is_inside = |run: &Interval| own.iter().any(|outer| outer.intersect(*run) == Some(*run));
            own.is_empty() || !others.is_empty() && others.iter().all(is_inside)
        })
    }

    /// The bits at both ends of each interval of argument `index`.
    pub fn ends(&self, index: usize, format: Format) -> impl Iterator<Item = u64> {
        self.intervals[index]
            .iter()
            .flat_map(|run| [run.first, run.last])
            .map(move |rank| format.unrank(rank))
    }

    /// Moves each argument of `case` that is outside the scope to a place inside it, chosen by `choice`.
    pub fn pull_in(&self, formats: &[Format], mut case: Case, choice: u64) -> Case {
        for ((bits, format), intervals) in case.iter_mut().zip(formats).zip(&self.intervals) {
            if !intervals.is_empty() && !intervals.iter().any(|run| run.contains(format.rank(*bits))) {
                *bits = format.unrank(intervals[(choice >> 56) as usize % intervals.len()].pick(choice));
            }
        }
        case
    }
}

fn parse_range(format: Format, text: &str) -> Result<Vec<Interval>> {
    if text.trim().eq_ignore_ascii_case("nan") {
        ensure!(format.has_nan(), "{format} has no NaN");
        let numbers = Interval::numbers(format);
        let below = Interval { first: 0, last: numbers.first - 1 };
        return Ok(vec![below, Interval { first: numbers.last + 1, last: format.mask() }]);
    }
    let range = if text.contains("..") { text.to_owned() } else { format!("{text}..{text}") };
    Ok(vec![Interval::parse(format, &range)?])
}
