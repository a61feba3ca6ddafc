//! One input's result, cut down to what a survey needs.

use crate::elementwise::subject::{Gap, Subject, Trial};
use crate::format::{Case, Interval, MAX_ARITY};
use crate::judge::Kind;
use crate::judge::contract::{DEFAULT_MAX_ULP, Verdict};

#[derive(Clone, Copy)]
pub struct Point {
    pub case: Case,
    /// Every NaN has its format's highest rank.
    pub ranks: [u64; MAX_ARITY],
    /// What is wrong with the result, whether or not a known deviation covers it.
    pub fault: Option<Kind>,
    pub error: Option<PointError>,
}

/// The error of a finite result.
#[derive(Clone, Copy)]
pub struct PointError {
    pub ulp: f64,
    pub absolute: f64,
    pub truth: f64,
    /// The contract's bounds there, in ULP.
    pub bound: f64,
}

impl Point {
    /// Nothing for an input that is outside the domain, or that shows nothing.
    pub fn of(subject: &Subject, case: &Case, trial: &Trial) -> Option<Point> {
        let kernel = &subject.kernel;
        if !kernel.contract.domain.contains(&kernel.args(case)) {
            return None;
        }
        let rank = |index: usize| {
            let Some(&format) = kernel.inputs.get(index) else { return 0 };
            if format.is_nan(case[index]) { format.mask() } else { format.rank(case[index]) }
        };
        let point = Point { case: *case, ranks: std::array::from_fn(rank), fault: None, error: None };
        let sample = match trial {
            Ok(sample) => sample,
            Err(Gap::Misbehaved(misbehaviour)) => {
                return Some(Point { fault: Some(misbehaviour.kind), ..point });
            }
            Err(Gap::Undecided { .. } | Gap::NotRun) => return None,
        };
        let fault = match sample.verdict {
            Verdict::Pass => None,
            Verdict::Known(index) => Some(kernel.contract.known[index].kind),
            Verdict::Broken(kind) => Some(kind),
        };
        let (ulp, absolute) = (sample.measure.ulp, sample.measure.absolute);
        let bound = match sample.verdict {
            _ if ulp == 0.0 => DEFAULT_MAX_ULP,
            Verdict::Known(_) => DEFAULT_MAX_ULP.min(ulp),
            // A result that a policy forgives uses none of the bounds.
            _ => ulp / sample.strain,
        };
        let truth = kernel.output.to_f64(sample.want);
        let has_size = sample.measure.class_error.is_none()
            && truth.is_finite()
            && matches!(fault, None | Some(Kind::Ulp));
        Some(Point {
            fault,
            error: (has_size && bound.is_finite()).then_some(PointError { ulp, absolute, truth, bound }),
            ..point
        })
    }

    #[inline]
    pub fn is_in(&self, sides: &[Interval]) -> bool {
        sides.iter().zip(self.ranks).all(|(side, rank)| side.contains(rank))
    }
}
