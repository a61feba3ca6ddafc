//! Says what got worse and what got better between two observations.

use itertools::Itertools;

use super::Observation;
use super::observation::Fault;
use crate::format::decimal;
use crate::results::Drift;

pub fn between(old: &Observation, new: &Observation) -> Drift {
    let mut drift = Drift { changed: old != new, ..Drift::default() };
    if (&old.function, &old.formats) != (&new.function, &new.formats) {
        drift.worse.push(format!("the snapshot is of {} ({})", old.function, old.formats));
        return drift;
    }
    let mut weigh = |what: String, old: f64, new: f64, place: &str| {
        let change = format!("{what} went from {} to {}", decimal(old), decimal(new));
        if new > old {
            drift.worse.push(change + place);
        } else if new < old {
            drift.better.push(change);
        }
    };
    weigh("the maximum error in ULP".into(), old.max_ulp, new.max_ulp, "");
    weigh("the mean error in ULP".into(), old.mean_ulp, new.mean_ulp, "");
    weigh("the count of unjudged inputs".into(), old.unjudged as f64, new.unjudged as f64, "");
    for peak in &new.worst_by_region {
        if let Some(before) = old.worst_by_region.iter().find(|before| before.x == peak.x) {
            weigh(
                format!("the error in ULP on {}", peak.x),
                before.ulp,
                peak.ulp,
                &format!(", at {}", peak.input),
            );
        }
    }
    // With the same bits, the rest can differ only in how a release or a contract names and prints them.
    if (&old.digest, old.inputs) == (&new.digest, new.inputs) {
        return Drift { changed: !drift.worse.is_empty(), ..drift };
    }
    // A failure counts the same whether or not the contract knows of it.
    let failures = [old, new].map(|seen| [&seen.known_deviations[..], &seen.counterexamples].concat());
    let class_errors = [old, new].map(|seen| seen.class_errors.clone());
    for (what, [before, after]) in [("class errors", class_errors), ("failures", failures)] {
        for kind in before.iter().chain(&after).map(|fault| fault.kind).unique() {
            let count = |faults: &[Fault]| {
                faults.iter().filter(|fault| fault.kind == kind).map(|fault| fault.count).sum::<u64>()
            };
            weigh(format!("the count of `{kind}` {what}"), count(&before) as f64, count(&after) as f64, "");
        }
    }
    drift
}
