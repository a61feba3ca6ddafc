//! Screens one tile of results on the CPU, in loops that vectorize. `advance.cuh` and `settle.cuh` in
//! `kernels/sweep` mirror it.

use half::f16;

use super::box_terms::{Allowance, Excess};
use super::counts::{CellCounts, Doubt, Totals};
use super::opinion::Opinion;
use super::plan::{Method, Plan, QUICK_ULP, Segment};
use super::ruler::{Ruler, is_precise, sizes};
use super::score::{self, PENDING, SHIFTER, record};
use super::space::TILE;
use crate::format::{Format, Interval, MAX_ARITY};
use crate::judge::Enclosure;

const LEN: usize = TILE as usize;

/// The inputs whose polynomials advance together, enough to hide the latency of each multiply-add.
const LANES: usize = 64;

/// The inputs that go through a program together: their intermediate values stay in the first-level cache.
const PROGRAM_BATCH: usize = 128;

pub struct Scratch {
    bits: [u32; LEN],
    values: [f32; LEN],
    scores: [u32; LEN],
    /// Each input's truth, where a program gives them.
    truths: [Enclosure; LEN],
    columns: [Vec<f64>; MAX_ARITY],
    steps: Vec<Enclosure>,
}

impl Default for Scratch {
    fn default() -> Self {
        let (bits, values, scores, truths) = ([0; LEN], [0.0; LEN], [0; LEN], [Enclosure::UNKNOWN; LEN]);
        Scratch { bits, values, scores, truths, columns: Default::default(), steps: Vec::new() }
    }
}

/// Screens the results of the tile that starts at index `first`. Those that were `skipped` are poison.
#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi2",
    "x86_64+avx2+fma+bmi2+f16c"
))]
pub fn screen(
    plan: &Plan,
    first: u32,
    results: &[u8],
    skipped: &dyn Fn(u32) -> bool,
    scratch: &mut Scratch,
    totals: &mut Totals,
    cell: &mut CellCounts,
) {
    let segment = plan.segment_at(first);
    unpack_bits(plan.output, results, &mut scratch.bits);
    let (mut next, mut digest, mut differences) = (first, totals.digest, 0);
    for &got in &scratch.bits {
        digest = digest.wrapping_add(score::digest(next, got));
        differences |= got ^ scratch.bits[0];
        next = next.wrapping_add(1);
    }
    totals.digest = digest;
    // Over most of the number line a function is NaN, infinite or constant, and one result stands for all.
    if let Some(score) = constant_score(plan, segment, scratch.bits[0]).filter(|_| differences == 0) {
        totals.add_steps(u128::from(score) * u128::from(TILE));
        cell.worst = cell.worst.max(record(score, first));
        for (above, edge) in totals.above.iter_mut().zip(score::histogram_edges()) {
            *above += if score > edge { u64::from(TILE) } else { 0 };
        }
        return;
    }

    unpack_values(plan.output, scratch);
    match segment.method {
        Method::Polynomial => score_polynomial(plan, segment, first, scratch),
        Method::Class => {
            let poison = plan.poison();
            for (score, &got) in scratch.scores.iter_mut().zip(&scratch.bits) {
                *score = if segment.fits(got) && got != poison { 0 } else { PENDING };
            }
        }
        Method::Enclosures if is_programmed(plan, segment) => score_program(plan, segment, first, scratch),
        Method::Enclosures => scratch.scores.fill(PENDING),
    }
    // Poison that is no NaN could pass for a result.
    if !plan.output.has_nan() {
        let poison = plan.poison();
        for (score, &got) in scratch.scores.iter_mut().zip(&scratch.bits) {
            *score = if got == poison { PENDING } else { *score };
        }
    }
    let mut worst = scratch.scores.iter().copied().fold(0, u32::max);
    if worst == PENDING {
        worst = look_closer(plan, first, skipped, scratch, totals, cell);
    } else {
        totals
            .add_steps(scratch.scores.iter().fold(0u64, |sum, &score| sum.wrapping_add(score.into())).into());
        if record(worst, first) > cell.worst {
            let offset = scratch.scores.iter().position(|&score| score == worst).unwrap_or(0);
            cell.worst = cell.worst.max(record(worst, first + offset as u32));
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

/// The score of `got`, if the truth is the same throughout the segment and `got` passes its quick test.
#[inline(always)]
fn constant_score(plan: &Plan, segment: &Segment, got: u32) -> Option<u32> {
    let score = match segment.method {
        Method::Class => 0,
        Method::Polynomial if segment.terms < 2 => {
            quick_score(segment, plan.output.to_f64(got.into()), segment.constant)
        }
        _ => return None,
    };
    (score <= segment.allowed && segment.fits(got) && got != plan.poison()).then_some(score)
}

/// The score of an error up to [`QUICK_ULP`], and a higher one for any other.
#[inline(always)]
fn quick_score(segment: &Segment, got: f64, truth: f64) -> u32 {
    let shifted = (got - truth).abs().mul_add(segment.per_ulp, SHIFTER);
    let ceiling = SHIFTER + QUICK_ULP + 1.0;
    (if shifted < ceiling { shifted } else { ceiling }).to_bits() as u32
}

#[inline(always)]
fn unpack_bits(format: Format, results: &[u8], bits: &mut [u32; LEN]) {
    match format.stored_bits() {
        32 => bits.copy_from_slice(bytemuck::cast_slice(results)),
        16 => bits
            .iter_mut()
            .zip(bytemuck::cast_slice::<_, u16>(results))
            .for_each(|(bits, &got)| *bits = got.into()),
        8 => bits.iter_mut().zip(results).for_each(|(bits, &got)| *bits = got.into()),
        _ => bits.iter_mut().enumerate().for_each(|(index, bits)| *bits = format.load(results, index) as u32),
    }
}

#[inline(always)]
fn unpack_values(format: Format, scratch: &mut Scratch) {
    let pairs = scratch.values.iter_mut().zip(&scratch.bits);
    match format {
        Format::F32 => pairs.for_each(|(value, &bits)| *value = f32::from_bits(bits)),
        Format::Bf16 => pairs.for_each(|(value, &bits)| *value = f32::from_bits(bits << 16)),
        Format::F16 => pairs.for_each(|(value, &bits)| *value = f16::from_bits(bits as u16).to_f32_const()),
        Format::I32 => pairs.for_each(|(value, &bits)| *value = bits as i32 as f32),
        _ => pairs.for_each(|(value, &bits)| *value = format.to_f64(bits.into()) as f32),
    }
}

#[inline(always)]
fn score_polynomial(plan: &Plan, segment: &Segment, first: u32, scratch: &mut Scratch) {
    let coefficients =
        &plan.judge.screen.curve[segment.piece as usize].coefficients[..segment.terms as usize];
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
            scores[lane] = quick_score(segment, values[lane].into(), truths[lane]);
        }
    }
    for (score, got) in scratch.scores.iter_mut().zip(&scratch.bits) {
        let passes = (*score <= segment.allowed) & segment.fits(*got);
        *score = if passes { *score } else { PENDING };
    }
}

/// Whether the screen's program gives the truth throughout a segment, all of which is then swept.
fn is_programmed(plan: &Plan, segment: &Segment) -> bool {
    plan.judge.screen.curve.get(segment.piece as usize).is_some_and(|piece| piece.range.is_unknown())
}

#[inline(always)]
fn score_program(plan: &Plan, segment: &Segment, first: u32, scratch: &mut Scratch) {
    let (space, test) = (&plan.space, PlainTest::new(plan, segment));
    for start in (0..LEN).step_by(PROGRAM_BATCH) {
        let first = first + start as u32;
        for (argument, (column, &format)) in scratch.columns.iter_mut().zip(&space.formats).enumerate() {
            let bits = |offset: u32| format.unrank(space.rank(first + offset, argument));
            column.clear();
            match format {
                // A batch lies in one binade, where the values are evenly spaced.
                Format::F32
                    if format.is_finite(bits(0)) && format.is_finite(bits(PROGRAM_BATCH as u32 - 1)) =>
                {
                    let (origin, step) =
                        (format.to_f64(bits(0)), format.to_f64(bits(1)) - format.to_f64(bits(0)));
                    column.extend(
                        (0..PROGRAM_BATCH as i32)
                            .map(|offset| (origin + f64::from(offset) * step).copysign(origin)),
                    );
                }
                _ => column.extend((0..PROGRAM_BATCH as u32).map(|offset| format.to_f64(bits(offset)))),
            }
        }
        let truths = plan.judge.screen.library.run_many(
            plan.judge.screen.program,
            &scratch.columns,
            &mut scratch.steps,
        );
        scratch.truths[start..][..PROGRAM_BATCH].copy_from_slice(truths);
        for ((score, &value), &truth) in
            scratch.scores[start..].iter_mut().zip(&scratch.values[start..]).zip(truths)
        {
            let (_, passes, ulp) = test.apply(value.into(), truth);
            let ulp = ulp.middle();
            let shifted =
                if passes & (ulp < QUICK_ULP) { ulp + SHIFTER } else { f64::from_bits(PENDING.into()) };
            *score = shifted.to_bits() as u32;
        }
    }
}

/// Settles the pending scores, which become zero where there is no error to measure, and does the sums that
/// depend on which those are. Returns the highest score.
#[inline(always)]
fn look_closer(
    plan: &Plan,
    first: u32,
    skipped: &dyn Fn(u32) -> bool,
    scratch: &mut Scratch,
    totals: &mut Totals,
    cell: &mut CellCounts,
) -> u32 {
    let (space, judge, poison) = (&plan.space, &plan.judge, plan.poison());
    let segment = plan.segment_at(first);
    let (test, has_truths) = (PlainTest::new(plan, segment), is_programmed(plan, segment));
    let excess =
        plan.terms(Interval { first: first.into(), last: u64::from(first) + LEN as u64 - 1 }).excess();
    let (mut steps, mut worst) = (0u128, 0);
    for (offset, score) in scratch.scores.iter_mut().enumerate() {
        let (index, got) = (first + offset as u32, scratch.bits[offset]);
        if *score != PENDING {
            steps += u128::from(*score);
            worst = worst.max(record(*score, index));
            continue;
        }
        *score = 0;
        if !space.holds(index) || got == poison && skipped(index) {
            cell.skipped += u64::from(space.holds(index));
            totals.digest = totals.digest.wrapping_sub(score::digest(index, got));
            continue;
        }
        if got == poison {
            cell.doubt(Doubt { index, got });
            continue;
        }
        let truth =
            if has_truths { scratch.truths[offset] } else { plan.judge.screen.enclose(&space.case(index)) };
        let value = f64::from(scratch.values[offset]);
        let (is_plain, passes, error) = test.apply(value, truth);
        let mut ulp = error.middle();
        // A poor kernel can fail on half of its inputs, which is too many for the whole judge.
        let may_be_flush = truth.low.abs() < 4.0 * test.ruler.least_normal;
        let applies = |excess: &Excess| {
            error.low > excess.above
                && error.high <= excess.up_to
                && sizes(truth.low - value, truth.high - value).high <= excess.up_to_absolute
        };
        if let Some(Excess { verdict, .. }) =
            excess.filter(|excess| is_plain && !may_be_flush && applies(excess))
        {
            let opinion = Opinion { ulp, class_error: None, verdict };
            cell.tally(&opinion, index, space.rank(index, 0) as u32);
        } else if !passes {
            let Some(opinion) = judge.opinion(&space.case(index), got.into(), truth) else {
                cell.doubt(Doubt { index, got });
                continue;
            };
            cell.tally(&opinion, index, space.rank(index, 0) as u32);
            if opinion.class_error.is_some() {
                continue;
            }
            ulp = opinion.ulp;
        }
        *score = score::score(ulp);
        steps += u128::from(score::steps(ulp));
        worst = worst.max(record(*score, index));
    }
    totals.add_steps(steps);
    cell.worst = cell.worst.max(worst);
    score::unpack(worst).0
}

/// Passes a finite result that is within a segment's allowance, where the truth is a normal number.
struct PlainTest {
    ruler: Ruler,
    least: f64,
    allowance: Allowance,
}

impl PlainTest {
    fn new(plan: &Plan, segment: &Segment) -> Self {
        let format = plan.output;
        PlainTest {
            ruler: Ruler::of(format),
            least: if format.is_float() { Ruler::of(format).least_normal } else { 0.0 },
            allowance: segment.allowance,
        }
    }

    /// Whether the result is plain enough for this test, whether it passes, and its error in ULP.
    #[inline(always)]
    fn apply(&self, got: f64, truth: Enclosure) -> (bool, bool, Enclosure) {
        let (size, allowance) = (sizes(truth.low, truth.high), self.allowance);
        let is_plain =
            (size.low >= self.least) & self.ruler.spans(truth) & self.ruler.spans(Enclosure::point(got));
        let (absolute, ulp) = self.ruler.distances(got, truth);
        let is_within = (ulp.high <= allowance.ulp) & (absolute.high <= allowance.absolute);
        let is_plain = is_plain & is_precise(ulp);
        (is_plain, is_plain & (is_within | (absolute.high <= allowance.or_abs)), ulp)
    }
}
