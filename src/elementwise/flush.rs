//! Tells a flush to zero from a zero that has another cause, such as cancellation.
//!
//! One result cannot tell them apart, and a contract's `flush_outputs` forgives both. But a flush ends where the
//! subnormals do, so the kernel is asked for the nearest result that is normal.

use std::collections::BTreeMap;
use std::convert::Infallible;

use super::generate::with;
use super::subject::Subject;
use super::summary::Tally;
use crate::format::{Case, bisect};
use crate::judge::Kind;

/// The kind under which a failure at `case` is reported, given the kind that the judge saw.
pub fn reported_kind(subject: &Subject, case: &Case, kind: Kind) -> Kind {
    if kind == Kind::Flush && stays_zero(subject, case) { Kind::Ulp } else { kind }
}

/// The failures by the kind under which they are reported.
pub fn regrouped(subject: &Subject, broken: &BTreeMap<Kind, Tally>) -> BTreeMap<Kind, Tally> {
    let mut groups: BTreeMap<Kind, Tally> = BTreeMap::new();
    for (&kind, tally) in broken {
        let group = groups.entry(reported_kind(subject, &tally.witness.case, kind));
        group.and_modify(|others| others.merge(tally.clone())).or_insert_with(|| tally.clone());
    }
    groups
}

fn stays_zero(subject: &Subject, case: &Case) -> bool {
    let (kernel, out) = (&subject.kernel, subject.kernel.output);
    let gives_zero =
        |case: Case| matches!(subject.outputs(&[case]).as_deref(), Ok([Ok(got)]) if out.is_zero(*got));
    // A binade's margin, since a sound kernel may round a result near the edge to a subnormal.
    let is_normal = |case: &Case| {
        subject.truth(case).is_ok_and(|truth| truth.hi.is_normal() && truth.exponent > out.min_exponent())
    };
    let is_clear = |case: &Case| {
        is_normal(case) && kernel.args(case).iter().all(|arg| !arg.format.is_subnormal(arg.bits))
    };
    let nearest_along = |(index, sign): (usize, i64)| {
        let format = kernel.inputs[index];
        let moved = |steps: u64| with(*case, index, format.step(case[index], sign * steps as i64));
        let far = (0..format.width().min(63)).map(|bits| 1 << bits).find(|&steps| is_clear(&moved(steps)))?;
        let Ok(steps) = bisect(far, far / 2, |steps| Ok::<_, Infallible>(is_clear(&moved(steps))));
        Some((steps, moved(steps)))
    };
    let ways = (0..kernel.reference.arity()).flat_map(|index| [(index, 1), (index, -1)]);
    !is_normal(case)
        && gives_zero(*case)
        && ways.filter_map(nearest_along).min().is_some_and(|(_, near)| gives_zero(near))
}
