// Puts a chunk of results to their segment's quick test, queues the few that need a closer look, and writes the
// next chunk's inputs in their place, so that little leaves the L2 cache. It mirrors src/sweep/tile.rs.
//
// Both devices must round alike, so nothing is fused unless it says so.
// nvcc-flags: -fmad=false

#include "tables.cuh"

// A thread takes ROUNDS vectors of VECTOR consecutive elements; in each round its warp's are contiguous.
constexpr u32 VECTOR = 4, ROUNDS = 4, PER_THREAD = VECTOR * ROUNDS;
static_assert(PER_THREAD * BLOCK == TILE, "a block takes a tile");

// How far a thread's element is from its first.
INLINE u32 stride(u32 element) { return element / VECTOR * VECTOR * WARP + element % VECTOR; }

// The errors in steps, or PENDING where they are too large for that.
template <bool IS_F32>
INLINE void score_polynomial(const Sweep& sweep, const Segment& segment, u32 first, const u32 (&got)[PER_THREAD],
                             u32 (&scores)[PER_THREAD]) {
    auto score = [&](u32 element, double truth) {
        float value = IS_F32 ? __uint_as_float(got[element]) : sweep.judge.format.to_f32(got[element]);
        double shifted = fma(fabs(value - truth), segment.per_ulp, SHIFTER);
        scores[element] = __double2hiint(shifted) == __double2hiint(SHIFTER) ? __double2loint(shifted) : PENDING;
    };
    if (segment.terms < 2) {
#pragma unroll
        for (u32 element = 0; element < PER_THREAD; element++) score(element, segment.constant);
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
#pragma unroll 1
        for (int power = segment.terms - 3; power >= 0; power--) {
            double coefficient = __ldg(coefficients + power);
#pragma unroll
            for (u32 i = 0; i < HALF; i++) truths[i] = fma(truths[i], variables[i], coefficient);
        }
#pragma unroll
        for (u32 i = 0; i < HALF; i++) score(base + i, truths[i]);
    }
}

// Queues the results whose bits are set in `pending`. The whole warp calls it.
INLINE void enqueue(Queue queue, u32 pending, u32 first, const u8* results, u32 bytes) {
    u32 count = __reduce_add_sync(EVERY_LANE, __popc(pending));
    u32 place = __shfl_sync(EVERY_LANE, lane() == 0 ? atomicAdd(queue.length, count) : 0, 0);
#pragma unroll 1
    for (u32 element = 0; element < PER_THREAD; element++) {
        u32 lanes = __ballot_sync(EVERY_LANE, pending >> element & 1), before = __popc(lanes & ((1u << lane()) - 1));
        if (pending >> element & 1) queue.results[place + before] = {first + stride(element), load(results, bytes, stride(element))};
        place += __popc(lanes);
    }
}

// Screens the thread's results, of which the first is that of index `first`.
template <bool IS_F32> INLINE void screen(const Sweep& sweep, Queue queue, u32 first, const u8* results) {
    u32 got[PER_THREAD], bytes = IS_F32 ? 4 : sweep.judge.format.bytes;
#pragma unroll
    for (u32 element = 0; element < PER_THREAD; element++) {
        if (!IS_F32) got[element] = load(results, bytes, stride(element));
        if (IS_F32 && element % VECTOR == 0) *(uint4*)&got[element] = __ldcg((const uint4*)(results + 4 * stride(element)));
    }
    const Segment& segment = sweep.segment(first);
    Count& cell = sweep.counts[sweep.first_count(first)];
    u64 known_worst = __ldcg(&cell.worst), digest = 0;
    u32 scores[PER_THREAD] = {}, outlier = 0, highest = 0;
#pragma unroll
    for (u32 element = 0; element < PER_THREAD; element++) {
        digest += digest_of(first + stride(element), got[element]);
        outlier = max(outlier, (got[element] & segment.mask) - segment.least);
    }
    Totals& totals = sweep.own_totals();
    add_for_warp(totals.digest, warp_sum(digest));
    bool is_odd = outlier > segment.span || segment.method == Method::Enclosures;
    if (segment.method == Method::Polynomial) {
        score_polynomial<IS_F32>(sweep, segment, first, got, scores);
#pragma unroll
        for (u32 score : scores) highest = max(highest, score);
        is_odd |= highest > segment.allowed;
    } else {
#pragma unroll
        for (u32 bits : got) is_odd |= bits == sweep.poison;
    }

    u32 pending = 0;
    if (__any_sync(EVERY_LANE, is_odd)) {
        // Reading the results again is cheaper than keeping them in registers all along.
#pragma unroll 1
        for (u32 element = 0; element < PER_THREAD; element++) {
            u32 bits = load(results, bytes, stride(element));
            bool fits = (bits & segment.mask) - segment.least <= segment.span && bits != sweep.poison;
            pending |= (!fits || segment.method == Method::Enclosures) << element;
        }
        highest = 0;
#pragma unroll
        for (u32 element = 0; element < PER_THREAD; element++) {
            pending |= (scores[element] > segment.allowed) << element;
            if (pending >> element & 1) scores[element] = 0;
            highest = max(highest, scores[element]);
        }
        enqueue(queue, pending, first, results, bytes);
    }

    if (__any_sync(EVERY_LANE, record(highest, first) > known_worst)) {
        u64 worst = 0;
#pragma unroll
        for (int element = PER_THREAD - 1; element >= 0; element--) {
            if (scores[element] == highest && !(pending >> element & 1)) worst = record(highest, first + stride(element));
        }
        worst = warp_max(worst);
        if (lane() == 0 && worst > known_worst) atomicMax(&cell.worst, worst);
    }
    highest = __reduce_max_sync(EVERY_LANE, highest);
    if (highest == 0) return;
    u32 steps = 0;
#pragma unroll
    for (u32 score : scores) steps += score;
    add_for_warp(totals.steps[0], warp_sum(steps));
#pragma unroll 1
    for (u32 edge = 0; edge < EDGES && sweep.edges[edge] < highest; edge++) {
        u32 count = 0;
#pragma unroll
        for (u32 score : scores) count += (sweep.edges[edge] - score) >> 31;
        add_for_warp(totals.above[edge], __reduce_add_sync(EVERY_LANE, count));
    }
}

// A thread's first element.
INLINE u32 own_place() { return blockIdx.x * TILE + threadIdx.x / WARP * (WARP * PER_THREAD) + lane() * VECTOR; }

// Screens the chunk in `buffers` that starts at index `done`, and prepares the one that starts at `next`: it
// writes the inputs, and poisons the outputs. A negative start means that there is no such chunk.
extern "C" __global__ void __launch_bounds__(BLOCK, 3)
    advance(const __grid_constant__ Sweep sweep, Queue queue, u8* buffers, long long done, long long next) {
    u32 place = own_place(), bytes = sweep.judge.format.bytes;
    u8* output = buffers + sweep.output_offset;
    if (done >= 0) screen<false>(sweep, queue, (u32)done + place, output + place * bytes);
    if (next < 0) return;
#pragma unroll 1
    for (u32 element = 0; element < PER_THREAD; element++) {
        u32 at = place + stride(element);
        if (!sweep.is_in_place) store(output, bytes, at, sweep.poison);
#pragma unroll 1
        for (u32 argument = 0; argument < sweep.judge.arity; argument++) {
            u32 bits = sweep.argument((u32)next + at, argument);
            sweep.columns[argument].store(buffers, sweep.judge.inputs[argument].bytes, at, bits);
        }
    }
}

// `advance` for a kernel from f32 to f32, when every input is swept.
extern "C" __global__ void __launch_bounds__(BLOCK, 4)
    advance_f32(const __grid_constant__ Sweep sweep, Queue queue, u8* buffers, long long done, long long next) {
    u32 place = own_place(), poison = sweep.poison;
    u32* input = (u32*)(buffers + sweep.columns[0].offset) + place;
    u32* output = (u32*)(buffers + sweep.output_offset) + place;
    if (done >= 0) screen<true>(sweep, queue, (u32)done + place, (const u8*)output);
    if (next < 0) return;
    u32 first = (u32)next + place, flip = first < 1u << 31 ? ~0u : 1u << 31;
#pragma unroll
    for (u32 element = 0; element < PER_THREAD; element += VECTOR) {
        u32 bits = (first + stride(element)) ^ flip;
        *(uint4*)(input + stride(element)) = {bits, bits ^ 1, bits ^ 2, bits ^ 3};
        if (!sweep.is_in_place) *(uint4*)(output + stride(element)) = {poison, poison, poison, poison};
    }
}

// Looks up each tile's segment once. A thread takes a tile.
extern "C" __global__ void index_tiles(const __grid_constant__ Sweep sweep) {
    u32 tile = blockIdx.x * blockDim.x + threadIdx.x;
    sweep.tile_segments[tile] = locate(sweep.segments, sweep.segment_count, tile * TILE);
}
