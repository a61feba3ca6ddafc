//! The slack of each elementwise operation, and where it promises nothing. The screen, the GPU and MPFR's
//! evaluation all take it from here.

use super::estimate::{Estimate, Rounding, Spacing};
use super::number::Number;
use crate::judge::contract::DEFAULT_MAX_ULP;
use crate::oracle::Relation;
use crate::tensor::formula::{Binary, Step, Unary};

/// A jump, a pole or a format's end counts as reached from this many slacks away, since that much error passes.
pub const REACH: f64 = DEFAULT_MAX_ULP;

/// All about one node that does not depend on the case.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rule {
    pub kernel: Rounding,
    pub screen: Rounding,
    /// The least size that is out of range.
    pub limit: f64,
    /// Whether a kernel has the very values that are compared or rounded, whatever slack they are allowed.
    pub decides_exactly: bool,
    /// A divisor, or the operand of a root or logarithm, stays positive in a sound kernel if it is above this.
    pub safe_divisor: f64,
    /// For each of the first two operands, whether it is no input. A zero may then be a mask that a kernel skips.
    pub is_computed: [bool; 2],
    /// For each factor, whether it holds a sum of both signs. A kernel may multiply that out, and if the other
    /// factor is infinite it then gets NaN.
    pub may_cancel: [bool; 2],
    /// An input under this size may be read as zero.
    pub flushes_below: f64,
    /// The format that a kernel may round to.
    pub narrow: Spacing,
}

/// Ignores the operands' slack and doubt, for a value that is decided exactly.
#[inline(always)]
fn radii<N: Number>(rule: &Rule, operand: Estimate<N>) -> [N; 2] {
    let is_exact = N::Flag::from(rule.decides_exactly);
    [N::choose(is_exact, 0.0, operand.slack * REACH), N::choose(is_exact, 0.0, operand.doubt * 2.0)]
}

impl Rule {
    /// Completes a result from how far it moves within its operands' slack and doubt. A move that is NaN is one
    /// of infinity times zero, and counts as infinite.
    #[inline(always)]
    pub fn finish<N: Number>(&self, value: N, [slack, doubt]: [N; 2], is_unpromised: N::Flag) -> Estimate<N> {
        let (size, is_bounded) = (value.size(), value.is_bounded());
        let slack = (slack + size * self.kernel.unit + self.kernel.floor).lesser(f64::INFINITY);
        let doubt = (doubt + size * self.screen.unit + self.screen.floor).lesser(f64::INFINITY);
        Estimate { value, slack: N::choose(is_bounded, slack, 0.0), doubt: N::choose(is_bounded, doubt, 0.0) }
            .unpromised_if(is_unpromised)
    }

    /// Whether `value` is undefined or out of range, or comes of an operand that promises nothing. An infinity is
    /// in range where it is due to an operand's, or where `is_pole`.
    #[inline(always)]
    pub fn fails<N: Number>(&self, value: N, [a, b]: [Estimate<N>; 2], is_pole: N::Flag) -> N::Flag {
        let is_undefined = value.is_no_number() & !(a.value.is_no_number() | b.value.is_no_number());
        let overflows = value.size().at_least(self.limit) & a.value.is_bounded() & b.value.is_bounded();
        a.is_unpromised() | b.is_unpromised() | is_undefined | overflows & !is_pole
    }

    /// Whether a sound kernel may find zero, or the other sign, in place of `x`.
    #[inline(always)]
    fn may_vanish<N: Number>(&self, x: Estimate<N>) -> N::Flag {
        x.value.size().below(x.slack * REACH) & x.value.size().below(self.safe_divisor)
    }

    /// Sound ways to a norm, such as Welford's, give NaN for an infinite one, and so does a refined reciprocal.
    #[inline(always)]
    fn is_bad_divisor<N: Number>(&self, position: usize, x: Estimate<N>) -> N::Flag {
        self.may_vanish(x) | x.value.size().equals(f64::INFINITY) & self.is_computed[position].into()
    }

    #[inline(always)]
    pub fn input<N: Number>(&self, value: N) -> Estimate<N> {
        let size = value.size();
        let slack = size * self.kernel.unit + size.lesser(self.kernel.floor);
        let slack = N::choose(size.below(self.flushes_below), slack + size, slack);
        Estimate { slack: N::choose(value.is_bounded(), slack, 0.0), ..Estimate::exact(value) }
            .unpromised_if(size.at_least(self.limit) & value.is_bounded())
    }

    #[inline(always)]
    pub fn unary<N: Number>(&self, op: Unary, a: Estimate<N>, value: N) -> Estimate<N> {
        let moves = [unary_move(op, a.value, a.slack, value), unary_move(op, a.value, a.doubt, value)];
        let (is_pole, is_unsafe) = match op {
            Unary::Negate | Unary::Abs => return Estimate { value, ..a },
            Unary::Rsqrt => (a.value.equals(0.0), self.is_bad_divisor(0, a)),
            Unary::Log => (a.value.equals(0.0), self.may_vanish(a)),
            Unary::Sqrt => (false.into(), self.may_vanish(a) & (self.safe_divisor == f64::INFINITY).into()),
            Unary::Square | Unary::Exp | Unary::Sigmoid | Unary::Tanh => (false.into(), false.into()),
        };
        self.finish(value, moves, self.fails(value, [a, a], is_pole) | is_unsafe)
    }

    #[inline(always)]
    pub fn binary<N: Number>(&self, op: Binary, a: Estimate<N>, b: Estimate<N>, value: N) -> Estimate<N> {
        let moves = [
            binary_move(op, [a.value, a.slack], [b.value, b.slack], value),
            binary_move(op, [a.value, a.doubt], [b.value, b.doubt], value),
        ];
        let (is_pole, is_unsafe) = match op {
            Binary::Divide => {
                (b.value.equals(0.0) & a.slack.below(a.value.size()), self.is_bad_divisor(1, b))
            }
            Binary::Multiply => (false.into(), self.hides(0, a, b) | self.hides(1, b, a)),
            _ => (false.into(), false.into()),
        };
        self.finish(value, moves, self.fails(value, [a, b], is_pole) | is_unsafe)
    }

    /// Whether a factor that may be zero meets an infinity or NaN: one kernel skips the term, another gives NaN.
    #[inline(always)]
    fn hides<N: Number>(&self, position: usize, factor: Estimate<N>, other: Estimate<N>) -> N::Flag {
        let is_mask = factor.value.equals(0.0) & self.is_computed[position].into();
        let may_split = other.value.size().equals(f64::INFINITY) & self.may_cancel[position].into();
        (is_mask | factor.value.size().below(factor.slack * REACH)) & !other.value.is_bounded() | may_split
    }

    #[inline(always)]
    pub fn step<N: Number>(&self, step: Step, a: Estimate<N>, value: N) -> Estimate<N> {
        let [slack, doubt] = radii(self, a);
        let moves = [step_move(step, a.value, slack, value), step_move(step, a.value, doubt, value)];
        self.finish(value, moves, a.is_unpromised())
    }

    #[inline(always)]
    pub fn narrow<N: Number>(&self, a: Estimate<N>) -> Estimate<N> {
        // Rounding moves no value by more than its size.
        let most = a.value.size() + a.slack;
        let rounding = N::choose(most.is_bounded(), (self.narrow.ulp(most) * 0.5).lesser(most), 0.0);
        let overflows = (a.value.size() + a.slack * REACH).at_least(self.narrow.overflow) & most.is_bounded();
        Estimate { slack: a.slack + rounding, ..a }.unpromised_if(overflows)
    }

    /// `where`, once it is known whether the relation of the first two operands `holds`.
    #[inline(always)]
    pub fn choice<N: Number>(
        &self,
        [left, right, then, otherwise]: [Estimate<N>; 4],
        holds: N::Flag,
    ) -> Estimate<N> {
        let (chosen, other) =
            (Estimate::choose(holds, then, otherwise), Estimate::choose(holds, otherwise, then));
        let (gap, [a, b]) = ((left.value - right.value).size(), [radii(self, left), radii(self, right)]);
        let (may_flip, is_unsure) = (gap.below(a[0] + b[0]), gap.below(a[1] + b[1]));
        let jump = N::choose(chosen.value.equals(other.value), 0.0, (chosen.value - other.value).size());
        let slack = N::choose(may_flip, (jump + other.slack).greater(chosen.slack), chosen.slack);
        let doubt = N::choose(
            is_unsure,
            (jump + other.doubt).lesser(f64::INFINITY).greater(chosen.doubt),
            chosen.doubt,
        );
        // A kernel may add a mask rather than choose it, and then what it covers must be less than infinite.
        let is_leaky_mask = chosen.value.equals(f64::NEG_INFINITY)
            & (!other.value.below(f64::INFINITY) | other.is_unpromised());
        let is_open = may_flip & (!jump.is_bounded() | other.is_unpromised());
        Estimate { value: chosen.value, slack, doubt }
            .unpromised_if(left.is_unpromised() | right.is_unpromised() | is_leaky_mask | is_open)
    }
}

/// Whether `position` is certainly one of the `length` positions along a dimension.
#[inline(always)]
pub fn is_position<N: Number>(position: Estimate<N>, length: N) -> N::Flag {
    let Estimate { value, slack, doubt } = position;
    value.at_least(0.0)
        & value.below(length)
        & value.rounded_down().equals(value)
        & (slack + doubt).below(0.5)
}

#[inline(always)]
pub fn holds<N: Number>(relation: Relation, left: N, right: N) -> N::Flag {
    match relation {
        Relation::Less => left.below(right),
        Relation::LessOrEqual => left.at_most(right),
        Relation::Greater => left.above(right),
        Relation::GreaterOrEqual => left.at_least(right),
        Relation::Equal => left.equals(right),
        Relation::NotEqual => !left.equals(right),
    }
}

#[inline(always)]
pub fn unary_value<N: Number>(op: Unary, x: N) -> N {
    match op {
        Unary::Negate => -x,
        Unary::Abs => x.size(),
        Unary::Square => x * x,
        Unary::Sqrt => x.root(),
        Unary::Rsqrt => N::from(1.0) / x.root(),
        Unary::Exp => x.exponential(),
        Unary::Log => x.logarithm(),
        Unary::Sigmoid => x.logistic(),
        Unary::Tanh => x.hyperbolic_tangent(),
    }
}

/// How far `value` moves while `x` moves by `radius`. No form here cancels, since a radius may be under an ULP.
#[inline(always)]
fn unary_move<N: Number>(op: Unary, x: N, radius: N, value: N) -> N {
    let room = (x - radius).greater(0.0);
    match op {
        Unary::Negate | Unary::Abs => radius,
        Unary::Square => radius * (x.size() * 2.0 + radius),
        Unary::Sqrt => (radius / (value + room.root())).lesser(radius.root()),
        Unary::Rsqrt => value * radius / (room + (room * x).root()),
        Unary::Log => radius / room,
        Unary::Exp => grown(value, radius, (x + radius).exponential_bound()),
        Unary::Sigmoid => {
            grown(value * (-value + 1.0), radius, (radius - x.size()).exponential_bound().lesser(1.0))
        }
        Unary::Tanh => {
            let far = ((radius - x.size()) * 2.0).exponential_bound().lesser(1.0) * 2.0;
            grown((-(value * value) + 1.0) * 0.5, radius * 2.0, far)
        }
    }
}

/// How far a function moves whose slope grows no faster than an exponential, or `far` if the radius is past 1.
#[inline(always)]
fn grown<N: Number>(slope: N, radius: N, far: N) -> N {
    // e^r - 1 is at most r + (e - 2) r^2 up to 1.
    N::choose(radius.at_most(1.0), slope * radius * (radius * 0.7183 + 1.0), far)
}

#[inline(always)]
pub fn binary_value<N: Number>(op: Binary, a: N, b: N) -> N {
    match op {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide => a / b,
        Binary::Max => N::choose(a.is_no_number(), a, a.greater(b)),
        Binary::Min => N::choose(a.is_no_number(), a, a.lesser(b)),
    }
}

#[inline(always)]
pub fn binary_move<N: Number>(op: Binary, [a, a_radius]: [N; 2], [b, b_radius]: [N; 2], value: N) -> N {
    match op {
        Binary::Add | Binary::Subtract => a_radius + b_radius,
        Binary::Multiply => a.size() * b_radius + a_radius * (b.size() + b_radius),
        Binary::Divide => (a_radius + value.size() * b_radius) / (b.size() - b_radius).greater(0.0),
        Binary::Max | Binary::Min => (a_radius - (value - a).size()).greater(b_radius - (value - b).size()),
    }
}

#[inline(always)]
pub fn step_value<N: Number>(step: Step, x: N) -> N {
    let whole = x.size().rounded_down();
    match step {
        Step::Floor => x.rounded_down(),
        Step::Ceil => -(-x).rounded_down(),
        Step::Trunc => x.signing(whole),
        Step::Rint => x.rounded_to_even(),
        Step::RoundAway => x.signing(N::choose((x.size() - whole).at_least(0.5), whole + 1.0, whole)),
        Step::Sign => N::choose(x.size().above(0.0), x.signing(1.0.into()), x),
        Step::Binade => N::choose(x.is_no_number(), x, x.signing(x.binade())),
    }
}

#[inline(always)]
fn step_move<N: Number>(step: Step, x: N, radius: N, value: N) -> N {
    (step_value(step, x + radius) - value).greater(value - step_value(step, x - radius))
}
