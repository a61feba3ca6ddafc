//! Covers today's faults with known deviations: one for each kind of fault and of values, bounded in error and sizes.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use itertools::Itertools;
use toml_edit::{Array, Table, value};

use super::contract::{Cases, Known};
use super::example::short_words;
use super::extreme::Extreme;
use super::launching::SizeLimit;
use super::search::{Options, Tried, check, shrink};
use super::subject::Subject;
use super::summary::{Summary, Tally};
use crate::format::decimal;
use crate::judge::Kind;

/// Searches with other seeds go on until this many in a row find nothing new.
const CLEAN_SEARCHES: u32 = 3;
const MAX_SEARCHES: u64 = 16;

/// A cap is this many times the worst error seen, since another seed may find a worse one.
const MARGIN: f64 = 4.0;

/// A fault that shows at sizes up to this is taken to show at all.
const SMALL: usize = 16;

/// What has been seen of one fault.
struct Seen {
    least_sizes: Vec<usize>,
    worst_ulp: Option<f64>,
    example: Option<String>,
    message: Option<String>,
}

/// Adds deviations to the subject's contract until they cover `first` and further searches. Gives their tables.
pub fn accept(subject: &mut Subject, first: Summary, seed: u64) -> Result<Vec<Table>> {
    ensure!(
        first.judged > 0,
        "no case gives a result, so there is nothing to accept: check `args` and `grid`"
    );
    let inherited = subject.kernel.contract.known.len();
    let mut seen = BTreeMap::<(Kind, Option<Extreme>), Seen>::new();
    let (mut summary, mut clean) = (first, 0);
    for round in 1..=MAX_SEARCHES {
        ensure!(!summary.is_lost, "a kernel that faults or hangs on the GPU cannot be searched further");
        clean += 1;
        for (key, tally) in summary.flaws.iter().filter(|(key, _)| key.known.is_none()) {
            let fault = (key.kind, key.kind.is_of_a_value().then_some(key.values));
            let earlier = seen.remove(&fault).map_or_else(|| first_sight(subject, tally), Ok)?;
            let least_sizes =
                earlier.least_sizes.iter().zip(&tally.least_sizes).map(|(a, b)| *a.min(b)).collect();
            let worst_ulp = earlier.worst_ulp.into_iter().chain(tally.worst.1.ulp()).reduce(f64::max);
            seen.insert(fault, Seen { least_sizes, worst_ulp, ..earlier });
            clean = 0;
        }
        let added: Vec<Known> = seen
            .iter()
            .map(|(&(kind, values), seen)| deviation(subject, kind, values, seen))
            .try_collect()?;
        subject.kernel.contract.known.splice(inherited.., added);
        if clean > CLEAN_SEARCHES {
            break;
        }
        let mut tried = Tried::new(subject);
        check(&mut tried, Options { seed: seed.wrapping_add(round), is_quick: false })?;
        summary = tried.summary;
    }
    Ok(subject.kernel.contract.known[inherited..]
        .iter()
        .map(|known| table(&subject.kernel.name, known))
        .collect())
}

fn first_sight(subject: &Subject, tally: &Tally) -> Result<Seen> {
    let (sourced, flaw) = tally.clearest();
    let case = shrink(subject, &sourced.case, flaw, Some(Extreme::of(&sourced.case.inputs)))?;
    let trial = subject.trial(&case)?;
    Ok(Seen {
        worst_ulp: trial.flaws.iter().find(|own| own.kind == flaw.kind).and_then(|own| own.ulp()),
        example: short_words(&subject.kernel, &case).map(|words| words.join(" ")),
        message: flaw.message.clone(),
        least_sizes: case.sizes,
    })
}

fn deviation(subject: &Subject, kind: Kind, values: Option<Extreme>, seen: &Seen) -> Result<Known> {
    let kernel = &subject.kernel;
    let large = kernel
        .shapes
        .free()
        .into_iter()
        .filter(|&dim| seen.least_sizes[dim] > SMALL.max(kernel.least_sizes[dim]));
    let limit = |dim: usize| {
        // An error grows by degrees, so it may pass the bound well before the least size that showed it.
        let least = (1 << seen.least_sizes[dim].ilog2()) / if kind == Kind::Ulp { 4 } else { 1 };
        SizeLimit::parse(&format!("{}={least}..", kernel.formula.dims[dim].name), &kernel.formula)
    };
    Ok(Known {
        kind,
        cases: Cases { limits: large.map(limit).try_collect()?, values: values.into_iter().collect() },
        max_ulp: seen
            .worst_ulp
            .and_then(|ulp| format!("{:.1e}", ulp * MARGIN).parse().ok())
            .filter(|cap: &f64| cap.is_finite()),
        example: seen.example.clone(),
        reason: ["accepted by --accept-known".to_owned()].into_iter().chain(seen.message.clone()).join(": "),
    })
}

fn table(kernel: &str, known: &Known) -> Table {
    let mut table = Table::new();
    table["kernel"] = value(kernel);
    table["kind"] = value(known.kind.to_string());
    if let [only] = known.cases.values[..] {
        table["values"] = value(only.to_string());
    }
    if !known.cases.limits.is_empty() {
        table["dim"] = value(known.cases.limits.iter().map(ToString::to_string).collect::<Array>());
    }
    if let Some(cap) = known.max_ulp {
        table["max_ulp"] = decimal(cap).parse().unwrap_or(value(cap));
    }
    if let Some(example) = &known.example {
        table["example"] = value(example);
    }
    table["reason"] = value(&known.reason);
    table
}
