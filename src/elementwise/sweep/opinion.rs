//! Puts results before the judge, with a screen for the truth.

use anyhow::Result;

use super::ruler::{is_precise, measure};
use crate::elementwise::screen::{Arguments, Program, Screen};
use crate::elementwise::subject::Sample;
use crate::format::{Case, Format, MAX_ARITY, Value};
use crate::judge::contract::{Answer, Contract, ErrorRange, Limit, Truths, Verdict};
use crate::judge::{Enclosure, Kind};
use crate::kernel::Kernel;
use crate::oracle::Reference;
use crate::store::cache::Cache;

/// What the screen makes of one result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Opinion {
    /// The error in ULP; zero for a class error.
    pub ulp: f64,
    pub class_error: Option<Kind>,
    pub verdict: Verdict,
}

impl Opinion {
    pub fn of(sample: &Sample) -> Self {
        let ulp = sample.measure.finite_ulp().unwrap_or(0.0);
        Opinion { ulp, class_error: sample.measure.class_error, verdict: sample.verdict }
    }
}

/// A contract, with screens for its function and for those of its bounds that are expressions.
pub struct ScreenJudge {
    pub contract: Contract,
    pub screen: Screen,
    pub output: Format,
    limits: Vec<(Reference, Program)>,
}

impl ScreenJudge {
    pub fn new(kernel: &Kernel, mut screen: Screen, cache: &Cache) -> Result<Self> {
        let mut limits = Vec::new();
        for limit in kernel.contract.all_bounds().flat_map(|bounds| bounds.limits()).flatten() {
            if let Limit::Expression(limit) = limit {
                let program = screen.library.add(limit, &kernel.inputs, false, cache)?;
                limits.push((limit.clone(), program));
            }
        }
        Ok(ScreenJudge { contract: kernel.contract.clone(), screen, output: kernel.output, limits })
    }

    /// The program for one of the contract's own expressions.
    pub fn program(&self, expression: &Reference) -> Program {
        let is_same = |own: &Reference| std::ptr::eq(own.expression(), expression.expression());
        self.limits.iter().find(|(own, _)| is_same(own)).expect("every bound has a program").1
    }

    /// A bound of the contract, for all arguments in these enclosures.
    pub fn limit_over(&self, limit: &Limit, arguments: &Arguments) -> Enclosure {
        limit.given(|expression| self.screen.library.run(self.program(expression), arguments))
    }

    pub fn screened(&self, case: &Case, got: u64) -> Option<Opinion> {
        self.opinion(case, got, self.screen.enclose(case))
    }

    /// Nothing if the enclosure leaves the verdict open, or the error too vague.
    #[inline]
    pub fn opinion(&self, case: &Case, got: u64, truth: Enclosure) -> Option<Opinion> {
        self.opinion_on(case, got, &self.error_within(truth, got)?)
    }

    #[inline]
    pub fn opinion_on(&self, case: &Case, got: u64, error: &ErrorRange) -> Option<Opinion> {
        if error.class_error.is_none() && !is_precise(error.ulp) {
            return None;
        }
        let (formats, got) = (&self.screen.inputs, Value { format: self.output, bits: got });
        let value =
            |index: usize| formats.get(index).map_or(got, |&format| Value { format, bits: case[index] });
        let args: [Value; MAX_ARITY] = std::array::from_fn(value);
        Some(Opinion {
            ulp: if error.class_error.is_none() { error.ulp.middle() } else { 0.0 },
            class_error: error.class_error,
            verdict: self.contract.decide(self, &args[..formats.len()], got, error)?.verdict,
        })
    }

    #[inline]
    fn error_within(&self, truth: Enclosure, got: u64) -> Option<ErrorRange> {
        let mut error = measure(self.output, got, truth)?;
        // A program may fix the sign of an exact zero that the oracle leaves free.
        if truth.is_point() && truth.low == 0.0 && self.screen.inputs.len() > 1 {
            error.has_sign = error.has_sign.and(Answer::Unsure);
        }
        Some(error)
    }
}

fn case_of(args: &[Value]) -> Case {
    std::array::from_fn(|index| args.get(index).map_or(0, |arg| arg.bits))
}

impl Truths for ScreenJudge {
    fn error(&self, args: &[Value], got: u64) -> Option<ErrorRange> {
        self.error_within(self.screen.enclose(&case_of(args)), got)
    }

    fn limit(&self, expression: &Reference, args: &[Value]) -> Enclosure {
        self.screen.library.run(self.program(expression), &self.screen.arguments(&case_of(args)))
    }
}
