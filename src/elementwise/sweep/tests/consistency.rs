//! `check`, `sweep`, merged shards and `eval` never disagree about an input.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use super::super::{Options, ULP_TOLERANCE, merge};
use super::drawn::{SUBJECTS, bundled, draw_contract, options, placeless, swept};
use super::support::{assert_agrees_with_mpfr, each_judged, noise, unruly};
use crate::internals::device::Backend;
use crate::internals::elementwise::check::{self, Effort, check};
use crate::internals::elementwise::subject::Subject;
use crate::internals::format::{Format, Random, parse_case};
use crate::internals::judge::Kind;
use crate::internals::results::{Example, Outcome};

const ROUNDS: u64 = 32;

/// Functions with their f64 formulas, and the middle of a range in which something happens.
type Formula = (&'static str, fn(f64) -> f64, f64);
const FORMULAS: [Formula; 6] = [
    ("exp", f64::exp, -87.34),
    ("exp", f64::exp, 88.72),
    ("log", f64::ln, 1.0),
    ("x * x - 2", |x| x * x - 2.0, std::f64::consts::SQRT_2),
    ("sqrt(x - 3)", |x| (x - 3.0).sqrt(), 3.0),
    ("floor(x) / 7", |x| x.floor() / 7.0, 524_288.0),
];

/// A bundled kernel, or a formula with noise and rare faults; and a little over 2^16 of its inputs.
fn draw_subject(random: &mut Random) -> Result<(Subject, [f64; 2])> {
    if random.below(2) == 0 {
        let (name, ends) = SUBJECTS[random.below(SUBJECTS.len())];
        return Ok((bundled(name, &Backend::Cpu)?, ends));
    }
    let (function, formula, middle) = FORMULAS[random.below(FORMULAS.len())];
    let (amount, rarity) = ([0.0, 1e-7, 1e-6][random.below(3)], [0.0, 1e-4, 1e-2][random.below(3)]);
    let wrong = [0.0, -0.0, 1.0, f64::NAN, f64::INFINITY][random.below(5)];
    let subject = unruly(function, "", move |x, _, _| {
        Ok(Some(if noise(-x).abs() < rarity { wrong } else { formula(x) * (1.0 + amount * noise(x)) }))
    })?;
    let below = random.below(70_000) as i64;
    let end = |steps| Format::F32.to_f64(Format::F32.step(Format::F32.nearest(middle), steps));
    Ok((subject, [end(-below), end(70_000 - below)]))
}

/// Each input that an outcome names is, on its own, what the outcome says it is.
fn replays(subject: &Subject, outcome: &Outcome) -> Result<()> {
    let eval = |example: &Example| {
        let words = example.decimal.input.iter().map(String::as_str).collect_vec();
        let case = parse_case(&subject.kernel.inputs, &words)?;
        let sample = subject.trials(&[case])?.remove(0).ok().context("eval judges nothing")?;
        ensure!(sample.example(&subject.kernel) == *example, "eval gives {sample:?} for {example:?}");
        Ok(sample.verdict)
    };
    outcome.worst.iter().try_for_each(|worst| eval(worst).map(drop))?;
    for finding in outcome.findings.iter().filter(|finding| finding.kind != Kind::StaleDeviation) {
        for example in finding.worst.iter().chain([&finding.smallest]) {
            ensure!(eval(example)?.broken() == Some(finding.kind), "eval does not show {finding:?}");
        }
    }
    outcome.known_deviations.iter().try_for_each(|group| {
        ensure!(eval(&group.example)?.broken().is_none(), "eval fails {group:?}");
        Ok(())
    })
}

fn agree(subject: &Subject, range: &str, random: &mut Random) -> Result<()> {
    let (whole, exact) = (swept(subject, &options(range))?, each_judged(subject, range)?);
    assert_agrees_with_mpfr(subject, &whole, &exact)?;
    replays(subject, &whole).context("sweep")?;

    let count = 1 + random.below(3);
    let shard = |number| {
        swept(
            subject,
            &Options { shard: format!("{number}/{count}").parse()?, is_mergeable: true, ..options(range) },
        )
    };
    let merged = merge((1..=count).map(shard).try_collect()?)?;
    ensure!(placeless(&merged[0]) == placeless(&whole), "{count} shards give {merged:?}, and one {whole:?}");

    let quick = check::Options { seed: random.word(), range: Some(range.into()), effort: Effort::Quick };
    let checked = check(subject, &quick)?.outcome;
    replays(subject, &checked).context("check")?;
    for finding in checked.findings.iter().filter(|finding| finding.kind != Kind::StaleDeviation) {
        let is_found =
            whole.findings.iter().any(|own| own.kind == finding.kind && own.count >= finding.count);
        ensure!(is_found, "the sweep lacks {finding:?}");
    }
    ensure!(
        checked.max_ulp <= whole.max_ulp * 1.000_001 + ULP_TOLERANCE,
        "check finds {} ULP",
        checked.max_ulp
    );
    Ok(())
}

#[test]
fn all_agree_under_random_contracts_ranges_and_kernels() -> Result<()> {
    (0..ROUNDS).into_par_iter().try_for_each(|seed| {
        let mut random = Random::new(seed, "consistency");
        let (mut subject, [low, high]) = draw_subject(&mut random)?;
        let text = draw_contract(&mut subject.kernel, [low, high], &mut random)?;
        let range = format!("{low:e}..{high:e}");
        agree(&subject, &range, &mut random)
            .with_context(|| format!("seed {seed}: {} on {range} under {text}", subject.kernel.name))
    })
}
