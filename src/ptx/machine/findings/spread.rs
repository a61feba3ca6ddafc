//! Which bits of a pure operation's result depend on bits that were never written.

use crate::ptx::operation::{Clamp, IntegerKind, Operation, Part};
use crate::ptx::semantics::LaneFunction;

#[derive(Clone, Copy, PartialEq)]
pub enum Spread {
    /// Any such bit spoils the whole result.
    Whole,
    /// Each bit of the result comes from one bit of each of the first so many sources. The others steer.
    Bitwise(usize),
    /// A bit spoils those that its carry can reach.
    Sum,
    /// A bit spoils those above it, unless the other factor is zero.
    Product,
    /// A comparison for equality, which the written bits may settle.
    Equality,
    /// Each half of the sources, of this many bits, makes a half of the result, of that many.
    Halves(u32, u32),
    /// The first source makes the upper half, of this many bits, and the second the lower.
    Pair(u32),
    /// Each half of the sources makes a result.
    Split,
}

impl Spread {
    pub fn of(operation: Operation) -> Spread {
        use IntegerKind::*;
        match operation {
            Operation::Move(_) | Operation::Pack(_) | Operation::Unpack(_) | Operation::Select(_) => {
                Spread::Bitwise(4)
            }
            Operation::Integer(_, ty) if ty.packed => Spread::Halves(16, 16),
            Operation::Integer(kind, _) => match kind {
                And | Or | Xor | Not | Lop3(_) | Brev => Spread::Bitwise(4),
                Shl | Shr | Bfe | Szext { .. } => Spread::Bitwise(1),
                Bfi | Prmt(_) | FunnelShift { .. } => Spread::Bitwise(2),
                Add => Spread::Sum,
                Mul(Part::Low | Part::Wide) | Mad(Part::Low | Part::Wide) => Spread::Product,
                _ => Spread::Whole,
            },
            Operation::Float(op) if op.ty.packed => {
                Spread::Halves(op.ty.format.width(), op.ty.format.width())
            }
            Operation::Compare(condition) if condition.ty.packed => Spread::Split,
            Operation::Compare(condition)
                if !condition.ty.format.is_float() && condition.less == condition.greater =>
            {
                Spread::Equality
            }
            Operation::Convert(conversion) => {
                let (from, to) = (conversion.from, conversion.to);
                let is_exact =
                    !from.format.is_float() && !to.format.is_float() && conversion.clamp == Clamp::None;
                match (from.packed, to.packed) {
                    (true, true) => Spread::Halves(from.format.width(), to.format.width()),
                    (false, true) => Spread::Pair(to.format.width()),
                    _ if is_exact => Spread::Bitwise(1),
                    _ => Spread::Whole,
                }
            }
            _ => Spread::Whole,
        }
    }

    /// The spoiled bits of result number `result`, in a lane whose sources have `junk` among their `values`.
    pub fn bits(self, function: &dyn LaneFunction, result: usize, values: [u64; 4], junk: [u64; 4]) -> u64 {
        let any = junk.iter().fold(0, |any, junk| any | junk);
        let all_if = |holds: bool| if holds { u64::MAX } else { 0 };
        let low = |width: u32| u64::MAX >> (64 - width);
        let halves = |lower: u64, upper: u64, width: u32| {
            all_if(lower != 0) & low(width) | all_if(upper != 0) << width
        };
        // The result if the junk is all ones in the chosen sources, and zeros in the others.
        let extreme = |chosen: usize| {
            function.scalar(&std::array::from_fn(|k| {
                values[k] & !junk[k] | junk[k] & all_if(chosen >> k & 1 == 1)
            }))
        };
        match self {
            Spread::Bitwise(sources) if junk[sources..].iter().all(|&junk| junk == 0) => {
                let spoiled = (0..4).fold(0, |spoiled, k| spoiled | usize::from(junk[k] != 0) << k);
                let least = extreme(0);
                (1..=spoiled)
                    .filter(|chosen| chosen & !spoiled == 0)
                    .fold(0, |bits, chosen| bits | extreme(chosen) ^ least)
            }
            Spread::Sum => any | extreme(0) ^ extreme(3),
            Spread::Product => {
                let factor = |k: usize, other: usize| match junk[other] {
                    0 => junk[k].wrapping_mul(values[other]),
                    _ => junk[k],
                };
                let bits = factor(0, 1) | factor(1, 0) | junk[2];
                bits | bits.wrapping_neg()
            }
            Spread::Equality => all_if(any != 0 && (values[0] ^ values[1]) & !any == 0),
            Spread::Halves(from, to) => halves(any & low(from), any >> from, to),
            Spread::Pair(width) => halves(junk[1], junk[0], width),
            Spread::Split => all_if(any >> (16 * result) & low(16) != 0),
            Spread::Whole | Spread::Bitwise(_) => all_if(any != 0),
        }
    }
}
