//! Puts the results of a sweep's shards together again.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::partial::Partial;
use super::shard::{MAX_SHARDS, Shard};
use crate::elementwise::subject::Subject;
use crate::elementwise::summary::{Summary, Tally};
use crate::format::{Format, Interval};
use crate::judge::contract::{Bounds, Limit};
use crate::kernel::Image;
use crate::results::{Finding, Group, Outcome};
use crate::store::cache::fingerprint;

/// The version of a [`Record`].
const VERSION: u32 = 2;

/// What a shard's outcome carries for [`merge`], which has neither the kernel nor a device.
#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u32,
    shard: Shard,
    identity: String,
    format: Format,
    partial: Partial,
    /// The known deviations that this shard did not see.
    stale: Vec<Finding>,
}

impl Record {
    pub fn text(
        subject: &Subject,
        range: Interval,
        shard: Shard,
        partial: &Partial,
        stale: Vec<Finding>,
    ) -> Result<String> {
        let (identity, format) = (identity(subject, range), subject.kernel.inputs[0]);
        Ok(serde_json::to_string(&Record {
            version: VERSION,
            shard,
            identity,
            format,
            partial: partial.clone(),
            stale,
        })?)
    }

    fn of(outcome: &Outcome) -> Result<Record> {
        let text = outcome.shard.as_ref().context("it is not from `sweep --shard I/N --json`")?;
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Versioned { version } = serde_json::from_str(text).context("its `shard` field is damaged")?;
        ensure!(
            version == VERSION,
            "its shard is of version {version}, not {VERSION}: merge it with the release that wrote it"
        );
        let record: Record = serde_json::from_str(text).context("its `shard` field is damaged")?;
        ensure!(
            (1..=record.shard.count).contains(&record.shard.number) && record.shard.count <= MAX_SHARDS,
            "its `shard` field is damaged"
        );
        Ok(record)
    }
}

/// A hash of everything that decides a sweep's result.
fn identity(subject: &Subject, range: Interval) -> String {
    let kernel = &subject.kernel;
    let limit = |limit: &Limit| match limit {
        Limit::Expression(expression) => expression.to_string(),
        Limit::Constant(limit) => limit.to_string(),
    };
    let bounds = |bounds: &Bounds| {
        format!("{:?} {:?}", bounds.limits().map(|own| own.map(limit)), bounds.relatively_equal)
    };
    let contract = &kernel.contract;
    let terms = (
        contract.all_bounds().map(bounds).collect_vec(),
        contract.scopes().collect_vec(),
        contract
            .known
            .iter()
            .map(|known| (known.kind, known.max_ulp, &*known.caps, &known.launches))
            .collect_vec(),
        (
            contract.flush_inputs,
            contract.flush_outputs,
            contract.zero_sign,
            &contract.require_ptx,
            &contract.forbid_ptx,
        ),
    );
    let cuda = kernel.code.cuda();
    let launch = (&kernel.inputs, kernel.output, range, cuda.map(|cuda| &cuda.entry.name), &kernel.signature);
    let text = format!("{} {} {terms:?} {launch:?}", env!("CARGO_PKG_VERSION"), kernel.reference);
    fingerprint(&[
        text.as_bytes(),
        subject.device.fingerprint().unwrap_or_default().as_bytes(),
        cuda.map_or(&[], |cuda| match &*cuda.image {
            Image::Ptx { text, .. } => text.as_bytes(),
            Image::Cubin { bytes, .. } => bytes,
        }),
    ])
}

/// The outcomes of whole sweeps, from those of all their shards, in the order in which kernels first appear.
pub fn merge(outcomes: Vec<Outcome>) -> Result<Vec<Outcome>> {
    let names = outcomes.iter().map(|outcome| outcome.name.clone()).unique().collect_vec();
    let mut by_name = outcomes.into_iter().into_group_map_by(|outcome| outcome.name.clone());
    names
        .into_iter()
        .map(|name| merge_kernel(by_name.remove(&name).unwrap_or_default()).context(name))
        .collect()
}

fn merge_kernel(outcomes: Vec<Outcome>) -> Result<Outcome> {
    let mut shards: Vec<(Record, Outcome)> =
        outcomes.into_iter().map(|outcome| anyhow::Ok((Record::of(&outcome)?, outcome))).try_collect()?;
    shards.sort_by_key(|(record, _)| record.shard.number);
    check_complete(&shards)?;
    let mut whole = shards[0].0.partial.clone();
    shards[1..].iter().for_each(|(record, _)| whole.merge(record.partial.clone()));
    let (summary, first) = (&whole.summary, &shards[0]);

    // A shard holds the worst input of each thing that it won, and has already described and minimized it.
    let winner = |tallies: &dyn Fn(&Summary) -> Option<&Tally>| {
        let won = |(record, _): &&(Record, Outcome)| {
            tallies(&record.partial.summary).map(|own| &own.witness)
                == tallies(summary).map(|all| &all.witness)
        };
        shards.iter().find(won)
    };
    let mut outcome = Outcome { shard: None, ..first.1.clone() };
    let finding = |kind| {
        winner(&|summary| summary.broken.get(kind))?.1.findings.iter().find(|finding| finding.kind == *kind)
    };
    let from_elsewhere =
        first.1.findings.iter().filter(|finding| !summary.broken.contains_key(&finding.kind));
    let stale = first
        .0
        .stale
        .iter()
        .filter(|finding| shards.iter().all(|(record, _)| record.stale.contains(finding)));
    outcome.findings =
        summary.broken.keys().filter_map(finding).chain(from_elsewhere).chain(stale).cloned().collect();
    let class_group = |kind| {
        winner(&|summary| summary.class_errors.get(kind))?
            .1
            .class_error_groups
            .iter()
            .find(|group| group.kind == *kind)
    };
    outcome.class_error_groups = summary.class_errors.keys().filter_map(class_group).cloned().collect();
    let known_group = |index| -> Option<&Group> {
        let (record, outcome) = winner(&|summary| summary.known.get(index))?;
        outcome.known_deviations.get(record.partial.summary.known.keys().position(|own| own == index)?)
    };
    outcome.known_deviations = summary.known.keys().filter_map(known_group).cloned().collect();
    let described = shards
        .iter()
        .flat_map(|(record, outcome)| record.partial.summary.binades.values().zip(&outcome.binades));
    let peak = |sample| described.clone().find(|(own, _)| *own == sample).map(|(_, peak)| peak.clone());
    outcome.binades = summary.binades.values().filter_map(peak).collect();
    outcome.worst = shards
        .iter()
        .find(|(record, _)| record.partial.summary.worst() == summary.worst())
        .and_then(|(_, own)| own.worst.clone());
    whole.describe(first.0.format, Shard::WHOLE, &mut outcome);
    ensure!(summary.broken.is_empty() || !outcome.passed(), "a shard's findings are missing");
    Ok(outcome)
}

fn check_complete(shards: &[(Record, Outcome)]) -> Result<()> {
    let (first, first_outcome) = &shards[0];
    for (record, outcome) in shards {
        let (one, other) = (first.shard, record.shard);
        ensure!(one.count == other.count, "shards {one} and {other} are of different splits");
        ensure!(
            first.identity == record.identity,
            "shards {one} and {other} differ in the code, contract, range or version"
        );
        ensure!(first_outcome.device == outcome.device, "shards {one} and {other} ran on different devices");
        ensure!(!record.partial.was_interrupted, "shard {other} was interrupted");
    }
    let numbers = shards.iter().map(|(record, _)| record.shard.number).collect_vec();
    if let Some(repeated) = numbers.iter().duplicates().next() {
        bail!("shard {repeated}/{} is given twice", first.shard.count);
    }
    let missing = (1..=first.shard.count).filter(|number| !numbers.contains(number)).collect_vec();
    ensure!(missing.is_empty(), "missing shard {} of {}", missing.iter().join(", "), first.shard.count);
    Ok(())
}
