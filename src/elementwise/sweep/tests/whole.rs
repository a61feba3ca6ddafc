//! A sweep as a whole: its verdict, its check of the screen, its cache and its shards.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::super::{Options, Watch, merge, run, screening, sweep};
use super::drawn::{bundled, options, placeless, swept};
use super::support::{kinds, unary};
use crate::internals::device::Backend;
use crate::internals::elementwise::subject::Subject;
use crate::internals::judge::Kind;
use crate::internals::results::Outcome;
use crate::internals::store::cache::Cache;

#[test]
fn one_wrong_result_among_millions_is_found() -> Result<()> {
    let right = unary("exp", "max_ulp = 0.501", f64::exp)?;
    let wrong = unary("exp", "max_ulp = 0.501", |x| {
        x.exp() * if x == f64::from(1.2345678f32) { 1.0000001 } else { 1.0 }
    })?;
    let (right, wrong) = (swept(&right, &options("1..1.3"))?, swept(&wrong, &options("1..1.3"))?);
    assert!(right.passed() && right.exhaustive);
    assert_eq!((kinds(&wrong), wrong.findings[0].count), (vec![Kind::Ulp], 1));
    assert_eq!(wrong.findings[0].smallest.decimal.input, ["1.2345678"]);
    assert_ne!(right.digest, wrong.digest);
    Ok(())
}

#[test]
fn a_corrupted_screen_is_an_error() -> Result<()> {
    let (subject, options) = (bundled("exp.f32", &Backend::Cpu)?, options("1..1.1"));
    let mut plan = run::plan(&subject.kernel, &options)?.context("no plan")?;
    let checked = swept(&subject, &options)?;
    run::check_screen(&subject.kernel, &plan, &checked)?;
    plan.judge.screen.curve.iter_mut().for_each(|piece| piece.coefficients[0] *= 1.0 + 1e-10);
    let in_the_sweep = screening::sweep(&subject, &plan, &options, &Watch::default(), || None).map(drop);
    for result in [in_the_sweep, run::check_screen(&subject.kernel, &plan, &checked)] {
        let error = result.expect_err("the check notices");
        assert!(error.to_string().contains("failed its check"), "{error}");
    }
    Ok(())
}

#[test]
fn a_damaged_cache_entry_is_rebuilt() -> Result<()> {
    let (folder, subject) = (tempfile::tempdir()?, bundled("exp.f32", &Backend::Cpu)?);
    let options = Options { cache: Cache::at(folder.path()), ..options("1..1.01") };
    let first = swept(&subject, &options)?;
    let entry = fs::read_dir(folder.path().join("screens"))?.next().expect("a screen was kept")?.path();
    let sound = fs::read(&entry)?;
    let flipped =
        sound.iter().enumerate().map(|(place, byte)| byte ^ u8::from(place == sound.len() / 2)).collect_vec();
    for damaged in [&flipped, &sound[..100], &[]] {
        fs::write(&entry, damaged)?;
        assert_eq!(placeless(&swept(&subject, &options)?), placeless(&first));
        assert_eq!(fs::read(&entry)?, sound);
    }
    Ok(())
}

#[test]
fn mpfr_takes_a_narrow_range_that_no_screen_covers() -> Result<()> {
    let subject = unary("x + 0 * sin(x^5)", "", |x| if x == 1012.25 + 0.5f64.powi(14) { 0.0 } else { x })?;
    let outcome = swept(&subject, &options("1000..1020"))?;
    assert_eq!((kinds(&outcome), outcome.exhaustive), (vec![Kind::Ulp], true));
    Ok(())
}

#[test]
fn unjudged_inputs_pass_only_outside_the_domain() -> Result<()> {
    let (range, subject) = ("1e3..1e30", |contract| unary("sin(x^5)", contract, |_| 0.5));
    let options = |shard: &str| anyhow::Ok(Options { shard: shard.parse()?, ..options(range) });
    for (contract, promised) in [("max_ulp = inf", true), ("max_ulp = inf\ndomain = '..2000'", false)] {
        let outcome = swept(&subject(contract)?, &options("50/100")?)?;
        assert!(!outcome.passed() && !outcome.exhaustive && outcome.inputs > 100);
        assert_eq!(outcome.inputs + outcome.unjudged, 1 << 23);
        assert_eq!(outcome.coverage.promised_unjudged, if promised { outcome.unjudged } else { 0 });
    }
    Ok(())
}

#[test]
fn a_range_outside_the_domain_is_no_pass() -> Result<()> {
    for (range, passes) in [("2..2.1", false), ("0.999..1.1", true)] {
        assert_eq!(swept(&unary("x", "domain = '0..1'", |x| x)?, &options(range))?.passed(), passes);
    }
    Ok(())
}

#[test]
fn an_interrupted_sweep_does_not_pass() -> Result<()> {
    let stop = AtomicBool::new(false);
    let watch = Watch { stop: &stop, progress: &|_, _| stop.store(true, Ordering::Relaxed) };
    let outcome = sweep(&bundled("sqrt.f32", &Backend::Cpu)?, &options("0.999..inf"), &watch)?;
    assert!(outcome.inputs > 0 && outcome.unjudged > 0 && outcome.max_ulp > 0.4);
    assert!(!outcome.passed() && !outcome.exhaustive && outcome.digest.is_none());
    Ok(())
}

const ACROSS_BINADES: &str = "1.99..2.01";

fn shard(subject: &Subject, shard: &str) -> Result<Outcome> {
    let outcome =
        swept(subject, &Options { shard: shard.parse()?, is_mergeable: true, ..options(ACROSS_BINADES) })?;
    Ok(serde_json::from_str(&serde_json::to_string(&outcome)?)?)
}

fn faulty_contract(bound: u32) -> String {
    let known = |range| format!("[[known]]\nkind = 'nan'\nx = '{range}'\nreason = 'in {range}'\n");
    format!("max_ulp = {bound}\n{}{}", known("2.009..2.01"), known("1.99..1.991"))
}

fn faulty(bound: u32) -> Result<Subject> {
    unary("exp", &faulty_contract(bound), |x| if x > 2.008 { f64::NAN } else { x.exp() * (1.0 + 2e-7 * x) })
}

#[test]
fn shards_merge_to_the_unsharded_result() -> Result<()> {
    let subject = faulty(4)?;
    let whole = swept(&subject, &options(ACROSS_BINADES))?;
    assert_eq!(kinds(&whole), [Kind::Nan, Kind::Ulp, Kind::StaleDeviation]);
    for split in [&["1/1"][..], &["2/2", "1/2"], &["0/3", "1/3", "2/3"]] {
        let merged = merge(split.iter().map(|part| shard(&subject, part)).try_collect()?)?;
        assert_eq!(merged.iter().map(placeless).collect_vec(), [placeless(&whole)]);
    }
    Ok(())
}

#[test]
fn merging_refuses_what_is_not_one_whole() -> Result<()> {
    let (subject, other) = (faulty(4)?, faulty(5)?);
    let first = shard(&subject, "1/2")?;
    assert!(!first.exhaustive);
    let others = [
        (vec![], "missing shard 2"),
        (vec![first.clone(), shard(&subject, "2/2")?], "given twice"),
        (vec![shard(&subject, "2/3")?], "different splits"),
        (vec![shard(&other, "2/2")?], "differ in"),
        (vec![shard(&unary("exp", &faulty_contract(4), f64::exp)?, "2/2")?], "differ in"),
        (vec![swept(&subject, &options(ACROSS_BINADES))?], "not from"),
    ];
    for (rest, complaint) in others {
        let error = merge([vec![first.clone()], rest].concat()).expect_err(complaint);
        assert!(format!("{error:#}").contains(complaint), "{error:#}");
    }
    Ok(())
}
