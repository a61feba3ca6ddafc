//! Turns what a search saw into an outcome, with a shrunk finding for each broken promise.

use std::sync::Arc;

use anyhow::{Result, bail};
use itertools::Itertools;
use rayon::prelude::*;

use super::case::{Case, View, describe_sizes};
use super::example::{brief, in_full, map, replay};
use super::search::shrink;
use super::subject::Subject;
use super::summary::{Sourced, Summary, Tally};
use super::truth::Element;
use crate::judge::contract::Limit;
use crate::judge::contract::{ML_REACH, Profile};
use crate::judge::{HISTOGRAM_EDGES, Kind};
use crate::results::{Bucket, Coverage, Example, Finding, Group, Impact, Outcome};

pub struct Concluded {
    pub outcome: Outcome,
    /// The smallest case of each finding that has one.
    pub counterexamples: Vec<(Kind, Case)>,
}

/// `is_thorough` says that a known deviation without an example should have shown.
pub fn conclude(subject: &Subject, summary: &Summary, is_thorough: bool) -> Result<Concluded> {
    let kernel = &subject.kernel;
    if let Some((_, reason)) = summary.refusals.values().next().filter(|_| summary.figures.cases == 0) {
        bail!("{} declined every case: {reason}", kernel.name);
    }
    let (known, broken): (Vec<_>, Vec<_>) =
        summary.grouped().into_iter().partition(|((known, _), _)| known.is_some());
    let found: Vec<(Finding, Case)> =
        broken.par_iter().map(|((_, kind), tally)| finding(subject, *kind, tally)).collect::<Result<_>>()?;
    let (mut findings, cases): (Vec<Finding>, Vec<Case>) = found.into_iter().unzip();
    let counterexamples = findings.iter().map(|finding| finding.kind).zip(cases).collect();
    findings.extend(Finding::of_instructions(&kernel.code, &kernel.require_ptx, &kernel.forbid_ptx));
    for (index, deviation) in kernel.contract.known.iter().enumerate() {
        // One that an earlier deviation covers, or that has outgrown its bound, still occurs.
        let occurred = summary.flaws.keys().any(|key| {
            key.known == Some(index)
                || key.kind == deviation.kind
                    && deviation.cases.hold(&summary.flaws[key].smallest.0.case.sizes, key.values)
        });
        if !occurred
            && !summary.is_stopped()
            && (is_thorough || deviation.example.is_some() && kernel.is_as_declared)
        {
            findings.push(Finding::stale(deviation.kind, &deviation.reason));
        }
    }
    let group = |((known, kind), tally): &((Option<usize>, Kind), Tally)| Group {
        kind: *kind,
        count: tally.count,
        extent: Vec::new(),
        example: brief(subject, &tally.worst.0, tally.worst.1.element.as_ref()),
        reason: known.map(|known| kernel.contract.known[known].reason.clone()),
    };
    let class_error_groups = known
        .iter()
        .chain(&broken)
        .map(group)
        .filter(|group| matches!(group.kind, Kind::Nan | Kind::Overflow))
        .collect_vec();
    let worst = summary.worst_of_all();
    let edges = HISTOGRAM_EDGES.map(Some).into_iter().chain([None]);
    let outcome = Outcome {
        name: kernel.name.clone(),
        function: kernel.formula.to_string(),
        dtype: kernel.dtype,
        out_dtype: kernel.arguments().output_formats[subject.made[0]],
        device: subject.device.name().into(),
        hardware: subject.device.hardware(),
        inputs: summary.judged,
        exhaustive: false,
        unjudged: summary.undecided,
        coverage: Coverage {
            judged_a_promise: summary.judged > 0 || summary.is_stopped(),
            promised_unjudged: summary.undecided,
            not_tried: not_tried(subject, summary),
        },
        inexact: subject.is_inexact(),
        max_ulp: worst.map_or(0.0, |(_, element)| element.measure.ulp),
        mean_ulp: summary.mean_ulp(),
        class_errors: class_error_groups.iter().map(|group| group.count).sum(),
        worst: worst.map(|(sourced, element)| brief(subject, sourced, Some(element))),
        findings,
        histogram: edges.zip(summary.histogram).map(|(up_to, count)| Bucket { up_to, count }).collect(),
        binades: Vec::new(),
        heat_map: Vec::new(),
        class_error_groups,
        known_deviations: known.iter().map(group).collect(),
        bound_ulp: match kernel.contract.bounds.max_ulp {
            Some(Limit::Constant(bound)) if bound.is_finite() => Some(bound),
            _ => None,
        },
        landmarks: Vec::new(),
        snapshot: None,
        unreached_branches: Vec::new(),
        digest: None,
        shard: None,
        operator: Some(summary.figures.clone()),
        notes: subject.device.notes(),
    };
    Ok(Concluded { outcome, counterexamples })
}

fn finding(subject: &Subject, kind: Kind, tally: &Tally) -> Result<(Finding, Case)> {
    let (first, first_flaw) = tally.clearest();
    let case = Arc::new(shrink(subject, &first.case, first_flaw, None)?);
    let trial = subject.trial(&case)?;
    // A kernel whose results vary from run to run may not fail again.
    let again = trial.flaws.iter().find(|flaw| flaw.kind == kind);
    let sourced = Sourced { case: case.clone(), source: first.source };
    let mut smallest = in_full(subject, &sourced, &trial, again.and_then(|flaw| flaw.element.as_ref()));
    // Shrinking may come upon a larger error than the search did.
    let worse = again.filter(|flaw| flaw.ulp() > tally.worst.1.ulp()).map(|flaw| (&sourced, flaw));
    let (worst, worst_flaw) = worse.unwrap_or((&tally.worst.0, &tally.worst.1));
    let mut worst_example = worst_flaw.element.as_ref().map(|element| brief(subject, worst, Some(element)));
    if let (Some(element), Some(shown)) =
        (&worst_flaw.element, worst_example.as_mut().and_then(|example| example.case.as_mut()))
    {
        let trial = subject.trial(&worst.case)?;
        shown.map = trial.assessment.is_some().then(|| map(subject, &worst.case, &trial, element.output));
    }
    if let (None, Some(element)) = (again, &first_flaw.element) {
        smallest = Example { case: smallest.case, ..brief(subject, first, Some(element)) };
    }
    let weighed = [(again, &*case), (Some(first_flaw), &*first.case), (Some(worst_flaw), &*worst.case)];
    let impacts = weighed.into_iter().filter_map(|(flaw, case)| Some(impact(flaw?.element.as_ref()?, case)));
    let finding = Finding {
        kind,
        impact: impacts.max().filter(|_| kind.is_of_a_value()).unwrap_or(Impact::of_kind(kind)),
        cause: None,
        smallest,
        count: tally.count,
        worst: worst_example,
        extent: Vec::new(),
        length: None,
        message: again
            .unwrap_or(first_flaw)
            .message
            .clone()
            .or(again.is_none().then(|| "it does not show on every run".into())),
        replay: replay(&subject.kernel, &case),
    };
    Ok((finding, Arc::unwrap_or_clone(case)))
}

/// A mask of -inf is as ordinary an input to these operators as any number.
fn impact(element: &Element, case: &Case) -> Impact {
    let mut values = case.inputs.iter().flat_map(|array| (0..array.len()).map(|index| array.to_f64(index)));
    Impact::of_value(
        Profile::is_gross(&element.measure),
        values.all(|x| x.abs() <= ML_REACH || x == f64::NEG_INFINITY),
    )
}

fn not_tried(subject: &Subject, summary: &Summary) -> Vec<String> {
    let (kernel, mut phrases) = (&subject.kernel, Vec::new());
    let formula = &kernel.formula;
    if summary.is_stopped() {
        phrases.push("the cases after a launch went wrong".into());
    } else {
        let may_grow = |&dim: &usize| {
            let mut wishes = kernel.least_sizes.clone();
            wishes[dim] = 2 * summary.largest.get(dim).unwrap_or(&0) + 1;
            let sizes = kernel.shapes.nearest(&wishes);
            summary.largest.get(dim).is_some_and(|&largest| sizes[dim] > largest)
                && kernel.shapes.check(&sizes).is_ok()
        };
        let beyond = kernel.shapes.free().into_iter().filter(may_grow);
        let beyond =
            beyond.map(|dim| format!("{} > {}", formula.dims[dim].name, summary.largest[dim])).join(", ");
        phrases.extend((!beyond.is_empty()).then_some(beyond));
    }
    phrases.extend(
        (!kernel.shapes.limits.is_empty())
            .then(|| format!("sizes outside {}", kernel.shapes.limits.iter().join(" "))),
    );
    phrases.push("values outside the domain".into());
    for (view, (case, reason)) in &summary.refusals {
        let what = if *view == kernel.views[0] || *view == View::Dense {
            describe_sizes(formula, &case.sizes)
        } else {
            format!("{view} tensors")
        };
        // The reason for not taking unaligned buffers is plain.
        let reason = if *view == View::Offset { "" } else { reason.lines().last().unwrap_or_default() };
        phrases
            .push(format!("{what}, which it declines{}{reason}", if reason.is_empty() { "" } else { ": " }));
    }
    let stopping = summary
        .flaws
        .keys()
        .filter(|key| key.known.is_some() && key.kind.stops_a_launch())
        .map(|key| key.kind)
        .unique();
    phrases.extend(stopping.map(|kind| format!("the results of cases with a known `{kind}`")));
    let unmade = (0..formula.outputs.len()).filter(|output| !subject.made.contains(output));
    phrases.extend(
        unmade.map(|output| format!("`{}`, which no argument receives", formula.outputs[output].name)),
    );
    phrases
}
