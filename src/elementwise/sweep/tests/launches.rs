//! What goes wrong with a sweep's launches, and what the contract makes of that.

use anyhow::Result;

use super::super::Options;
use super::drawn::{options, swept};
use super::support::{kinds, unruly};
use crate::internals::elementwise::check::{self, Effort, check};
use crate::internals::elementwise::subject::Subject;
use crate::internals::format::{Format, Interval};
use crate::internals::judge::Kind;
use crate::internals::judge::contract::{LaunchFault, LaunchLimit};
use crate::internals::results::Outcome;

/// More inputs than the doubts that are kept for a cell.
const RANGE: &str = "1..1.04";

fn known(kind: &str, terms: &str) -> String {
    format!("[[known]]\nkind = '{kind}'\nreason = 'a test'\n{terms}\n")
}

/// The sweep, with its own quick check. Its verdict must be that of `check`.
fn swept_like_check(subject: &Subject) -> Result<Outcome> {
    let outcome = swept(subject, &Options { checks_first: true, ..options(RANGE) })?;
    let quick =
        check::Options { range: Some(RANGE.into()), effort: Effort::Quick, ..check::Options::default() };
    assert_eq!(outcome.passed(), check(subject, &quick)?.outcome.passed(), "{outcome:?}");
    assert_eq!(u128::from(outcome.inputs + outcome.unjudged), Interval::parse(Format::F32, RANGE)?.count());
    Ok(outcome)
}

#[test]
fn flaws_of_long_launches_are_found() -> Result<()> {
    let skips = unruly("x", "", |x, _, len| Ok((len < 100_000 || x != 1.00390625).then_some(x)))?;
    assert_eq!(kinds(&swept(&skips, &options("1..1.01"))?), [Kind::Unwritten]);
    let drifts = unruly("1 * x", "", |x, _, len| Ok(Some(if len < 100_000 { x } else { x * 1.0000002 })))?;
    assert_eq!(kinds(&swept(&drifts, &options("1..1.01"))?), [Kind::Position]);
    Ok(())
}

#[test]
fn a_trap_that_the_contract_allows_hides_nothing_else() -> Result<()> {
    for contract in ["domain = '..1.02'".into(), known("fault", "x = '1.0200001..1.04'")] {
        for wrong in [0.0, 1.01f32] {
            let subject = unruly("x", &contract, move |x, _, _| match x as f32 {
                x if x > 1.02 => Err(Kind::Fault),
                x => Ok(Some(if x == wrong { 7.0 } else { x.into() })),
            })?;
            let outcome =
                if wrong == 0.0 { swept_like_check(&subject)? } else { swept(&subject, &options(RANGE))? };
            assert_eq!(kinds(&outcome), Vec::from_iter((wrong != 0.0).then_some(Kind::Ulp)), "{contract}");
            assert_eq!(outcome.passed(), wrong == 0.0);
            assert_eq!(u128::from(outcome.inputs), Interval::parse(Format::F32, "1..1.02")?.count());
        }
    }
    Ok(())
}

#[test]
fn a_rare_trap_is_judged_where_it_lies() -> Result<()> {
    for (at, passes) in [(1.0312345f32, true), (1.0112345, false)] {
        let body = move |x, _, _| if x as f32 == at { Err(Kind::Fault) } else { Ok(Some(x)) };
        let outcome = swept(&unruly("x", "domain = '..1.02'", body)?, &options(RANGE))?;
        assert_eq!((outcome.passed(), kinds(&outcome).contains(&Kind::Fault)), (passes, !passes));
    }
    Ok(())
}

#[test]
fn an_accepted_trap_excuses_no_hang() -> Result<()> {
    let body = |x, _, _| if x as f32 == 1.0312345 { Err(Kind::Timeout) } else { Ok(Some(x)) };
    let outcome = swept(&unruly("x", &known("fault", ""), body)?, &options(RANGE))?;
    assert_eq!(kinds(&outcome), [Kind::Timeout]);
    Ok(())
}

#[test]
fn unwritten_results_pass_only_where_they_are_accepted() -> Result<()> {
    for (scope, passes) in [("x = '1.001..1.04'", true), ("x = '1.002..1.04'", false)] {
        let subject = unruly("x", &known("unwritten", scope), |x, _, _| Ok((x < 1.0011).then_some(x)))?;
        assert_eq!(swept_like_check(&subject)?.passed(), passes);
    }
    Ok(())
}

#[test]
fn what_a_long_launch_leaves_out_is_judged_in_short_ones() -> Result<()> {
    let body = |x, index, _| Ok((index < 8192).then_some(if x as f32 == 1.0312345 { 7.0 } else { x }));
    let outcome = swept(&unruly("x", "", body)?, &options(RANGE))?;
    assert_eq!((kinds(&outcome), outcome.unjudged), (vec![Kind::Ulp, Kind::Unwritten], 0));
    Ok(())
}

#[test]
fn one_accepted_unwritten_element_excuses_no_more() -> Result<()> {
    for (written, passes) in [(usize::MAX, true), (8192, false)] {
        let body = move |x, index, len| Ok((index < written && (len < 5000 || index + 1 < len)).then_some(x));
        let mut subject = unruly("x", &known("unwritten", ""), body)?;
        let fault = LaunchFault { kind: Kind::Unwritten, length: 5000, size: 1.0, what: None };
        subject.kernel.contract.known[0].launches = LaunchLimit::around(&[&fault], 1, 1.0);
        let outcome = swept(&subject, &options(RANGE))?;
        assert_eq!((outcome.passed(), outcome.unjudged), (passes, 0));
    }
    Ok(())
}

#[test]
fn no_launch_is_longer_than_the_contract_allows() -> Result<()> {
    let subject = unruly("x", "max_length = 10000", |x, index, _| Ok((index < 10_000).then_some(x)))?;
    let outcome = swept(&subject, &options(RANGE))?;
    assert!(outcome.passed() && outcome.exhaustive);
    Ok(())
}
