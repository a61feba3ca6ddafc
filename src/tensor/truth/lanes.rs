//! Runs of estimates, and the loops over them that the compiler turns into vector code.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use multiversion::multiversion;

use super::estimate::Estimate;
use super::rule::{Rule, binary_value, holds, step_value, unary_value};
use super::total::{Gathered, merged_shares};
use crate::format::Format;
use crate::oracle::Relation;
use crate::tensor::array::Array;
use crate::tensor::formula::{Binary, Op, Reduction, Step, Unary};

/// Sums keep this many partial results. It is fixed, so that every machine gives the same bits.
const WIDTH: usize = 8;

/// The values, the slacks and the doubts of some estimates.
#[derive(Clone, Default)]
pub struct Lanes([Vec<f64>; 3]);

#[derive(Clone, Copy)]
pub struct Run<'a>(pub [&'a [f64]; 3]);

pub struct RunMut<'a>(pub [&'a mut [f64]; 3]);

impl Lanes {
    pub fn new(len: usize) -> Self {
        Lanes(std::array::from_fn(|_| vec![0.0; len]))
    }

    #[inline(always)]
    pub fn run(&self, range: Range<usize>) -> Run<'_> {
        Run(self.0.each_ref().map(|part| &part[range.clone()])).first(range.len())
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Estimate {
        Estimate { value: self.0[0][index], slack: self.0[1][index], doubt: self.0[2][index] }
    }

    #[inline(always)]
    pub fn run_mut(&mut self, range: Range<usize>) -> RunMut<'_> {
        RunMut(self.0.each_mut().map(|part| &mut part[range.clone()]))
    }

    /// All before `start`, and `len` estimates from there.
    #[inline(always)]
    pub fn split(&mut self, start: usize, len: usize) -> (Run<'_>, RunMut<'_>) {
        let [(a, x), (b, y), (c, z)] = self.0.each_mut().map(|part| part.split_at_mut(start));
        (Run([a, b, c]), RunMut([&mut x[..len], &mut y[..len], &mut z[..len]]))
    }

    pub fn chunks_mut(&mut self, len: usize) -> Vec<RunMut<'_>> {
        let [a, b, c] = self.0.each_mut().map(|part| part.chunks_mut(len));
        itertools::izip!(a, b, c).map(|(a, b, c)| RunMut([a, b, c])).collect()
    }
}

impl FromIterator<Estimate> for Lanes {
    fn from_iter<I: IntoIterator<Item = Estimate>>(estimates: I) -> Self {
        let (a, b, c) = estimates.into_iter().map(|each| (each.value, each.slack, each.doubt)).collect();
        Lanes([a, b, c])
    }
}

impl<'a> Run<'a> {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.0[0].len()
    }

    /// Cutting every run of a loop to one length lets the compiler drop the bounds checks.
    #[inline(always)]
    pub fn first(self, len: usize) -> Run<'a> {
        self.part(0, len)
    }

    #[inline(always)]
    pub fn part(self, start: usize, len: usize) -> Run<'a> {
        Run([&self.0[0][start..][..len], &self.0[1][start..][..len], &self.0[2][start..][..len]])
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> Estimate {
        Estimate { value: self.0[0][index], slack: self.0[1][index], doubt: self.0[2][index] }
    }
}

impl RunMut<'_> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0[0].len()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Estimate {
        Estimate { value: self.0[0][index], slack: self.0[1][index], doubt: self.0[2][index] }
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, estimate: Estimate) {
        [self.0[0][index], self.0[1][index], self.0[2][index]] =
            [estimate.value, estimate.slack, estimate.doubt];
    }

    pub fn part(&mut self, start: usize, len: usize) -> RunMut<'_> {
        RunMut(self.0.each_mut().map(|part| &mut part[start..][..len]))
    }

    pub fn copy(&mut self, from: Run) {
        self.0.iter_mut().zip(from.0).for_each(|(to, from)| to.copy_from_slice(from));
    }

    pub fn fill(&mut self, estimate: Estimate) {
        self.0
            .iter_mut()
            .zip([estimate.value, estimate.slack, estimate.doubt])
            .for_each(|(to, part)| to.fill(part));
    }
}

/// Reads every `stride`th element of `array`, from `first` on.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn decode(array: &Array, first: usize, stride: usize, values: &mut [f64]) {
    macro_rules! read {
        ($bytes:literal, $convert:expr) => {{
            let elements = &array.bytes.as_chunks::<$bytes>().0[first..];
            if stride == 1 {
                values.iter_mut().zip(elements).for_each(|(value, &element)| *value = $convert(element));
            } else {
                values.iter_mut().enumerate().for_each(|(i, value)| *value = $convert(elements[i * stride]));
            }
        }};
    }
    match array.format {
        Format::F32 => read!(4, |bytes| f32::from_le_bytes(bytes).into()),
        Format::Bf16 => read!(2, |bytes| f32::from_bits(u32::from(u16::from_le_bytes(bytes)) << 16).into()),
        Format::F16 => read!(2, |bytes| widen_half(u16::from_le_bytes(bytes))),
        _ => values.iter_mut().enumerate().for_each(|(i, value)| *value = array.to_f64(first + i * stride)),
    }
}

/// An f16's value, with no branch.
#[inline(always)]
fn widen_half(bits: u16) -> f64 {
    let magnitude = u32::from(bits & 0x7fff);
    let rebias = if magnitude >= 0x7c00 { 255 - 31 } else { 127 - 15 };
    let normal = f32::from_bits((magnitude << 13) + (rebias << 23));
    let size = if magnitude < 0x400 { magnitude as f32 / (1 << 24) as f32 } else { normal };
    f32::from_bits(size.to_bits() | u32::from(bits & 0x8000) << 16).into()
}

/// Gives the `values` of an input their slack.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn read(rule: Rule, values: &[f64], slacks: &mut [f64], doubts: &mut [f64]) {
    slacks.iter_mut().zip(values).for_each(|(slack, &value)| *slack = rule.input(value).slack);
    doubts.fill(0.0);
}

/// Applies an elementwise operation.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn apply(
    op: &Op,
    rule: Rule,
    operands: [Run; 4],
    values: &mut [f64],
    slacks: &mut [f64],
    doubts: &mut [f64],
) {
    let len = values.len();
    let (slacks, doubts) = (&mut slacks[..len], &mut doubts[..len]);
    let [a, b, c, d] =
        [operands[0].first(len), operands[1].first(len), operands[2].first(len), operands[3].first(len)];
    macro_rules! each {
        ($i:ident => $result:expr) => {
            for $i in 0..len {
                let result: Estimate = $result;
                (values[$i], slacks[$i], doubts[$i]) = (result.value, result.slack, result.doubt);
            }
        };
    }
    // Gives each variant a loop of its own, in which it is a constant.
    macro_rules! by_variant {
        ($which:ident: $kind:ident::{$($variant:ident),*}, $i:ident => $result:expr) => {
            match $which {
                $($kind::$variant => {
                    let $which = $kind::$variant;
                    each!($i => $result)
                })*
            }
        };
    }
    match *op {
        Op::Unary(op) => by_variant!(op: Unary::{Negate, Abs, Square, Sqrt, Rsqrt, Exp, Log, Sigmoid, Tanh},
            i => rule.unary(op, a.get(i), unary_value(op, a.get(i).value))),
        Op::Binary(op) => by_variant!(op: Binary::{Add, Subtract, Multiply, Divide, Max, Min},
            i => rule.binary(op, a.get(i), b.get(i), binary_value(op, a.get(i).value, b.get(i).value))),
        Op::Step(step) => by_variant!(step: Step::{Floor, Ceil, Trunc, Rint, RoundAway, Sign, Binade},
            i => rule.step(step, a.get(i), step_value(step, a.get(i).value))),
        Op::Where(test) => {
            by_variant!(test: Relation::{Less, LessOrEqual, Greater, GreaterOrEqual, Equal, NotEqual},
            i => rule.choice([a.get(i), b.get(i), c.get(i), d.get(i)], holds(test, a.get(i).value, b.get(i).value)))
        }
        Op::Narrow | Op::Saved(_) => each!(i => rule.narrow(a.get(i))),
        _ => each!(i => a.get(i)),
    }
}

/// Partial results side by side, so that each field is one vector.
struct Partials([[f64; WIDTH]; 5]);

impl Partials {
    #[inline(always)]
    fn get(&self, lane: usize) -> Gathered {
        let [value, slack, doubt, size, nans] = &self.0;
        let total = Estimate { value: value[lane], slack: slack[lane], doubt: doubt[lane] };
        Gathered { total, size: size[lane], nans: nans[lane] }
    }

    #[inline(always)]
    fn add(&mut self, reduction: Reduction, lane: usize, term: Gathered) {
        let Gathered { total, size, nans } = self.get(lane).merged(reduction, term);
        let [a, b, c, d, e] = &mut self.0;
        (a[lane], b[lane], c[lane], d[lane], e[lane]) = (total.value, total.slack, total.doubt, size, nans);
    }
}

/// Both passes over the terms that `term` makes of the estimates of two runs.
#[inline(always)]
fn passes(
    reduction: Reduction,
    rule: &Rule,
    [a, b]: [Run; 2],
    term: impl Fn(Estimate, Estimate) -> Gathered,
) -> (Gathered, [f64; 2]) {
    let (len, nothing) = (a.len(), Gathered::<f64>::nothing(reduction));
    let whole = len - len % WIDTH;
    let (mut all, mut shares) = (nothing, [0.0; 2]);
    let mut partials =
        Partials([[nothing.total.value; WIDTH], [0.0; WIDTH], [0.0; WIDTH], [0.0; WIDTH], [0.0; WIDTH]]);
    for start in (0..whole).step_by(WIDTH) {
        let (a, b) = (a.part(start, WIDTH), b.part(start, WIDTH));
        for lane in 0..WIDTH {
            partials.add(reduction, lane, term(a.get(lane), b.get(lane)));
        }
    }
    for lane in 0..whole.min(WIDTH) {
        all = all.merged(reduction, partials.get(lane));
    }
    for index in whole..len {
        all = all.merged(reduction, term(a.get(index), b.get(index)));
    }
    let [mut slacks, mut doubts] = [[0.0; WIDTH]; 2];
    for start in (0..whole).step_by(WIDTH) {
        let (a, b) = (a.part(start, WIDTH), b.part(start, WIDTH));
        for lane in 0..WIDTH {
            let term = term(a.get(lane), b.get(lane)).total;
            [slacks[lane], doubts[lane]] = rule.share(reduction, &all, term, [slacks[lane], doubts[lane]]);
        }
    }
    for lane in 0..whole.min(WIDTH) {
        shares = merged_shares(reduction, [slacks[lane], doubts[lane]], shares);
    }
    for index in whole..len {
        shares = rule.share(reduction, &all, term(a.get(index), b.get(index)).total, shares);
    }
    (all, shares)
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn reduce(reduction: Reduction, rule: &Rule, terms: Run) -> Estimate {
    let (all, shares) = match reduction {
        Reduction::Sum => passes(Reduction::Sum, rule, [terms; 2], |term, _| Gathered::one(term)),
        Reduction::Max => passes(Reduction::Max, rule, [terms; 2], |term, _| Gathered::one(term)),
    };
    rule.total(reduction, &all, shares, terms.len() as f64)
}

/// The sum of the products of two runs, by the rules of the `product` and of the `sum`.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn dot(product: &Rule, sum: &Rule, a: Run, b: Run) -> Estimate {
    let (all, shares) = passes(Reduction::Sum, sum, [a, b], Gathered::product);
    let count = a.len() as f64;
    if all.size.is_finite() && !(all.total.slack + all.total.doubt).is_nan() {
        return sum.total(Reduction::Sum, &all.rounded(product, count), shares, count);
    }
    let mut terms = Lanes::new(a.len());
    let [values, slacks, doubts] = &mut terms.0;
    apply(&Op::Binary(Binary::Multiply), *product, [a, b, a, a], values, slacks, doubts);
    reduce(Reduction::Sum, sum, terms.run(0..a.len()))
}

/// Replaces each term by the sum up to it, from the first or from the last.
pub fn scan(rule: &Rule, terms: &mut RunMut, is_reversed: bool) {
    let len = terms.len();
    let last_cap =
        rule.most_lost(terms.0[0].iter().filter(|term| term.is_finite()).map(|term| term.abs()).sum::<f64>());
    // A term loses the lesser of its size and a cap that only grows. Those that the cap will pass wait in order.
    let mut waiting = BinaryHeap::new();
    let (mut all, mut small_sizes, mut large_count) = (Gathered::nothing(Reduction::Sum), 0.0, 0.0);
    for step in 0..len {
        let index = if is_reversed { len - 1 - step } else { step };
        let term = Gathered::one(terms.get(index));
        all = all.merged(Reduction::Sum, term);
        let cap = rule.most_lost(all.size);
        if term.size <= cap {
            small_sizes += term.size;
        } else {
            large_count += 1.0;
            waiting.extend((term.size <= last_cap).then_some(Reverse(term.size.to_bits())));
        }
        while let Some(size) = waiting.peek().map(|least| f64::from_bits(least.0)).filter(|&size| size <= cap)
        {
            waiting.pop();
            (small_sizes, large_count) = (small_sizes + size, large_count - 1.0);
        }
        terms.set(
            index,
            rule.total(Reduction::Sum, &all, [small_sizes + large_count * cap, 0.0], step as f64 + 1.0),
        );
    }
}
