//! Sweeps: their screens, their verdicts, shards, the cache, and that both devices agree.

mod agreement;
mod contracts;
mod screens;
mod support;

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use itertools::Itertools;
use libtest_mimic::{Arguments, Trial};
use ulpscope::internals::device::{Backend, Choice};
use ulpscope::internals::elementwise::screen::Screen;
use ulpscope::internals::elementwise::subject::Subject;
use ulpscope::internals::elementwise::sweep::{Options, Watch, merge, sweep, sweep_with_screen};
use ulpscope::internals::format::{Format, Interval};
use ulpscope::internals::judge::Kind;
use ulpscope::internals::results::Outcome;
use ulpscope::internals::store::cache::Cache;

use support::{bundled, f32_closure, options, placeless, swept};

fn kinds(outcome: &Outcome) -> Vec<Kind> {
    outcome.findings.iter().map(|finding| finding.kind).collect()
}

fn one_wrong_result_among_millions_is_found() -> Result<()> {
    let right = f32_closure("exp", "max_ulp = 0.501", |x, _| Some(x[0].exp()))?;
    let wrong = f32_closure("exp", "max_ulp = 0.501", |x, _| {
        Some(x[0].exp() * if x[0] == f64::from(1.2345678f32) { 1.0000001 } else { 1.0 })
    })?;
    let (right, wrong) = (swept(&right, &options("1..1.3"))?, swept(&wrong, &options("1..1.3"))?);
    assert!(right.passed() && right.exhaustive);
    assert_eq!((kinds(&wrong), wrong.findings[0].count), (vec![Kind::Ulp], 1));
    assert_eq!(wrong.findings[0].smallest.decimal.input, ["1.2345678"]);
    assert_ne!(right.digest, wrong.digest);
    Ok(())
}

fn a_corrupted_screen_is_an_error() -> Result<()> {
    let subject = bundled("exp.f32", &Backend::Cpu)?;
    let wanted = [Interval::parse(Format::F32, "1..1.1")?];
    let mut screen =
        Screen::new(&subject.kernel.reference, &[Format::F32], Format::F32, &wanted, &Cache::none())?;
    assert!(sweep_with_screen(&subject, screen.clone(), &options("1..1.1"))?.passed());
    let piece = screen.locate(wanted[0].last);
    screen.curve[piece].coefficients[0] *= 1.0 + 1e-10;
    let error = sweep_with_screen(&subject, screen, &options("1..1.1")).expect_err("the check notices");
    assert!(error.to_string().contains("failed its check"), "{error}");
    Ok(())
}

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

fn flaws_of_long_launches_are_found() -> Result<()> {
    let skips = f32_closure("x", "", |x, len| (len < 100_000 || x[0] != 1.00390625).then_some(x[0]))?;
    assert_eq!(kinds(&swept(&skips, &options("1..1.01"))?), [Kind::Unwritten]);
    let drifts = f32_closure("x", "", |x, len| Some(if len < 100_000 { x[0] } else { x[0] * 1.0000002 }))?;
    assert_eq!(kinds(&swept(&drifts, &options("1..1.01"))?), [Kind::Position]);
    Ok(())
}

fn what_no_screen_covers_is_not_exhaustive() -> Result<()> {
    let subject = f32_closure("sin(x^5)", "max_ulp = inf", |_, _| Some(0.5))?;
    let outcome = swept(&subject, &options("1000..1020"))?;
    assert!(!outcome.exhaustive && outcome.unjudged > 300_000 && outcome.inputs > 100);
    assert_eq!(
        u128::from(outcome.inputs + outcome.unjudged),
        Interval::parse(Format::F32, "1000..1020")?.count()
    );
    assert!(outcome.notes[0].contains("lower bound"));
    Ok(())
}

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

fn faulty(bound: u32) -> Result<Subject> {
    let known = |range| format!("[[known]]\nkind = 'nan'\nx = '{range}'\nreason = 'in {range}'\n");
    let contract = format!("max_ulp = {bound}\n{}{}", known("2.009..2.01"), known("1.99..1.991"));
    f32_closure("exp", &contract, |x, _| {
        Some(if x[0] > 2.008 { f64::NAN } else { x[0].exp() * (1.0 + 2e-7 * x[0]) })
    })
}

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

fn merging_refuses_what_is_not_one_whole() -> Result<()> {
    let (subject, other) = (faulty(4)?, faulty(5)?);
    let first = shard(&subject, "1/2")?;
    assert!(!first.exhaustive);
    let others = [
        (vec![], "missing shard 2"),
        (vec![first.clone(), shard(&subject, "2/2")?], "given twice"),
        (vec![shard(&subject, "2/3")?], "different splits"),
        (vec![shard(&other, "2/2")?], "differ in"),
        (vec![swept(&subject, &options(ACROSS_BINADES))?], "not from"),
    ];
    for (rest, complaint) in others {
        let error = merge([vec![first.clone()], rest].concat()).expect_err(complaint);
        assert!(format!("{error:#}").contains(complaint), "{error:#}");
    }
    Ok(())
}

fn both_devices_give_the_same_result() -> Result<()> {
    let gpu = Backend::open(Choice::Gpu)?;
    let sweeps = [
        ("ndtri.f32", "0.1..1.1"),
        ("exp.f32.fast", "-200..-60"),
        ("sin.f32.fast", "2..40"),
        ("tan.f32", "1e30..2e30"),
        ("airy_ai.f32", "-1.1e30..-1e30"),
        ("lgamma.f32", "-9..-7"),
        ("bessel_y1.f32", "30..40"),
        ("pow.f16", "-1.1..-0.9"),
        ("atan2.bf16", "-1e-38..1e-38"),
    ];
    for (name, range) in sweeps {
        let [on_cpu, on_gpu] =
            [&Backend::Cpu, &gpu].map(|device| swept(&bundled(name, device)?, &options(range)));
        assert_eq!(placeless(&on_cpu?), placeless(&on_gpu?), "{name}");
    }
    Ok(())
}

fn main() {
    macro_rules! trial {
        ($test:ident) => {
            Trial::test(stringify!($test), || Ok($test().map_err(|error| format!("{error:#}"))?))
        };
    }
    let has_gpu = Backend::Auto.gpu().is_some();
    let trials = [
        trial!(one_wrong_result_among_millions_is_found),
        trial!(a_corrupted_screen_is_an_error),
        trial!(a_damaged_cache_entry_is_rebuilt),
        trial!(flaws_of_long_launches_are_found),
        trial!(what_no_screen_covers_is_not_exhaustive),
        trial!(an_interrupted_sweep_does_not_pass),
        trial!(shards_merge_to_the_unsharded_result),
        trial!(merging_refuses_what_is_not_one_whole),
        trial!(both_devices_give_the_same_result).with_ignored_flag(!has_gpu),
    ];
    let trials = trials
        .into_iter()
        .chain(agreement::trials())
        .chain(contracts::trials(has_gpu))
        .chain(screens::trials());
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
