//! Screens one tile of results on the CPU, in loops that vectorize. `kernels/sweep/sweep.cu` mirrors it.

use half::f16;

use super::harvest::{CellHarvest, Doubt, Totals};
use super::judge::{distances, is_precise};
use super::plan::{Allowance, Method, Plan, QUICK_ULP, Segment};
use super::score::{self, SHIFTER, record};
use super::space::TILE;
use crate::format::Format;
use crate::screen::{Arguments, Enclosure, power_of_two};

const LEN: usize = TILE as usize;

/// The inputs whose polynomials advance together, enough to hide the latency of each multiply-add.
const LANES: usize = 32;

/// The inputs that go through a program together: their intermediate values stay in the first-level cache.
const PROGRAM_BATCH: usize = 128;

/// The score of a result that needs a closer look.
const PENDING: u32 = u32::MAX;

pub struct Scratch {
    bits: [u32; LEN],
    values: [f32; LEN],
    scores: [u32; LEN],
    pending: Vec<u16>,
    arguments: Vec<Arguments>,
    enclosures: Vec<Enclosure>,
}

impl Default for Scratch {
    fn default() -> Self {
        let (bits, values, scores) = ([0; LEN], [0.0; LEN], [0; LEN]);
        Scratch { bits, values, scores, pending: Vec::new(), arguments: Vec::new(), enclosures: Vec::new() }
    }
}

/// Screens the results of the tile that starts at index `first`.
#[multiversion::multiversion(targets("x86_64+avx2+fma+bmi2+f16c"))]
pub fn screen(
    plan: &Plan,
    first: u32,
    results: &[u8],
    scratch: &mut Scratch,
    totals: &mut Totals,
    cell: &mut CellHarvest,
) {
    let segment = plan.segment_at(first);
    unpack(plan.output, results, scratch);
    let index = |offset: usize| first.wrapping_add(offset as u32);
    let digests = scratch.bits.iter().enumerate().map(|(offset, &got)| score::digest(index(offset), got));
    totals.digest = digests.fold(totals.digest, u64::wrapping_add);

    match segment.method {
        Method::Polynomial => score_polynomial(plan, segment, first, scratch),
        Method::Class => {
            let poison = plan.poison();
            for (score, &got) in scratch.scores.iter_mut().zip(&scratch.bits) {
                let fits = (got & segment.mask).wrapping_sub(segment.least) <= segment.span && got != poison;
                *score = if fits { 0 } else { PENDING };
            }
        }
        Method::Enclosures => scratch.scores.fill(PENDING),
    }
    let mut worst = scratch.scores.iter().copied().fold(0, u32::max);
    if worst == PENDING {
        worst = match look_closer(plan, segment, first, scratch, totals, cell) {
            true => scratch.scores.iter().copied().fold(0, u32::max),
            false => return,
        };
    } else {
        totals.add_steps(scratch.scores.iter().fold(0, |sum, &score| sum.wrapping_add(u64::from(score))));
        if record(worst, first) > cell.worst {
            let offset = scratch.scores.iter().position(|&score| score == worst).unwrap_or(0);
            cell.worst = cell.worst.max(record(worst, index(offset)));
        }
    }
    for (above, edge) in
        totals.above.iter_mut().zip(score::histogram_edges()).take_while(|(_, edge)| *edge < worst)
    {
        *above += u64::from(
            scratch.scores.iter().fold(0u32, |count, &score| count.wrapping_add((score > edge).into())),
        );
    }
}

#[inline(always)]
fn unpack(format: Format, results: &[u8], scratch: &mut Scratch) {
    match format.bytes() {
        4 => scratch.bits.copy_from_slice(bytemuck::cast_slice(results)),
        2 => scratch
            .bits
            .iter_mut()
            .zip(bytemuck::cast_slice::<_, u16>(results))
            .for_each(|(bits, &got)| *bits = got.into()),
        _ => scratch.bits.iter_mut().zip(results).for_each(|(bits, &got)| *bits = got.into()),
    }
    let pairs = scratch.values.iter_mut().zip(&scratch.bits);
    match format {
        Format::F32 => pairs.for_each(|(value, &bits)| *value = f32::from_bits(bits)),
        Format::Bf16 => pairs.for_each(|(value, &bits)| *value = f32::from_bits(bits << 16)),
        Format::F16 => pairs.for_each(|(value, &bits)| *value = f16::from_bits(bits as u16).to_f32_const()),
        _ => pairs.for_each(|(value, &bits)| *value = format.to_f64(bits.into()) as f32),
    }
}

#[inline(always)]
fn score_polynomial(plan: &Plan, segment: &Segment, first: u32, scratch: &mut Scratch) {
    let coefficients = &plan.screen.curve[segment.piece as usize].coefficients[..segment.terms as usize];
    let (&top, rest) = coefficients.split_last().unwrap_or((&segment.constant, &[]));
    let offsets: [f64; LANES] = std::array::from_fn(|lane| lane as f64 * segment.slope);
    let mut start = f64::from(first - segment.first).mul_add(segment.slope, segment.origin);
    for (scores, values) in
        scratch.scores.as_chunks_mut::<LANES>().0.iter_mut().zip(scratch.values.as_chunks::<LANES>().0)
    {
        let mut truths = [top; LANES];
        for &coefficient in rest.iter().rev() {
            for lane in 0..LANES {
                truths[lane] = truths[lane].mul_add(start + offsets[lane], coefficient);
            }
        }
        start += LANES as f64 * segment.slope;
        for lane in 0..LANES {
            let shifted = (f64::from(values[lane]) - truths[lane]).abs().mul_add(segment.per_ulp, SHIFTER);
            let ceiling = SHIFTER + QUICK_ULP + 1.0;
            scores[lane] = (if shifted < ceiling { shifted } else { ceiling }).to_bits() as u32;
        }
    }
    for (score, value) in scratch.scores.iter_mut().zip(&scratch.values) {
        let passes = (*score <= segment.allowed) & (value.to_bits() & segment.mask == segment.least);
        *score = if passes { *score } else { PENDING };
    }
}

/// Settles the pending scores, which become zero where there is no error to measure, and does the sums that
/// depend on which those are. Returns whether any score is above zero.
#[inline(always)]
fn look_closer(
    plan: &Plan,
    segment: &Segment,
    first: u32,
    scratch: &mut Scratch,
    totals: &mut Totals,
    cell: &mut CellHarvest,
) -> bool {
    let Scratch { bits, values, scores, pending, arguments, enclosures } = scratch;
    let (space, screen, judge, poison) = (&plan.space, &plan.screen, plan.judge(), plan.poison());
    let (mut steps, mut worst) = (0, 0);
    pending.clear();
    for (offset, score) in scores.iter_mut().enumerate() {
        let index = first + offset as u32;
        if *score != PENDING {
            steps += u64::from(*score);
            worst = worst.max(record(*score, index));
        } else if space.holds(index) {
            pending.push(offset as u16);
        } else {
            *score = 0;
            totals.digest = totals.digest.wrapping_sub(score::digest(index, bits[offset]));
        }
    }
    totals.add_steps(steps);
    let is_programmed =
        screen.curve.get(segment.piece as usize).is_some_and(|piece| piece.range.is_unknown());
    let normal = Enclosure {
        low: power_of_two(plan.output.min_exponent()),
        high: plan.output.to_f64(plan.output.max_finite()),
    };
    for offsets in pending.chunks(PROGRAM_BATCH) {
        let case = |offset: u16| space.case(first + u32::from(offset));
        let truths = if is_programmed {
            arguments.clear();
            if space.formats == [Format::F32] {
                let value =
                    |offset| f32::from_bits(Format::F32.unrank((first + u32::from(offset)).into()) as u32);
                arguments.extend(offsets.iter().map(|&offset| [Enclosure::point(value(offset).into()); _]));
            } else {
                arguments.extend(offsets.iter().map(|&offset| screen.arguments(&case(offset))));
            }
            screen.library.run_many(screen.program, arguments, enclosures)
        } else {
            enclosures.clear();
            for &offset in offsets {
                enclosures.push(screen.enclose(&case(offset)));
            }
            &enclosures[..]
        };
        let mut steps = 0;
        for (&offset, &truth) in offsets.iter().zip(truths) {
            let (index, got) = (first + u32::from(offset), bits[offset as usize]);
            let plain = plainly_passing(
                plan.output,
                &segment.allowance,
                normal,
                values[offset as usize].into(),
                truth,
            );
            let ulp = plain.or_else(|| {
                match judge.opinion(&case(offset), got.into(), truth).filter(|_| got != poison) {
                    Some(opinion) => {
                        cell.tally(&opinion, index, space.rank(index, 0) as u32);
                        opinion.class_error.is_none().then_some(opinion.ulp)
                    }
                    None => {
                        cell.doubt(Doubt { index, got });
                        None
                    }
                }
            });
            let score = ulp.map_or(0, score::score);
            scores[offset as usize] = score;
            if let Some(ulp) = ulp {
                steps += score::steps(ulp);
                worst = worst.max(record(score, index));
            }
        }
        totals.add_steps(steps);
    }
    cell.worst = cell.worst.max(worst);
    score::unpack(worst).0 > 0
}

/// The error of a result that is within the allowance, where the truth is a normal number.
#[inline(always)]
fn plainly_passing(
    format: Format,
    allowance: &Allowance,
    normal: Enclosure,
    got: f64,
    truth: Enclosure,
) -> Option<f64> {
    let is_normal = |end: f64| (end.abs() >= normal.low) & (end.abs() <= normal.high);
    if !(is_normal(truth.low) & is_normal(truth.high) & truth.has_one_sign() & got.is_finite()) {
        return None;
    }
    let (absolute, ulp) = distances(format, got, truth);
    let passes = (ulp.high <= allowance.ulp) & (absolute.high <= allowance.absolute)
        | (absolute.high <= allowance.or_abs);
    (passes & is_precise(ulp)).then(|| ulp.middle())
}
