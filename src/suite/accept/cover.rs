//! The known deviation that a manifest gets for a fault: short, and wide enough to hold all its limits.

use anyhow::Result;
use itertools::Itertools;

use crate::elementwise::generate::with;
use crate::elementwise::limits::Limited;
use crate::elementwise::subject::{Gap, Subject, Trial};
use crate::elementwise::survey::{HEADROOM, Point, binade_size, continua, round_up};
use crate::format::{Case, Format, Interval, bisect};
use crate::judge::Kind;
use crate::judge::contract::{Known, Scope};
use crate::kernel::Kernel;
use crate::report::text;
use crate::results::Finding;

/// More ranges than this are no longer read.
const MAX_RANGES: usize = 4;

fn accepted(kind: Kind, what: &str) -> Known {
    Known {
        kind,
        scope: Scope::default(),
        max_ulp: None,
        caps: Default::default(),
        launches: None,
        expects_limits: true,
        example: None,
        reason: format!("Accepted as found: {what}"),
    }
}

pub fn of_launches(kind: Kind, message: Option<&String>) -> Known {
    accepted(kind, message.unwrap_or(&kind.to_string()))
}

/// The deviation for the fault of an `example`, whose trial is given, over all the `boxes` of its kind.
pub fn of_inputs(kernel: &Kernel, example: &Point, trial: &Trial, boxes: &[Limited]) -> Known {
    let kind = example.fault.expect("an example fails");
    let boxes = boxes.iter().filter(|limited| limited.kind == kind).collect_vec();
    let what = match trial {
        Ok(sample) if kind == Kind::Ulp => format!("{} ULP at the example", text::ulp(sample.measure.ulp)),
        Ok(sample) => {
            let [got, want] = [sample.got, sample.want].map(|bits| kernel.output.decimal(bits));
            format!("the example gives {got}, not {want}")
        }
        Err(Gap::Misbehaved(misbehaviour)) => misbehaviour.message.clone(),
        Err(_) => kind.to_string(),
    };
    let ranges = |argument: usize| match kernel.inputs.get(argument) {
        Some(&format) => written(format, boxes.iter().map(|limited| limited.sides[argument]).collect()),
        None => Vec::new(),
    };
    Known {
        scope: Scope { intervals: std::array::from_fn(ranges) },
        max_ulp: boxes
            .iter()
            .map(|limited| limited.max_ulp)
            .reduce(f64::max)
            .filter(|limit| limit.is_finite()),
        expects_limits: !kind.stops_a_launch(),
        example: Some(example.case),
        ..accepted(kind, &what)
    }
}

/// The same inputs or more, as the few ranges that a manifest writes: all NaNs or none, both zeros or neither.
fn written(format: Format, runs: Vec<Interval>) -> Vec<Interval> {
    let numbers = Interval::numbers(format);
    let as_read = |run: Interval| Interval::parse(format, &run.text(format)).unwrap_or(run);
    let mut ranges = Interval::join(runs.iter().filter_map(|run| run.intersect(numbers)).map(as_read));
    while ranges.len() > MAX_RANGES {
        let closest =
            (1..ranges.len()).min_by_key(|&next| ranges[next].first - ranges[next - 1].last).unwrap_or(1);
        ranges[closest - 1].last = ranges.remove(closest).last;
    }
    if runs.iter().any(|run| run.intersect(numbers) != Some(*run)) {
        ranges.extend((numbers.first > 0).then(|| Interval { first: 0, last: numbers.first - 1 }));
        ranges.push(Interval { first: numbers.last + 1, last: format.mask() });
    }
    if Interval::join(ranges.clone()) == [Interval::all(format)] { Vec::new() } else { ranges }
}

fn extent(kernel: &Kernel, finding: &Finding) -> Result<Vec<Interval>> {
    let format = kernel.inputs[0];
    let rank = |text: &String| format.parse(text).map(|bits| format.rank(bits));
    finding
        .extent
        .iter()
        .map(|span| Ok(Interval { first: rank(&span.low)?, last: rank(&span.high)? }))
        .collect()
}

/// The inputs at the ends of a finding of one argument.
pub fn ends(kernel: &Kernel, finding: &Finding) -> Result<Vec<Case>> {
    let ranks = extent(kernel, finding)?.into_iter().flat_map(|run| [run.first, run.last]);
    Ok(ranks.filter(|_| kernel.inputs.len() == 1).map(|rank| [kernel.inputs[0].unrank(rank), 0, 0]).collect())
}

/// Boxes over all of a finding that only a sweep meets, and whose inputs are too scattered to survey.
pub fn over_extent(kernel: &Kernel, finding: &Finding, worst: Case) -> Result<Vec<Limited>> {
    let ulp = finding.worst.as_ref().and_then(|worst| worst.ulp).filter(|_| finding.kind == Kind::Ulp);
    let mut sides = kernel.inputs.iter().map(|&format| continua(format)).collect_vec();
    let extent = extent(kernel, finding)?;
    sides[0] =
        sides[0].iter().cartesian_product(extent).filter_map(|(own, run)| own.intersect(run)).collect();
    Ok(product(finding.kind, sides, ulp.map_or(f64::INFINITY, |ulp| round_up(HEADROOM * ulp)), worst))
}

/// Boxes around an input that stops a launch. Nothing in them is judged, so they end where the fault does,
/// unless it has proved ragged by so many `misses`.
pub fn around_stop(subject: &Subject, kind: Kind, case: Case, misses: u32) -> Result<Vec<Limited>> {
    /// Each run of values that is apart from the others takes one miss to find.
    const FEW_MISSES: u32 = 2;
    // Only the executor stops cheaply enough to bisect with.
    let can_probe = subject.device.executor().is_some();
    let misses = if can_probe { misses.saturating_sub(FEW_MISSES) } else { misses };
    let sides = |(argument, &format): (usize, &Format)| {
        let stops = |rank| {
            let outputs = subject.outputs(&[with(case, argument, format.unrank(rank))])?;
            anyhow::Ok(matches!(&outputs[0], Err(Gap::Misbehaved(how)) if how.kind == kind))
        };
        let edge = |from, end| match can_probe {
            true if stops(end)? => Ok(end),
            true => bisect(from, end, stops),
            false => Ok(from),
        };
        let own = if format.is_nan(case[argument]) { format.mask() } else { format.rank(case[argument]) };
        let margin =
            if misses == 0 { 0 } else { binade_size(format).saturating_mul(1 << (2 * misses).min(12)) };
        let mut runs = Vec::new();
        for whole in continua(format) {
            let start = if whole.contains(own) { own } else { whole.first.midpoint(whole.last) };
            if start == own || can_probe && stops(start)? || !can_probe && misses > FEW_MISSES && argument > 0
            {
                let first = edge(start, whole.first)?.saturating_sub(margin).max(whole.first);
                runs.push(Interval {
                    first,
                    last: edge(start, whole.last)?.saturating_add(margin).min(whole.last),
                });
            }
        }
        anyhow::Ok(runs)
    };
    Ok(product(kind, subject.kernel.inputs.iter().enumerate().map(sides).try_collect()?, f64::INFINITY, case))
}

fn product(kind: Kind, sides: Vec<Vec<Interval>>, max_ulp: f64, worst: Case) -> Vec<Limited> {
    let limited = |sides| Limited { kind, sides, max_ulp, max_abs: f64::INFINITY, worst: Some(worst) };
    sides.into_iter().multi_cartesian_product().map(limited).collect()
}
