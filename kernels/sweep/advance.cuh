// Puts a chunk of results to their segment's quick test, queues the few that need a closer look, and writes the
// next chunk's inputs in their place, so that little leaves the L2 cache. It mirrors the host's tile.rs.
#pragma once

#include "tables.cuh"

// A warp takes a slab at a time. In it a thread has ROUNDS vectors of VECTOR consecutive elements.
constexpr u32 VECTOR = 4, ROUNDS = 4, PER_THREAD = VECTOR * ROUNDS, SLAB = PER_THREAD * WARP;
static_assert(PER_THREAD * BLOCK == TILE, "the warps of a block have a slab each in a tile");

typedef u32 Elements[PER_THREAD];

// How far a thread's element is from its first.
INLINE u32 stride(u32 element) { return element / VECTOR * VECTOR * WARP + element % VECTOR; }

template <bool IS_F32> INLINE void load_slab(const u8* results, u32 bytes, Elements& got) {
#pragma unroll
    for (u32 element = 0; element < PER_THREAD; element++) {
        if (!IS_F32) got[element] = load(results, bytes, stride(element));
        if (IS_F32 && element % VECTOR == 0) *(uint4*)&got[element] = __ldcg((const uint4*)(results + 4 * stride(element)));
    }
}

// One warp's work on slabs of one tile. Its sums reach memory once, at the end.
template <bool IS_F32> struct Screener {
    const Sweep& sweep;
    const Segment& segment;
    Queue queue;
    u64 worst;
    u64 digest = 0, steps = 0;
    // Lane `edge` counts the warp's errors above that edge.
    u32 above = 0;
    bool has_new_worst = false;

    // The error in steps, or PENDING where it is too large for that.
    INLINE u32 score(u32 got, double truth) const {
        float value = IS_F32 ? __uint_as_float(got) : sweep.judge.format.to_f32(got);
        double shifted = fma(fabs(value - truth), segment.per_ulp, SHIFTER);
        return __double2hiint(shifted) == __double2hiint(SHIFTER) ? __double2loint(shifted) : PENDING;
    }

    INLINE bool fits(u32 got) const { return (got & segment.mask) - segment.least <= segment.span && got != sweep.poison; }

    INLINE void score_polynomial(u32 first, const Elements& got, Elements& scores) const {
        if (segment.terms < 2) {
#pragma unroll
            for (u32 element = 0; element < PER_THREAD; element++) scores[element] = score(got[element], segment.constant);
            return;
        }
        const double* coefficients = sweep.judge.curve[segment.piece].coefficients;
        double top = __ldg(coefficients + segment.terms - 1), next = __ldg(coefficients + segment.terms - 2);
        double start = fma((double)(first - segment.first), segment.slope, segment.origin);
        // Half of the elements at a time keeps the registers few.
        constexpr u32 HALF = PER_THREAD / 2;
#pragma unroll
        for (u32 base = 0; base < PER_THREAD; base += HALF) {
            double truths[HALF], variables[HALF];
#pragma unroll
            for (u32 i = 0; i < HALF; i++) {
                variables[i] = fma((double)stride(base + i), segment.slope, start);
                truths[i] = fma(top, variables[i], next);
            }
#pragma unroll 2
            for (int power = segment.terms - 3; power >= 0; power--) {
                double coefficient = __ldg(coefficients + power);
#pragma unroll
                for (u32 i = 0; i < HALF; i++) truths[i] = fma(truths[i], variables[i], coefficient);
            }
#pragma unroll
            for (u32 i = 0; i < HALF; i++) scores[base + i] = score(got[base + i], truths[i]);
        }
    }

    // Queues the results whose bits are set in `pending`.
    INLINE void enqueue(u32 pending, u32 first, const Elements& got) const {
        u32 count = __reduce_add_sync(EVERY_LANE, __popc(pending));
        u32 place = __shfl_sync(EVERY_LANE, lane() == 0 ? atomicAdd(queue.length, count) : 0, 0);
#pragma unroll
        for (u32 element = 0; element < PER_THREAD; element++) {
            u32 lanes = __ballot_sync(EVERY_LANE, pending >> element & 1), before = __popc(lanes & ((1u << lane()) - 1));
            if (pending >> element & 1) queue.results[place + before] = {first + stride(element), got[element]};
            place += __popc(lanes);
        }
    }

    INLINE void offer_worst(u64 own) {
        own = warp_max(own);
        has_new_worst |= own > worst;
        worst = max(worst, own);
    }

    // `count_above` gives how many of the thread's scores are above an edge.
    template <typename Counter> INLINE void add_to_histogram(u32 highest, Counter count_above) {
        highest = __reduce_max_sync(EVERY_LANE, highest);
#pragma unroll 1
        for (u32 edge = 0; edge < EDGES && sweep.edges[edge] < highest; edge++) {
            u32 count = __reduce_add_sync(EVERY_LANE, count_above(sweep.edges[edge]));
            if (lane() == edge) above += count;
        }
    }

    // Over most of the number line a function is NaN, infinite or constant, and one result stands for all.
    INLINE bool passes_as_constant(u32 first, const Elements& got) {
        if (segment.method == Method::Enclosures || segment.terms >= 2) return false;
        u32 differences = 0, own = segment.method == Method::Class ? 0 : score(got[0], segment.constant);
#pragma unroll
        for (u32 bits : got) differences |= bits ^ got[0];
        if (!__all_sync(EVERY_LANE, differences == 0 && fits(got[0]) && own <= segment.allowed)) return false;
        offer_worst(record(own, first));
        steps += own * PER_THREAD;
        add_to_histogram(own, [&](u32 edge) { return own > edge ? PER_THREAD : 0; });
        return true;
    }

    // Screens the thread's results, of which the first is that of index `first`. The whole warp calls it.
    INLINE void screen(u32 first, const Elements& got) {
#pragma unroll
        for (u32 element = 0; element < PER_THREAD; element++) digest += digest_of(first + stride(element), got[element]);
        if (passes_as_constant(first, got)) return;

        Elements scores = {};
        u32 outlier = 0, highest = 0, pending = 0;
        bool is_odd = segment.method != Method::Polynomial;
        if (!is_odd) {
            score_polynomial(first, got, scores);
#pragma unroll
            for (u32 element = 0; element < PER_THREAD; element++) {
                outlier |= got[element] ^ segment.least;
                highest = max(highest, scores[element]);
            }
            is_odd = (outlier & segment.mask) != 0 || highest > segment.allowed;
        }
        if (__any_sync(EVERY_LANE, is_odd)) {
            highest = 0;
#pragma unroll
            for (u32 element = 0; element < PER_THREAD; element++) {
                bool passes = segment.method != Method::Enclosures && fits(got[element]) && scores[element] <= segment.allowed;
                pending |= !passes << element;
                if (!passes) scores[element] = 0;
                highest = max(highest, scores[element]);
            }
            if (__any_sync(EVERY_LANE, pending != 0)) enqueue(pending, first, got);
        }

        if (__any_sync(EVERY_LANE, record(highest, first) > worst)) {
            u32 place = PENDING;
#pragma unroll
            for (int element = PER_THREAD - 1; element >= 0; element--) {
                if (scores[element] == highest && !(pending >> element & 1)) place = stride(element);
            }
            offer_worst(place == PENDING ? 0 : record(highest, first + place));
        }
        u32 sum = 0;
#pragma unroll
        for (u32 score : scores) sum += score;
        steps += sum;
        add_to_histogram(highest, [&](u32 edge) {
            u32 count = 0;
#pragma unroll
            for (u32 score : scores) count += (edge - score) >> 31;
            return count;
        });
    }

    INLINE void finish(Count& cell) const {
        Totals& totals = sweep.own_totals();
        add_for_warp(totals.digest, warp_sum(digest));
        if (__any_sync(EVERY_LANE, steps != 0)) add_for_warp(totals.steps[0], warp_sum(steps));
        if (above != 0) atomicAdd(&totals.above[lane()], above);
        if (lane() == 0 && has_new_worst) atomicMax(&cell.worst, worst);
    }
};

// Writes the thread's inputs from index `first` on at `place`, and poisons their outputs.
template <bool IS_F32> INLINE void prepare(const Sweep& sweep, u8* buffers, u32 place, u32 first) {
    u8* output = buffers + sweep.output_offset;
    u32 poison = sweep.poison;
    if (IS_F32) {
        u32 *input = (u32*)(buffers + sweep.columns[0].offset) + place, flip = first < 1u << 31 ? ~0u : 1u << 31;
#pragma unroll
        for (u32 element = 0; element < PER_THREAD; element += VECTOR) {
            u32 bits = (first + stride(element)) ^ flip;
            *(uint4*)(input + stride(element)) = {bits, bits ^ 1, bits ^ 2, bits ^ 3};
            if (!sweep.is_in_place) *(uint4*)((u32*)output + place + stride(element)) = {poison, poison, poison, poison};
        }
    } else {
#pragma unroll 1
        for (u32 element = 0; element < PER_THREAD; element++) {
            u32 at = place + stride(element);
            if (!sweep.is_in_place) store(output, sweep.judge.format.bytes, at, poison);
#pragma unroll 1
            for (u32 argument = 0; argument < sweep.judge.arity; argument++) {
                u32 bits = sweep.argument(first + stride(element), argument);
                sweep.columns[argument].store(buffers, sweep.judge.inputs[argument].bytes, at, bits);
            }
        }
    }
}

// Screens the chunk in `buffers` that starts at index `done`, and prepares the one that starts at `next`. A
// negative start means that there is no such chunk. Each warp takes `slabs` slabs in a row, all in one tile.
template <bool IS_F32>
INLINE void advance_slabs(const Sweep& sweep, Queue queue, u8* buffers, long long done, long long next, u32 slabs) {
    // The shuffle tells the compiler that the whole warp takes the same branches.
    const u32 start = __shfl_sync(EVERY_LANE, (blockIdx.x * BLOCK + threadIdx.x) / WARP, 0) * slabs * SLAB;
    u32 place = start + lane() * VECTOR;
    const u32 bytes = IS_F32 ? 4 : sweep.judge.format.bytes;
    if (done < 0) {
#pragma unroll 1
        for (u32 slab = 0; slab < slabs; slab++, place += SLAB) prepare<IS_F32>(sweep, buffers, place, (u32)next + place);
        return;
    }
    const u8* results = buffers + sweep.output_offset;
    Elements got, ahead;
    load_slab<IS_F32>(results + place * bytes, bytes, ahead);
    const Segment segment = sweep.segment((u32)done + start);
    Count& cell = sweep.counts[sweep.first_count((u32)done + start)];
    Screener<IS_F32> screener = {sweep, segment, queue, __ldcg(&cell.worst)};
#pragma unroll 1
    for (u32 slab = 0; slab < slabs; slab++, place += SLAB) {
#pragma unroll
        for (u32 element = 0; element < PER_THREAD; element++) got[element] = ahead[element];
        // The next slab is on its way while this one is screened.
        if (slab + 1 < slabs) load_slab<IS_F32>(results + (place + SLAB) * bytes, bytes, ahead);
        if (next >= 0) prepare<IS_F32>(sweep, buffers, place, (u32)next + place);
        screener.screen((u32)done + place, got);
    }
    screener.finish(cell);
}

extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    advance(const __grid_constant__ Sweep sweep, Queue queue, u8* buffers, long long done, long long next, u32 slabs) {
    advance_slabs<false>(sweep, queue, buffers, done, next, slabs);
}

// `advance` for a kernel from f32 to f32, when every input is swept.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    advance_f32(const __grid_constant__ Sweep sweep, Queue queue, u8* buffers, long long done, long long next, u32 slabs) {
    advance_slabs<true>(sweep, queue, buffers, done, next, slabs);
}

// Looks up each tile's segment once. A thread takes a tile, from `first` on.
extern "C" __global__ void index_tiles(const __grid_constant__ Sweep sweep, u32 first) {
    u32 tile = first + blockIdx.x * blockDim.x + threadIdx.x;
    sweep.tile_segments[tile] = locate(sweep.segments, sweep.segment_count, tile * TILE);
}
