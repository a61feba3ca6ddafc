//! Turns any strategy's summary into an outcome, with a minimized finding for each broken promise.

use anyhow::Result;
use rayon::prelude::*;

use crate::elementwise::explain::{Diagnosis, diagnose};
use crate::elementwise::flush;
use crate::elementwise::generate::Generator;
use crate::elementwise::impact::Scales;
use crate::elementwise::minimize::{MAX_INTERVALS, Minimizer};
use crate::elementwise::subject::Subject;
use crate::elementwise::summary::{Summary, Tally, Witness};
use crate::format::{Case, Interval};
use crate::judge::HISTOGRAM_EDGES;
use crate::judge::Kind;
use crate::judge::contract::{Known, Limit};
use crate::kernel::Kernel;
use crate::results::{Bucket, Finding, FindingCause, Group, Impact, Outcome, Span};

/// `covered_all` says that every input in the generator's range was tried.
pub fn conclude(
    subject: &Subject,
    generator: &Generator,
    summary: &Summary,
    covered_all: bool,
) -> Result<Outcome> {
    let kernel = &subject.kernel;
    let format = kernel.inputs[0];
    let group = |kind, tally: &Tally, reason| Group {
        kind,
        count: tally.count,
        extent: Span::all(format, &tally.extent(format, MAX_INTERVALS)),
        example: tally.witness.example(kernel),
        reason,
    };
    let known = |(index, tally): (&usize, &Tally)| {
        let known = &kernel.contract.known[*index];
        group(known.kind, tally, Some(known.reason.clone()))
    };
    let edges = HISTOGRAM_EDGES.map(Some).into_iter().chain([None]);
    Ok(Outcome {
        name: kernel.name.clone(),
        function: kernel.reference.to_string(),
        dtype: kernel.dtype,
        out_dtype: kernel.output,
        device: subject.device.name().into(),
        hardware: subject.device.hardware(),
        inputs: summary.inputs,
        exhaustive: covered_all && summary.unjudged == 0,
        unjudged: summary.unjudged,
        coverage: summary.coverage(not_tried(generator, covered_all)),
        inexact: false,
        max_ulp: summary.max_ulp(),
        mean_ulp: summary.mean_ulp(),
        class_errors: summary.class_error_count(),
        worst: summary.worst().map(|sample| sample.example(kernel)),
        findings: [
            findings(subject, generator, summary, covered_all)?,
            Finding::of_instructions(&kernel.code, &kernel.contract.require_ptx, &kernel.contract.forbid_ptx),
        ]
        .concat(),
        histogram: edges.zip(summary.histogram).map(|(up_to, count)| Bucket { up_to, count }).collect(),
        binades: summary.binades.values().map(|sample| sample.peak(kernel)).collect(),
        heat_map: summary.heat_map.rows(),
        class_error_groups: summary
            .class_errors
            .iter()
            .map(|(kind, tally)| group(*kind, tally, None))
            .collect(),
        known_deviations: summary.known.iter().map(known).collect(),
        bound_ulp: match kernel.contract.bounds.max_ulp {
            Some(Limit::Constant(bound)) if bound.is_finite() => Some(bound),
            _ => None,
        },
        landmarks: generator.axes[0].landmarks.iter().map(|&bits| format.hex(bits)).collect(),
        snapshot: None,
        unreached_branches: Vec::new(),
        digest: None,
        shard: None,
        operator: None,
        notes: subject.device.notes(),
    })
}

/// The inputs that a run leaves out whatever it finds.
fn not_tried(generator: &Generator, covered_all: bool) -> Vec<String> {
    let axis = &generator.axes[0];
    let outside = (axis.range != Interval::all(axis.format))
        .then(|| format!("x outside {}", axis.range.text(axis.format)));
    outside
        .into_iter()
        .chain((!covered_all).then(|| "the inputs that the search did not draw".into()))
        .collect()
}

/// One minimized finding for each kind of failure in the summary. Unless it `covered_all` inputs, the
/// failures' intervals are pushed out as far as they reach.
pub fn findings(
    subject: &Subject,
    generator: &Generator,
    summary: &Summary,
    covered_all: bool,
) -> Result<Vec<Finding>> {
    // A launch that stops leaves its other inputs unjudged, which is no second fault.
    let was_stopped = summary.broken.keys().any(|kind| kind.stops_a_launch());
    flush::regrouped(subject, &summary.broken)
        .par_iter()
        .filter(|(kind, _)| !(was_stopped && **kind == Kind::Unjudged))
        .map(|(&kind, tally)| finding(Minimizer::new(subject, generator, kind), tally, covered_all))
        .collect()
}

/// The finding for a tally. Its simplest input has no less impact than the tally's witness.
pub fn finding(minimizer: Minimizer, tally: &Tally, covered_all: bool) -> Result<Finding> {
    let (subject, kind) = (minimizer.subject, minimizer.kind);
    let (kernel, scales) = (&subject.kernel, Scales::new(subject));
    let impact = |witness: &Witness| {
        witness.sample.map_or(Impact::of_kind(kind), |sample| scales.weigh(&sample.case, sample.got))
    };
    let least = impact(&tally.witness);
    let smallest = minimizer.smallest(tally, |witness| least == Impact::Low || impact(witness) >= least)?;
    let extent = match covered_all {
        true => tally.extent(kernel.inputs[0], MAX_INTERVALS),
        false => minimizer.extent(tally, &smallest)?,
    };
    let args = kernel.args(&tally.witness.case);
    let is_limited = |known: &Known| known.kind == kind && known.scope.contains(&args);
    let worse =
        kernel.contract.known.iter().any(is_limited).then(|| "worse than what was accepted there".to_owned());
    let undecided = (kind == Kind::Unjudged).then(|| UNDECIDED.to_owned());
    Ok(Finding {
        kind,
        impact: impact(&smallest),
        smallest: smallest.example(kernel),
        count: tally.count,
        worst: Some(tally.witness.example(kernel)).filter(|worst| worst.ulp.is_some()),
        extent: Span::all(kernel.inputs[0], &extent),
        length: None,
        replay: replay(kernel, &[smallest.case], None),
        cause: smallest.sample.and_then(|_| diagnose(subject, &smallest.case)).map(cause),
        message: smallest.message.or(undecided).or(worse),
    })
}

fn cause(diagnosis: Diagnosis) -> FindingCause {
    let (location, what) = diagnosis.instruction.unzip();
    let name = |what| serde_json::to_value(what).ok()?.as_str().map(str::to_owned);
    FindingCause {
        what: what.and_then(name).unwrap_or("formula".into()),
        line: location.as_ref().map(|location| location.line),
        source: location.as_ref().and_then(|location| location.source.clone()),
        instruction: location.map(|location| location.text),
        advice: diagnosis
            .advice
            .map(|advice| format!("{}, as the bundled `{}` does", advice.repair, advice.bundled)),
    }
}

const UNDECIDED: &str = "the oracle could not decide the truth; simplify the reference, or narrow the domain";

/// The command that shows a finding again, quoted for a POSIX shell.
pub fn replay(kernel: &Kernel, cases: &[Case], length: Option<usize>) -> Option<String> {
    let length = length.into_iter().flat_map(|length| ["--length".to_owned(), length.to_string()]);
    Finding::replay_command(&kernel.origin, length.chain(cases.iter().flat_map(|case| kernel.words_of(case))))
}

/// A finding for each known deviation that `occurred` denies, though the run covered its inputs.
pub fn stale_deviations(
    kernel: &Kernel,
    generator: &Generator,
    occurred: impl Fn(usize, &Known) -> bool,
) -> Vec<Finding> {
    let (format, range) = (kernel.inputs[0], generator.axes[0].range);
    let was_covered = |known: &Known| match known.scope.intervals[0].as_slice() {
        [] => range == Interval::all(format),
        intervals => intervals.iter().all(|run| run.intersect(range) == Some(*run)),
    };
    let stale = kernel
        .contract
        .known
        .iter()
        .enumerate()
        .filter(|(index, known)| was_covered(known) && !occurred(*index, known));
    stale.map(|(_, known)| Finding::stale(known.kind, &known.reason)).collect()
}
