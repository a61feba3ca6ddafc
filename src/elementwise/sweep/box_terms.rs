//! What a contract says of a whole box of inputs at once, in thresholds that a quick test can apply.

use bytemuck::{NoUninit, Zeroable};

use super::opinion::ScreenJudge;
use crate::elementwise::screen::Arguments;
use crate::format::Interval;
use crate::judge::contract::{Bounds, CapNode, Known, Limit, Scope, Verdict};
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
/// most `up_to` ULP and `up_to_absolute`.
#[derive(Clone, Copy)]
pub struct Excess {
    pub above: f64,
    pub up_to: f64,
    pub up_to_absolute: f64,
    pub verdict: Verdict,
}

/// How much of a box lies in a scope.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overlap {
    None,
    Part,
    All,
}

/// The terms of a contract within one box.
pub struct BoxTerms<'a> {
    judge: &'a ScreenJudge,
    /// The ranks that each argument takes.
    pub sides: Vec<Interval>,
    pub arguments: Arguments,
    /// The bounds that apply somewhere in the box.
    applying: Vec<&'a Bounds>,
    pub in_domain: Overlap,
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
    pub fn new(judge: &'a ScreenJudge, sides: Vec<Interval>) -> Self {
        let contract = &judge.contract;
        let in_domain = overlap(&contract.domain, &sides);
        let overlaps = contract.regions.iter().map(|region| overlap(&region.scope, &sides));
        let mut applying = Vec::new();
        for (overlap, bounds) in overlaps.chain([Overlap::All]).zip(contract.all_bounds()) {
            applying.extend((in_domain.min(overlap) != Overlap::None).then_some(bounds));
            if overlap == Overlap::All {
                break;
            }
        }
        let formats = &judge.screen.inputs;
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
        BoxTerms { judge, sides, arguments, applying, in_domain, is_uneven }
    }

    /// How much of the box is outside the domain, or under a deviation that `counts`. It errs towards a part.
    pub fn excused(&self, counts: impl Fn(&Known) -> bool) -> Overlap {
        let under = |known: &Known| match overlap(&known.scope, &self.sides) {
            Overlap::All if !known.caps.is_empty() => Overlap::Part,
            overlap => overlap,
        };
        let outside = match self.in_domain {
            Overlap::None => Overlap::All,
            Overlap::Part => Overlap::Part,
            Overlap::All => Overlap::None,
        };
        self.judge
            .contract
            .known
            .iter()
            .filter(|known| known.launches.is_none() && counts(known))
            .map(under)
            .fold(outside, Overlap::max)
    }

    /// How much of the box may stop a launch.
    pub fn excused_launches(&self) -> Overlap {
        self.excused(|known| known.kind.stops_a_launch())
    }

    /// Whether a bound depends on the arguments.
    pub fn varies(&self) -> bool {
        let varies =
            |limit: &Limit| matches!(limit, Limit::Expression(own) if !own.expression().is_constant());
        self.applying.iter().any(|bounds| bounds.limits().into_iter().flatten().any(varies))
    }

    pub fn has_relative_bound(&self) -> bool {
        self.applying.iter().any(|bounds| bounds.max_rel.is_some() || bounds.or_rel.is_some())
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
        let least = |limit: &Limit| self.judge.limit_over(limit, &self.arguments).low;
        let [ulp, steps, absolute, relative, or_abs, or_rel] = bounds.limits().map(|limit| limit.map(least));
        // Under a power of two the floats are twice as dense as the ULP above it.
        let for_steps = steps.map(|steps| ((steps.floor() + 1.0) / 2.0).next_down());
        // Whatever else is asked, the rounded truth passes a comparison with itself.
        let for_comparison = bounds.relatively_equal.map(|_| 0.5f64.next_down());
        // A normal truth is at least 2^(precision - 1) ULP; the quick tests mind the subnormal ones.
        let output = self.judge.output;
        let in_ulp = |relative| {
            if output.is_float() { relative * power_of_two(output.precision() as i32 - 1) } else { 0.0 }
        };
        let limits = [ulp, for_steps, for_comparison, relative.map(in_ulp)].into_iter().flatten();
        let excused = or_rel.filter(|_| absolute.is_none()).map_or(0.0, in_ulp);
        Allowance {
            ulp: limits.fold(f64::INFINITY, f64::min).max(excused),
            absolute: absolute.unwrap_or(f64::INFINITY),
            or_abs: or_abs.unwrap_or(-1.0),
        }
    }

    /// What becomes of errors beyond `max_ulp`, unless the contract is too intricate here to say.
    pub fn excess(&self) -> Option<Excess> {
        let ScreenJudge { contract, screen, .. } = self.judge;
        let may_flush = screen.inputs.iter().zip(self.arguments).any(|(format, argument)| {
            format.is_float() && argument.magnitude().low < power_of_two(format.min_exponent())
        });
        let [Bounds { max_ulp: Some(limit), or_abs: None, or_rel: None, .. }] = self.applying[..] else {
            return None;
        };
        if self.is_uneven || may_flush {
            return None;
        }
        let above = self.judge.limit_over(limit, &self.arguments).high;
        for (index, known) in contract.known.iter().enumerate().filter(|(_, known)| known.kind == Kind::Ulp) {
            let highest_cap = |fits: fn(&Interval, [u64; 2]) -> bool| {
                let holds =
                    |node: &CapNode| self.sides.iter().zip(node.sides).all(|(own, side)| fits(own, side));
                known.caps.cheapest(|node| holds(node).then_some(-node.max_ulp)).map(|(cap, _)| cap)
            };
            let overlap = overlap(&known.scope, &self.sides);
            if overlap != Overlap::None
                && highest_cap(|own, [first, last]| first <= own.last && own.first <= last).is_some()
            {
                let cap = highest_cap(|own, [first, last]| first <= own.first && own.last <= last)?;
                let up_to = known.max_ulp.map_or(cap.max_ulp, |most| most.min(cap.max_ulp));
                let excess =
                    Excess { above, up_to, up_to_absolute: cap.max_abs, verdict: Verdict::Known(index) };
                return (overlap == Overlap::All).then_some(excess);
            }
        }
        Some(Excess {
            above,
            up_to: f64::INFINITY,
            up_to_absolute: f64::INFINITY,
            verdict: Verdict::Broken(Kind::Ulp),
        })
    }
}
