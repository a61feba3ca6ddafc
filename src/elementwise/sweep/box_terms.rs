//! What a contract says of a whole box of inputs at once, in thresholds that a quick test can apply.

use bytemuck::{NoUninit, Zeroable};

use super::opinion::ScreenedContract;
use crate::elementwise::screen::Arguments;
use crate::format::Interval;
use crate::judge::contract::{Bounds, Limit, Scope, Verdict};
use crate::judge::{Enclosure, Kind, power_of_two};

/// A finite result surely passes if its error is within both `ulp` and `absolute`, or within `or_abs`.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Allowance {
    pub ulp: f64,
    pub absolute: f64,
    pub or_abs: f64,
}

/// The verdict on a finite result whose truth is far from subnormal, and whose error is over `above` ULP and at
/// most `up_to`.
#[derive(Clone, Copy)]
pub struct Excess {
    pub above: f64,
    pub up_to: f64,
    pub verdict: Verdict,
}

/// How much of a box lies in a scope.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Overlap {
    None,
    Part,
    All,
}

/// The terms of a contract within one box.
pub struct BoxTerms<'a> {
    screened: &'a ScreenedContract,
    /// The ranks that each argument takes.
    pub sides: Vec<Interval>,
    pub arguments: Arguments,
    /// The bounds that apply somewhere in the box.
    applying: Vec<&'a Bounds>,
    /// Whether the domain or a region ends inside it.
    pub is_uneven: bool,
}

/// It errs towards [`Overlap::Part`].
fn overlap(scope: &Scope, sides: &[Interval]) -> Overlap {
    let along = |(runs, side): (&Vec<Interval>, &Interval)| {
        let overlaps = runs.iter().map(|&run| match side.intersect(run) {
            None => Overlap::None,
            Some(common) if common == *side => Overlap::All,
            Some(_) => Overlap::Part,
        });
        overlaps.max().unwrap_or(Overlap::All)
    };
    scope.intervals.iter().zip(sides).map(along).min().unwrap_or(Overlap::All)
}

impl<'a> BoxTerms<'a> {
    pub fn new(screened: &'a ScreenedContract, sides: Vec<Interval>) -> Self {
        let contract = &screened.contract;
        let in_domain = overlap(&contract.domain, &sides);
        let overlaps = contract.regions.iter().map(|region| overlap(&region.scope, &sides));
        let mut applying = Vec::new();
        for (overlap, bounds) in overlaps.chain([Overlap::All]).zip(contract.all_bounds()) {
            applying.extend((in_domain.min(overlap) != Overlap::None).then_some(bounds));
            if overlap == Overlap::All {
                break;
            }
        }
        let formats = &screened.screen.inputs;
        let arguments =
            std::array::from_fn(|argument| match sides.get(argument).zip(formats.get(argument)) {
                Some((side, format)) if Interval::numbers(*format).intersect(*side) == Some(*side) => {
                    Enclosure {
                        low: format.to_f64(format.unrank(side.first)),
                        high: format.to_f64(format.unrank(side.last)),
                    }
                }
                _ => Enclosure::UNKNOWN,
            });
        let is_uneven = in_domain == Overlap::Part || applying.len() > 1;
        BoxTerms { screened, sides, arguments, applying, is_uneven }
    }

    /// Whether a bound depends on the arguments.
    pub fn varies(&self) -> bool {
        let varies =
            |limit: &Limit| matches!(limit, Limit::Expression(own) if !own.expression().is_constant());
        self.applying.iter().any(|bounds| bounds.limits().into_iter().flatten().any(varies))
    }

    pub fn has_relative_bound(&self) -> bool {
        self.applying.iter().any(|bounds| bounds.max_rel.is_some())
    }

    /// What all the bounds in the box allow.
    pub fn allowance(&self) -> Allowance {
        let all = Allowance { ulp: f64::INFINITY, absolute: f64::INFINITY, or_abs: f64::INFINITY };
        self.applying.iter().map(|bounds| self.allowed_by(bounds)).fold(all, |a, b| Allowance {
            ulp: a.ulp.min(b.ulp),
            absolute: a.absolute.min(b.absolute),
            or_abs: a.or_abs.min(b.or_abs),
        })
    }

    fn allowed_by(&self, bounds: &Bounds) -> Allowance {
        let least = |limit: &Limit| self.screened.limit_over(limit, &self.arguments).low;
        let [ulp, steps, absolute, relative, or_abs] = bounds.limits().map(|limit| limit.map(least));
        // Under a power of two the floats are twice as dense as the ULP above it.
        let for_steps = steps.map(|steps| ((steps.floor() + 1.0) / 2.0).next_down());
        // Whatever else is asked, the rounded truth passes a comparison with itself.
        let for_comparison = bounds.relatively_equal.map(|_| 0.5f64.next_down());
        // A normal truth is at least 2^(precision - 1) ULP; the quick tests mind the subnormal ones.
        let for_relative =
            relative.map(|relative| relative * power_of_two(self.screened.output.precision() as i32 - 1));
        let limits = [ulp, for_steps, for_comparison, for_relative].into_iter().flatten();
        Allowance {
            ulp: limits.fold(f64::INFINITY, f64::min),
            absolute: absolute.unwrap_or(f64::INFINITY),
            or_abs: or_abs.unwrap_or(-1.0),
        }
    }

    /// What becomes of errors beyond `max_ulp`, unless the contract is too intricate here to say.
    pub fn excess(&self) -> Option<Excess> {
        let ScreenedContract { contract, screen, .. } = self.screened;
        let may_flush = screen.inputs.iter().zip(self.arguments).any(|(format, argument)| {
            format.is_float() && argument.magnitude().low < power_of_two(format.min_exponent())
        });
        let [Bounds { max_ulp: Some(limit), or_abs: None, .. }] = self.applying[..] else { return None };
        if self.is_uneven || may_flush {
            return None;
        }
        let above = self.screened.limit_over(limit, &self.arguments).high;
        for (index, known) in contract.known.iter().enumerate().filter(|(_, known)| known.kind == Kind::Ulp) {
            let cap = |fits: fn(&Interval, &[u64; 2]) -> bool| {
                known.caps.highest(|sides| self.sides.iter().zip(sides).all(|(own, side)| fits(own, side)))
            };
            let overlap = overlap(&known.scope, &self.sides);
            if overlap != Overlap::None
                && cap(|own, side| side[0] <= own.last && own.first <= side[1]).is_some()
            {
                let cap = cap(|own, side| side[0] <= own.first && own.last <= side[1])?;
                let up_to = known.max_ulp.map_or(cap, |most| most.min(cap));
                return (overlap == Overlap::All).then_some(Excess {
                    above,
                    up_to,
                    verdict: Verdict::Known(index),
                });
            }
        }
        Some(Excess { above, up_to: f64::INFINITY, verdict: Verdict::Broken(Kind::Ulp) })
    }
}
