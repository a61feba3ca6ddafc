// Judges the results that did not pass their segment's quick test. It mirrors `look_closer` in the host's tile.rs.
// It is a kernel of its own because its calls and its stack would make the quick test spill its registers.
#pragma once

#include "tables.cuh"

INLINE u32 score_of(double ulp) {
    if (ulp < LINEAR_ULP) return __double2loint(ulp + SHIFTER);
    return LINEAR + (u32)min((to_bits(ulp) - to_bits(LINEAR_ULP)) >> 30, (u64)(LINEAR - 1));
}

// Adds the warp's inputs to the counts that they name; PENDING names none. The whole warp calls it.
OUTLINED void add_to_counts(Count* counts, u32 named, u64 worst, u32 rank) {
    for (u32 next; (next = __reduce_min_sync(EVERY_LANE, named)) != PENDING; named = named == next ? PENDING : named) {
        bool is_mine = named == next;
        u32 count = __popc(__ballot_sync(EVERY_LANE, is_mine));
        u64 most = warp_max(is_mine ? worst : 0);
        u32 inverted_first = __reduce_max_sync(EVERY_LANE, is_mine ? ~rank : 0);
        u32 last = __reduce_max_sync(EVERY_LANE, is_mine ? rank : 0);
        if (lane() == 0) {
            // What is read may be stale, but only too low.
            Count& total = counts[next];
            atomicAdd(&total.count, count);
            if (most > total.worst) atomicMax(&total.worst, most);
            if (inverted_first > total.inverted_first) atomicMax(&total.inverted_first, inverted_first);
            if (last > total.last) atomicMax(&total.last, last);
        }
    }
}

INLINE Opinion look_closer(const Sweep& sweep, const Segment& segment, u32 index, u32 got) {
    const Judge& judge = sweep.judge;
    if (got == sweep.poison) return {0, NONE, DOUBT};
    Case input = {{sweep.argument(index, 0), sweep.argument(index, 1), sweep.argument(index, 2)}};
    Enclosure truth = judge.enclose(input, segment.piece);
    Enclosure size = sizes(truth.low, truth.high);
    bool is_normal = size.low >= power_of_two(judge.format.min_exponent) &&
                     size.high <= judge.format.to_f32(judge.format.max_finite);
    if (is_normal && judge.format.is_finite(got)) {
        Enclosure absolute, ulp;
        judge.distances(judge.format.to_f32(got), truth, absolute, ulp);
        bool passes = (ulp.high <= segment.allowance.ulp && absolute.high <= segment.allowance.absolute) ||
                      absolute.high <= segment.allowance.or_abs;
        if (passes && is_precise(ulp)) return {ulp.middle(), NONE, NONE};
    }
    return judge.opinion(input, got, truth);
}

// Judges the results in `queue`. The grid may be of any size.
extern "C" __global__ void __launch_bounds__(BLOCK, 3) settle(const __grid_constant__ Sweep sweep, Queue queue) {
    u32 length = *queue.length, above[EDGES] = {};
    if (blockIdx.x * BLOCK >= length) return;
    u64 steps = 0, digest = 0;
    for (u32 place = blockIdx.x * BLOCK + threadIdx.x; place - lane() < length; place += gridDim.x * BLOCK) {
        Doubt result = queue.results[min(place, length - 1)];
        u32 rank = sweep.rank(result.index, 0), first_count = sweep.first_count(result.index);
        Count& cell = sweep.counts[first_count];
        Opinion opinion = {0, NONE, NONE};
        u64 own = 0;
        if (place < length && (rank < sweep.first_rank || rank > sweep.last_rank)) {
            digest -= digest_of(result.index, result.got);
        } else if (place < length) {
            opinion = look_closer(sweep, sweep.segment(result.index), result.index, result.got);
            if (opinion.verdict == DOUBT) opinion = {0, NONE, DOUBT};
            u32 score = score_of(opinion.ulp);
            own = record(score, result.index);
            steps += to_bits(fmin(opinion.ulp, SUM_CAP_ULP) + SHIFTER) - to_bits(SHIFTER);
#pragma unroll
            for (u32 edge = 0; edge < EDGES; edge++) above[edge] += score > sweep.edges[edge];
            bool is_measured = opinion.class_error == NONE && opinion.verdict != DOUBT;
            if (is_measured && own > __ldcg(&cell.worst)) atomicMax(&cell.worst, own);
        }
        bool is_doubt = opinion.verdict == DOUBT;
        if (is_doubt && __ldcg(&cell.count) <= MAX_DOUBTS) {
            u32 spot = atomicAdd(sweep.doubts.length, 1);
            if (spot < sweep.doubt_capacity) sweep.doubts.results[spot] = result;
        }
        if (!__any_sync(EVERY_LANE, opinion.class_error != NONE || opinion.verdict != NONE)) continue;
        u32 by_class = opinion.class_error == NONE ? PENDING : first_count + 1 + opinion.class_error;
        u32 by_verdict = opinion.verdict == NONE ? PENDING : first_count + (is_doubt ? 0 : 1 + opinion.verdict);
        add_to_counts(sweep.counts, by_class, own, rank);
        add_to_counts(sweep.counts, by_verdict, is_doubt ? 0 : own, rank);
    }
    Totals& totals = sweep.own_totals();
    add_for_warp(totals.digest, warp_sum(digest));
    add_for_warp(totals.steps[0], warp_sum(steps & 0xffffffff));
    add_for_warp(totals.steps[1], warp_sum(steps >> 32));
#pragma unroll
    for (u32 edge = 0; edge < EDGES; edge++) add_for_warp(totals.above[edge], __reduce_add_sync(EVERY_LANE, above[edge]));
}
