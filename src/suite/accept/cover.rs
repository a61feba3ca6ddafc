//! How far a known deviation reaches: past what a search saw, since a sweep sees more, but not much further.

use anyhow::Result;
use itertools::Itertools;

use crate::elementwise::subject::Subject;
use crate::format::{Case, Format, Interval, parse_case};
use crate::judge::Kind;
use crate::judge::contract::{Known, Scope, Verdict};
use crate::report::text;
use crate::results::{Example, Finding, Outcome};

/// A search finds errors within this factor of the worst.
const HEADROOM: f64 = 2.0;

/// Larger errors come from cancellation near a zero, where a sweep finds no end of larger ones.
const LARGEST_CAP_ULP: f64 = 4096.0;

/// An error up to this many times the bound is rounding noise, which can pass the bound wherever it nears it.
const NOISE_STRAIN: f64 = 8.0;

/// The edges of a fault that fills its range are bisected, and need only this many bits of margin.
const EDGE_BITS: u32 = 10;

/// The known deviation for a finding. `earlier` is one of its kind that proved too narrow `misses` times.
pub fn deviation(
    subject: &Subject,
    outcome: &Outcome,
    finding: &Finding,
    earlier: Option<&Known>,
    misses: u32,
) -> Result<Known> {
    let kernel = &subject.kernel;
    let format = kernel.inputs[0];
    let shown = finding.worst.as_ref().unwrap_or(&finding.smallest);
    let rank = |text: &String| format.parse(text).map(|bits| format.rank(bits));
    let mut runs = Vec::new();
    for span in &finding.extent {
        runs.push(Interval { first: rank(&span.low)?, last: rank(&span.high)? });
    }
    if !outcome.exhaustive {
        let is_ragged = finding.kind == Kind::Ulp || kernel.inputs.len() > 1 || misses > 0;
        if finding.kind == Kind::Ulp {
            runs.extend(noisy_places(subject, outcome, shown)?);
        }
        let margin = if is_ragged { Margin::Binades(1 << (2 * misses).min(12)) } else { Margin::Edge };
        runs = runs.into_iter().map(|run| margin.around(format, run)).collect();
    }
    // A launch's flaw, like a deviation with no range, is about every input.
    let earlier_runs = earlier.map(|known| &known.scope.intervals[0]);
    let mut scope = Scope::default();
    if !runs.is_empty() && earlier_runs.is_none_or(|runs| !runs.is_empty()) {
        scope.intervals[0] =
            tidy(format, runs.into_iter().chain(earlier_runs.into_iter().flatten().copied()));
    }
    let cap = shown.ulp.filter(|_| finding.kind == Kind::Ulp).and_then(|ulp| cap(outcome, ulp));
    Ok(match earlier {
        Some(known) => {
            Known { scope, max_ulp: cap.zip(known.max_ulp).map(|(a, b)| a.max(b)), ..known.clone() }
        }
        None => Known {
            caps: Default::default(),
            kind: finding.kind,
            scope,
            max_ulp: cap,
            example: finding.length.is_none().then(|| case_of(subject, &shown.decimal.input)).transpose()?,
            reason: reason(finding, shown),
        },
    })
}

fn case_of(subject: &Subject, input: &[String]) -> Result<Case> {
    parse_case(&subject.kernel.inputs, &input.iter().map(String::as_str).collect_vec())
}

/// If the `worst` error is only noise, the worst input of each binade that uses over half of the bound.
fn noisy_places(subject: &Subject, outcome: &Outcome, worst: &Example) -> Result<Vec<Interval>> {
    let inputs = outcome.binades.iter().map(|peak| &peak.input).chain([&worst.decimal.input]);
    let cases: Vec<Case> = inputs.map(|input| case_of(subject, input)).try_collect()?;
    let samples = subject.trials(&cases)?.into_iter().flatten().collect_vec();
    if samples.last().is_none_or(|worst| worst.strain > NOISE_STRAIN) {
        return Ok(Vec::new());
    }
    let format = subject.kernel.inputs[0];
    let near =
        samples.iter().filter(|sample| sample.verdict == Verdict::Pass && sample.strain > 1.0 / HEADROOM);
    Ok(near.map(|sample| Interval::point(format.rank(sample.case[0]))).collect())
}

fn cap(outcome: &Outcome, worst: f64) -> Option<f64> {
    let most = if outcome.exhaustive { worst } else { HEADROOM * worst };
    // Three digits, rounded up.
    let power = most.log10().floor() as i32 - 2;
    let rounded = format!("{}e{power}", (most / 10f64.powi(power)).floor() + 1.0).parse::<f64>().ok()?;
    (rounded.is_finite() && (outcome.exhaustive || worst <= LARGEST_CAP_ULP)).then_some(rounded)
}

fn reason(finding: &Finding, shown: &Example) -> String {
    let values = &shown.decimal;
    let what = match (&finding.message, values.got.as_ref().zip(values.want.as_ref()), shown.ulp) {
        (Some(message), _, _) => message.clone(),
        (_, _, Some(ulp)) if finding.kind == Kind::Ulp => format!("{} ULP at the example", text::ulp(ulp)),
        (_, Some((got, want)), _) => format!("the example gives {got}, not {want}"),
        _ => finding.kind.to_string(),
    };
    format!("Accepted as found: {what}")
}

#[derive(Clone, Copy)]
enum Margin {
    Edge,
    Binades(u64),
}

impl Margin {
    /// `run` with each end moved outwards to a round number. An end that is NaN stays.
    fn around(self, format: Format, run: Interval) -> Interval {
        let (bits, count) = match self {
            _ if !format.is_float() => return Interval::all(format),
            Margin::Edge => ((format.precision() - 1).saturating_sub(EDGE_BITS), 0),
            Margin::Binades(count) => (format.precision() - 1, count),
        };
        let top = format.infinity().unwrap_or(format.max_finite());
        let moved = |rank: u64, is_low_end: bool| {
            let end = format.unrank(rank);
            let step = format.magnitude(end) >> bits;
            let step = match format.is_negative(end) == is_low_end {
                _ if format.is_nan(end) || format.is_zero(end) => return rank,
                true => step + count + 1,
                false => step.saturating_sub(count),
            };
            format.rank(end & format.sign_bit() | step.saturating_mul(1 << bits).min(top))
        };
        Interval { first: moved(run.first, true), last: moved(run.last, false) }
    }
}

/// The same inputs or a few more, as the runs that a manifest can write: all NaNs or none, both zeros or neither.
fn tidy(format: Format, runs: impl Iterator<Item = Interval>) -> Vec<Interval> {
    let (runs, numbers) = (runs.collect_vec(), Interval::numbers(format));
    let as_written = |run: Interval| Interval::parse(format, &run.text(format)).unwrap_or(run);
    let of_numbers = runs.iter().filter_map(|run| run.intersect(numbers)).map(as_written);
    let mut tidied = Interval::join(of_numbers);
    if runs.iter().any(|run| run.intersect(numbers) != Some(*run)) {
        tidied.push(Interval { first: 0, last: numbers.first - 1 });
        tidied.push(Interval { first: numbers.last + 1, last: format.mask() });
    }
    tidied
}
