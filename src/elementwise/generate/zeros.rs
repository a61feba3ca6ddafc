//! The floats nearest to a reference's zeros, poles and jumps, at every magnitude. There a small error in a
//! reduced argument, or in a term that cancels, is a large one in the result.

use std::cmp::Ordering;

use itertools::Itertools;
use rayon::prelude::*;
use rug::Float;
use rug::float::Constant;

use super::axis::{Axis, with};
use super::generator::Generator;
use super::periodic::{self, PRECISION};
use crate::format::{Case, Format, Random, bisect, ldexp};
use crate::kernel::Kernel;
use crate::oracle::{Argument, Expr, Operator, Reference, differentiate};

/// For a function of several arguments, how many settings of the others to search from.
const BASES: usize = 4;

/// How many parts of an expression, and how many periodic calls, are searched. Those nearest its root come first.
const MAX_PARTS: usize = 6;

/// Most functions have their zeros between 2 to these powers, so the grid is densest there.
const BUSY_BINADES: std::ops::Range<i32> = -3..7;

/// Steps from each float that is found. A kernel's own zero may be a few floats off.
const STEPS: [i64; 8] = [0, 1, -1, 2, -3, 17, -130, 1025];

/// `budget` is about how many values the oracle may be asked for.
pub fn cases(kernel: &Kernel, generator: &Generator, random: &mut Random, budget: usize) -> Vec<Case> {
    let expression = kernel.reference.expression();
    let is_searched =
        |&(index, axis): &(usize, &Axis)| expression.uses(index) && axis.argument != Argument::Degree;
    let axes = generator.axes.iter().enumerate().filter(is_searched).collect_vec();
    let mut bases = vec![generator.typical()];
    if generator.axes.len() > 1 {
        bases.extend((1..BASES).map(|_| ordinary(generator, random)));
    }
    let share = budget / (bases.len() * axes.len()).max(1);
    let mut cases = Vec::new();
    for (base, &(index, axis)) in bases.iter().cartesian_product(&axes) {
        let line = Line { kernel, base, index, axis };
        // Each value of a by-value argument costs a whole launch.
        let share = if axis.by_value { share / 16 } else { share };
        let near = line.sign_changes(share).into_iter().cartesian_product(STEPS);
        let values = near.map(|(bits, steps)| axis.format.step(bits, steps)).chain(line.periodic(share / 2));
        cases.extend(values.map(|bits| with(*base, index, bits)));
    }
    cases
}

/// Arguments of moderate size, with all their bits in use.
fn ordinary(generator: &Generator, random: &mut Random) -> Case {
    generator.axes.iter().enumerate().fold(Case::default(), |case, (index, axis)| {
        let x = match axis.argument {
            Argument::Degree => random.below(40) as f64,
            _ => ldexp(random.word() as i64 as f64, random.below(6) as i32 - 63),
        };
        let bits = Some(axis.format.nearest(x)).filter(|&bits| axis.admits(bits));
        with(case, index, bits.unwrap_or(axis.typical()))
    })
}

/// The cases that differ from `base` in argument `index` alone.
struct Line<'a> {
    kernel: &'a Kernel,
    base: &'a Case,
    index: usize,
    axis: &'a Axis,
}

/// Where a call has its zeros, poles or jumps: at `shifts` of the spacing, in its first argument.
fn period(name: &str) -> Option<(Float, &'static [f64])> {
    let (pi, one) = (Float::with_val(PRECISION, Constant::Pi), Float::with_val(PRECISION, 1));
    match name {
        "sin" | "cos" | "tan" | "spherical_bessel_j0" => Some((pi, &[0.0, 0.5])),
        // Far out, where no bisection can tell one zero from the next.
        "bessel_j0" | "bessel_j1" | "bessel_y0" | "bessel_y1" => Some((pi, &[0.25, 0.75])),
        "lgamma" | "digamma" | "floor" | "ceil" | "trunc" | "rint" | "round" | "round_away" => {
            Some((one, &[0.0, 0.5]))
        }
        _ => None,
    }
}

impl Line<'_> {
    /// The values at which the linear argument of a periodic call is nearest to one of its special points.
    fn periodic(&self, most: usize) -> Vec<u64> {
        let call = |node: &Expr| {
            let Expr::Call(function, operands) = node else { return None };
            let (slope, offset) = self.linear(&operands[0])?;
            let (spacing, shifts) = match function.name {
                "fmod" | "remainder" => {
                    (self.linear(&operands[1]).filter(|(slope, _)| slope.is_zero())?.1, &[0.0][..])
                }
                name => period(name)?,
            };
            Some((slope / &spacing, offset / spacing, shifts)).filter(|(slope, ..)| slope.is_normal())
        };
        let calls = self.kernel.reference.expression().nodes().filter_map(call).take(4 * MAX_PARTS);
        let lines = calls.flat_map(|(slope, offset, shifts)| {
            shifts.iter().map(move |shift| (slope.clone(), offset.clone() + shift))
        });
        let lines = lines
            .unique_by(|(slope, offset)| [slope, offset].map(|x| x.to_f64().to_bits()))
            .take(2 * MAX_PARTS);
        let format = self.axis.format;
        let of_line = |((slope, offset), sign): ((Float, Float), i32)| {
            // f64 has eight times the binades.
            let count = if format.width() == 64 { 2 } else { 6 };
            let found = periodic::nearest(format, &(slope * sign), &offset, count);
            found.into_iter().map(move |bits| format.round(&(format.to_float(bits) * sign))).collect_vec()
        };
        let values: Vec<u64> =
            lines.cartesian_product([1, -1]).collect_vec().into_par_iter().flat_map(of_line).collect();
        // The smallest matter most, since kernels have a method of their own for the huge.
        let admitted = values.into_iter().filter(|&bits| self.axis.admits(bits)).unique();
        let mut values = admitted
            .sorted_by(|&a, &b| format.to_f64(a).abs().total_cmp(&format.to_f64(b).abs()))
            .collect_vec();
        let far = values.split_off(values.len().min(most / 2));
        values.extend(far.iter().step_by(far.len().div_ceil((most / 2).max(1)).max(1) | 1));
        values
    }

    /// The slope and the offset of `operand`, if it is linear along this line.
    fn linear(&self, operand: &Expr) -> Option<(Float, Float)> {
        let reference = Reference::from_expression(operand.clone());
        let at = |x: f64| {
            let mut args = self.kernel.args(self.base).iter().map(|arg| arg.to_float()).collect_vec();
            args[self.index] = Float::with_val(53, x);
            reference.approximate(&args, PRECISION).ok()
        };
        // An even function, such as that of |x|, counts by its positive side.
        let (one, two, far) = (at(1.0)?, at(2.0)?, at(1025.0)?);
        let slope = two - &one;
        let bend = far - &one - (slope.clone() << 10u32);
        (bend.abs() <= slope.clone().abs() >> 200u32).then(|| (slope.clone(), one - slope))
    }

    /// The values next to which the reference, its slope, or a sum or call within it changes sign.
    fn sign_changes(&self, budget: usize) -> Vec<u64> {
        let whole = self.kernel.reference.expression();
        let can_vanish = |node: &&Expr| {
            node.uses(self.index)
                && matches!(node, Expr::Call(..) | Expr::Binary(Operator::Add | Operator::Subtract, ..))
        };
        let inner =
            whole.nodes().skip(1).filter(can_vanish).unique_by(|node| node.to_string()).take(MAX_PARTS);
        let parts = inner.chain([whole]).cloned().collect_vec();
        let (mut grid, mut found) = (self.grid(budget / (parts.len() + 1) / 2), Vec::new());
        // The slope goes first: it changes sign at a zero or pole of even order, and between two close zeros.
        for part in differentiate(whole, self.index).into_iter().chain(parts.iter().cloned()) {
            let changes =
                self.changes(&Reference::from_expression(part), &grid, budget / (parts.len() + 1) / 2);
            grid = grid.into_iter().merge(changes.iter().copied().sorted()).dedup().collect();
            found.extend(changes);
        }
        found.into_iter().unique().map(|rank| self.axis.format.unrank(rank)).collect()
    }

    /// About `count` ranks in order: most among the busy binades, and the rest over all the others.
    fn grid(&self, count: usize) -> Vec<u64> {
        let (format, range) = (self.axis.format, self.axis.range);
        let spread = |first: u64, last: u64, count: usize| {
            (first..=last).step_by(((last - first) / count.max(1) as u64) as usize | 1)
        };
        let [least, most] =
            [BUSY_BINADES.start, BUSY_BINADES.end].map(|binade| format.nearest(ldexp(1.0, binade)));
        let resolved = format.nearest(ldexp(1.0, format.precision() as i32)).clamp(most, format.max_finite());
        let most = most.min(resolved);
        let stretches = [
            (least.min(most), most, count / 8),
            (most, resolved, count / 32),
            (0, format.max_finite(), count / 32),
        ];
        let sizes = stretches.into_iter().flat_map(|(first, last, count)| spread(first, last, count));
        let signed = sizes
            .flat_map(|bits| [bits, format.nearest(-format.to_f64(bits))])
            .chain(self.axis.landmarks.iter().copied());
        let ranks = signed.map(|bits| format.rank(bits)).chain(spread(range.first, range.last, count / 32));
        ranks
            .filter(|&rank| range.contains(rank) && format.is_finite(format.unrank(rank)))
            .sorted()
            .dedup()
            .collect()
    }

    /// The ranks after which `part` changes sign, between neighbours of `grid`.
    fn changes(&self, part: &Reference, grid: &[u64], budget: usize) -> Vec<u64> {
        let format = self.axis.format;
        let sign = |rank: u64| {
            let args = self.kernel.args(&with(*self.base, self.index, format.unrank(rank)));
            // The narrowest format with a wide range asks least of the oracle.
            part.truth(&args, Format::Bf16).ok()?.hi.partial_cmp(&0.0)
        };
        let signs: Vec<Option<Ordering>> = grid.par_iter().map(|&rank| sign(rank)).collect();
        let points = grid.iter().copied().zip(signs).filter(|(_, sign)| sign.is_some());
        let brackets = points.tuple_windows().filter(|(low, high)| low.1 != high.1).collect_vec();
        // Every binade gets its first zero before any gets its second, and those near 1 go first.
        let by_binade = brackets.chunk_by(|(a, _), (b, _)| {
            format.binade(format.unrank(a.0)) == format.binade(format.unrank(b.0))
        });
        let lateness = |&(turn, ((low, _), _)): &(usize, &((u64, _), _))| {
            let binade = format.to_f64(format.unrank(*low)).abs().log2().abs().min(1024.0) as usize;
            (turn + 1) * (binade + 1) * (binade + 1)
        };
        let chosen = by_binade.flat_map(|brackets| brackets.iter().enumerate()).sorted_by_key(lateness);
        let chosen = chosen.take(2 * budget / format.precision() as usize).collect_vec();
        let close_in = |(_, (low, high)): (usize, &((u64, _), (u64, _)))| {
            bisect(low.0, high.0, |rank| sign(rank).map(|sign| Some(sign) == low.1).ok_or(rank))
                .unwrap_or_else(|undefined| undefined)
        };
        chosen.into_par_iter().map(close_in).collect()
    }
}
