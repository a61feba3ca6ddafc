//! Joins the outcomes of a sweep's shards, each of which searched with a seed of its own.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::subject::Subject;
use crate::kernel::Image;
use crate::results::{Finding, Group, Outcome};
use crate::store::cache::fingerprint;

/// What an outcome says of its shard: `I/N`, and a hash of all that the shards must share.
pub fn record(subject: &Subject, shard: &str, seed: u64) -> String {
    let kernel = &subject.kernel;
    let code = kernel.code.cuda().map_or(&[][..], |cuda| match &*cuda.image {
        Image::Ptx { text, .. } => text.as_bytes(),
        Image::Cubin { bytes, .. } => bytes,
    });
    let (entry, limits) =
        (kernel.code.cuda().map(|cuda| &cuda.entry.name), kernel.shapes.limits.iter().join(" "));
    let known = kernel.contract.known.iter().map(|known| (known.kind, known.max_ulp)).collect_vec();
    let text = format!(
        "{} {seed} {} {} {entry:?} {limits} {:?} {known:?} {:?}",
        env!("CARGO_PKG_VERSION"),
        kernel.formula,
        kernel.dtype,
        kernel.contract.domains,
        subject.device.fingerprint()
    );
    format!("{shard} {}", fingerprint(&[text.as_bytes(), code]))
}

/// The outcomes of whole sweeps, in the order in which kernels first appear.
pub fn merge(outcomes: Vec<Outcome>) -> Result<Vec<Outcome>> {
    let names = outcomes.iter().map(|outcome| outcome.name.clone()).unique().collect_vec();
    let mut by_name = outcomes.into_iter().into_group_map_by(|outcome| outcome.name.clone());
    names.into_iter().map(|name| whole(by_name.remove(&name).unwrap_or_default()).context(name)).collect()
}

fn whole(mut shards: Vec<Outcome>) -> Result<Outcome> {
    let parts = |outcome: &Outcome| {
        let (number, rest) = outcome.shard.as_ref()?.split_once('/')?;
        let (count, identity) = rest.split_once(' ')?;
        Some((
            number.parse::<usize>().ok()?,
            (count.parse::<usize>().ok()?, identity.to_owned(), outcome.bound_ulp),
        ))
    };
    shards.sort_by_key(|outcome| parts(outcome).map(|(number, _)| number));
    let records: Option<(Vec<_>, Vec<_>)> = shards.iter().map(parts).collect();
    let (numbers, shared) = records.context("a result is not from `sweep --shard`")?;
    ensure!(shared.iter().all_equal(), "the shards differ in their number, code, contract, seed or release");
    let count = shared[0].0;
    ensure!(
        numbers.iter().copied().eq(1..=count),
        "each of {count} shards is needed once, but these are {}",
        numbers.iter().join(", ")
    );
    let whole = shards.into_iter().reduce(joined).context("there is no shard")?;
    Ok(Outcome { shard: None, ..whole })
}

fn joined(mut all: Outcome, other: Outcome) -> Outcome {
    let weights =
        [&all, &other].map(|outcome| outcome.histogram.iter().map(|bucket| bucket.count).sum::<u64>() as f64);
    all.mean_ulp =
        (all.mean_ulp * weights[0] + other.mean_ulp * weights[1]) / (weights[0] + weights[1]).max(1.0);
    if other.max_ulp > all.max_ulp {
        (all.max_ulp, all.worst) = (other.max_ulp, other.worst);
    }
    all.inputs += other.inputs;
    all.unjudged += other.unjudged;
    all.class_errors += other.class_errors;
    all.inexact |= other.inexact;
    all.coverage.judged_a_promise |= other.coverage.judged_a_promise;
    all.coverage.promised_unjudged += other.coverage.promised_unjudged;
    all.histogram.iter_mut().zip(other.histogram).for_each(|(own, bucket)| own.count += bucket.count);
    for finding in other.findings {
        let is_alike = |own: &&mut Finding| {
            own.kind == finding.kind && (own.smallest.case.is_some() || own.message == finding.message)
        };
        match all.findings.iter_mut().find(is_alike) {
            Some(own) => {
                let size = |finding: &Finding| {
                    finding.smallest.case.as_ref().map(|case| case.dims.values().product::<usize>())
                };
                let count = own.count + finding.count;
                if size(&finding) < size(own) {
                    *own = finding;
                }
                own.count = count;
            }
            None => all.findings.push(finding),
        }
    }
    join_groups(&mut all.class_error_groups, other.class_error_groups);
    join_groups(&mut all.known_deviations, other.known_deviations);
    if let (Some(own), Some(figures)) = (&mut all.operator, other.operator) {
        own.cases += figures.cases;
        own.unpromised += figures.unpromised;
        figures
            .by_family
            .into_iter()
            .for_each(|(family, worst)| own.by_family.entry(family).or_default().absorb(worst));
        for (dim, sizes) in figures.by_size {
            let own = own.by_size.entry(dim).or_default();
            sizes.into_iter().for_each(|(size, worst)| own.entry(size).or_default().absorb(worst));
        }
    }
    all.notes = all.notes.into_iter().chain(other.notes).unique().collect();
    all
}

fn join_groups(all: &mut Vec<Group>, others: Vec<Group>) {
    for group in others {
        match all.iter_mut().find(|own| (own.kind, &own.reason) == (group.kind, &group.reason)) {
            Some(own) => own.count += group.count,
            None => all.push(group),
        }
    }
}
