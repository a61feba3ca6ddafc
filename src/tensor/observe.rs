//! What a snapshot records of an operator.

use itertools::Itertools;

use super::example::brief;
use super::subject::Subject;
use super::summary::{Sourced, Summary, Tally};
use super::truth::Element;
use crate::judge::{HISTOGRAM_EDGES, Kind};
use crate::results::snapshot::{Bar, Fault, Observation, RegionPeak, VERSION, shorten};

pub fn observation(subject: &Subject, summary: &Summary, digest: String) -> Observation {
    let kernel = &subject.kernel;
    let faults = |is_wanted: &dyn Fn(Option<usize>, Kind) -> bool| {
        let fault = |((_, kind), tally): ((Option<usize>, Kind), Tally)| {
            let (sourced, flaw) = &tally.smallest;
            Fault::new(kind, tally.count, brief(subject, sourced, flaw.element.as_ref()))
        };
        summary
            .grouped()
            .into_iter()
            .filter(|((known, kind), _)| is_wanted(*known, *kind))
            .map(fault)
            .collect()
    };
    let peak = |(sourced, element): &(Sourced, Element)| {
        let mut text = brief(subject, sourced, Some(element)).decimal;
        RegionPeak {
            x: format!("{} values", sourced.source),
            ulp: shorten(element.measure.ulp),
            input: text.input.swap_remove(0),
            got: text.got.unwrap_or_default(),
            want: text.want.unwrap_or_default(),
        }
    };
    let arguments = kernel.arguments();
    let outputs = subject.made.iter().map(|&output| arguments.output_formats[output]);
    let bars = HISTOGRAM_EDGES.into_iter().chain([f64::INFINITY]).zip(summary.histogram);
    Observation {
        version: VERSION,
        function: kernel.formula.to_string(),
        formats: format!("{} -> {}", arguments.input_formats.iter().join(", "), { outputs }.join(", ")),
        inputs: summary.judged,
        exhaustive: false,
        unjudged: summary.undecided,
        max_ulp: shorten(summary.worst_of_all().map_or(0.0, |(_, element)| element.measure.ulp)),
        mean_ulp: shorten(summary.mean_ulp()),
        digest,
        histogram: bars
            .filter(|(_, count)| *count > 0)
            .map(|(up_to_ulp, count)| Bar { up_to_ulp, count })
            .collect(),
        worst_by_region: summary.worst.values().map(peak).collect(),
        class_errors: faults(&|_, kind| matches!(kind, Kind::Nan | Kind::Overflow)),
        known_deviations: faults(&|known, _| known.is_some()),
        counterexamples: faults(&|known, _| known.is_none()),
    }
}
