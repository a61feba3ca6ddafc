// Screens a chunk of a kernel's results and writes the next chunk's inputs in their place, so that nothing
// crosses the bus and little leaves the L2 cache. It mirrors src/sweep/tile.rs.
//
// Both devices must round alike, so nothing is fused unless it says so.
// nvcc-flags: -fmad=false

#include "buffers.cuh"
#include "judge.cuh"

constexpr u32 TILE = 4096;

// A thread takes ROUNDS vectors of VECTOR consecutive elements; in each round its warp's are contiguous.
constexpr u32 VECTOR = 4, ROUNDS = 4, PER_THREAD = VECTOR * ROUNDS;
static_assert(PER_THREAD * BLOCK == TILE, "a block takes a tile");

// As in src/sweep/score.rs and src/sweep/harvest.rs.
constexpr double SHIFTER = 0x1p32, SUM_CAP_ULP = 0x1p32, LINEAR_ULP = 2048;
constexpr u32 LINEAR = 1u << 31, PENDING = ~0u, DIGEST_FACTOR = 0x9e3779b1, EDGES = 9;
constexpr u64 MAX_DOUBTS = 1 << 18;

// Warps add to this many copies of the totals, so that few meet at one address.
constexpr u32 TOTALS_COPIES = 256;

enum class Method : u32 { Enclosures, Polynomial, Class };

struct Segment {
    u32 first;
    Method method;
    u32 piece, allowed, mask, least, span, terms;
    double origin, slope, per_ulp, constant;
    double allowed_ulp, allowed_absolute, or_abs;
};

struct Totals {
    u64 digest, steps[2], above[EDGES];
};

struct Count {
    u64 count, worst;
    u32 inverted_first, last;
};

// The first of a cell's counts: `count` is that of the doubts, and `worst` that of all results. Tallies follow.
typedef Count CellHeader;

// Laid out as `Tables` in src/sweep/gpu/tables.rs.
struct Sweep {
    Judge judge;
    const Segment* segments;
    u32* tile_segments;
    Totals* totals;
    Count* counts;
    u64* doubt_count;
    uint2* doubts;
    Column columns[MAX_ARITY];
    u64 output_offset;
    u32 shifts[MAX_ARITY];
    u32 segment_count, counts_per_cell, doubt_capacity;
    u32 first_rank, last_rank, poison, is_in_place;
    u32 edges[EDGES];
    // Whether the kernel is f32 to f32 on plain buffers, and every input is swept.
    u32 is_plain_f32;

    INLINE u32 rank(u32 index, int argument) const { return index >> shifts[argument] & judge.inputs[argument].mask; }

    INLINE u32 argument(u32 index, int argument) const {
        u32 own = rank(index, argument);
        return judge.inputs[argument].unrank(argument == 0 ? min(max(own, first_rank), last_rank) : own);
    }
};

INLINE u32 score_of(double ulp) {
    if (ulp < LINEAR_ULP) return __double2loint(ulp + SHIFTER);
    return LINEAR + (u32)min((to_bits(ulp) - to_bits(LINEAR_ULP)) >> 30, (u64)(LINEAR - 1));
}

INLINE u64 digest_of(u32 index, u32 got) {
    u32 weight = (2 * index + 1) * DIGEST_FACTOR;
    return (u64)(got ^ weight) * weight;
}

// How far a thread's element is from its first.
INLINE u32 stride(u32 element) { return element / VECTOR * VECTOR * WARP + element % VECTOR; }

INLINE u64 warp_sum(u64 value) {
    u64 low = __reduce_add_sync(EVERY_LANE, (u32)value & 0xffffff);
    u64 middle = __reduce_add_sync(EVERY_LANE, (u32)(value >> 24) & 0xffffff);
    return low + (middle << 24) + ((u64)__reduce_add_sync(EVERY_LANE, (u32)(value >> 48)) << 48);
}

// Adds the warp's inputs to the tallies that they name. The whole warp calls it.
OUTLINED void add_to_tallies(Count* tallies, u32 tally, u64 worst, u32 rank) {
    for (u32 next; (next = __reduce_min_sync(EVERY_LANE, tally)) < NONE; tally = tally == next ? NONE : tally) {
        bool is_mine = tally == next;
        u32 count = __popc(__ballot_sync(EVERY_LANE, is_mine));
        u64 most = warp_max(is_mine ? worst : 0);
        u32 inverted_first = __reduce_max_sync(EVERY_LANE, is_mine ? ~rank : 0);
        u32 last = __reduce_max_sync(EVERY_LANE, is_mine ? rank : 0);
        if (lane() > 0) continue;
        // What is read may be stale, but only too low.
        Count& total = tallies[next];
        atomicAdd(&total.count, count);
        if (most > total.worst) atomicMax(&total.worst, most);
        if (inverted_first > total.inverted_first) atomicMax(&total.inverted_first, inverted_first);
        if (last > total.last) atomicMax(&total.last, last);
    }
}

// The whole warp calls it.
OUTLINED void add_doubts(const Sweep& sweep, CellHeader& cell, bool is_doubt, u32 index, u32 got) {
    u32 doubting = __ballot_sync(EVERY_LANE, is_doubt);
    u64 start = sweep.doubt_capacity;
    if (lane() == 0 && atomicAdd(&cell.count, __popc(doubting)) < MAX_DOUBTS) {
        start = atomicAdd(sweep.doubt_count, __popc(doubting));
    }
    u64 place = __shfl_sync(EVERY_LANE, start, 0) + __popc(doubting & ((1u << lane()) - 1));
    if (is_doubt && place < sweep.doubt_capacity) sweep.doubts[place] = {index, got};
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
        bool passes = (ulp.high <= segment.allowed_ulp && absolute.high <= segment.allowed_absolute) ||
                      absolute.high <= segment.or_abs;
        if (passes && is_precise(ulp)) return {ulp.middle(), NONE, NONE};
    }
    return judge.opinion(input, got, truth);
}

// What a thread has gathered from its elements.
struct Gathered {
    u64 digest, steps, worst;
};

// Settles the pending scores, which become zero where there is no error to measure. The whole warp calls it.
OUTLINED Gathered settle(const Sweep& sweep, const Segment& segment, CellHeader& cell, u32 first, const u8* results,
                         u32 (*scores)[BLOCK]) {
    Gathered gathered = {};
#pragma unroll 1
    for (u32 element = 0; element < PER_THREAD; element++) {
        u32 index = first + stride(element), rank = sweep.rank(index, 0);
        u32 got = load(results, sweep.judge.format.bytes, stride(element));
        u32 score = scores[element][threadIdx.x];
        bool is_swept = sweep.first_rank <= rank && rank <= sweep.last_rank;
        u64 steps = score;
        Opinion opinion = {0, NONE, NONE};
        if (score == PENDING) {
            if (is_swept) opinion = look_closer(sweep, segment, index, got);
            if (opinion.verdict == DOUBT) opinion = {0, NONE, DOUBT};
            scores[element][threadIdx.x] = score = score_of(opinion.ulp);
            steps = to_bits(fmin(opinion.ulp, SUM_CAP_ULP) + SHIFTER) - to_bits(SHIFTER);
        }
        if (is_swept) gathered.digest += digest_of(index, got);
        if (is_swept && opinion.class_error == NONE && opinion.verdict != DOUBT) {
            gathered.steps += steps;
            gathered.worst = max(gathered.worst, record(score, index));
        }
        if (__any_sync(EVERY_LANE, opinion.verdict == DOUBT)) add_doubts(sweep, cell, opinion.verdict == DOUBT, index, got);
        if (__any_sync(EVERY_LANE, opinion.class_error < NONE)) {
            add_to_tallies(&cell + 1, opinion.class_error, record(score, index), rank);
        }
        if (__any_sync(EVERY_LANE, opinion.verdict < NONE)) {
            add_to_tallies(&cell + 1, opinion.verdict, record(score, index), rank);
        }
    }
    return gathered;
}

INLINE void score_polynomial(const Sweep& sweep, const Segment& segment, u32 first, const float (&values)[PER_THREAD],
                             u32 (&scores)[PER_THREAD]) {
    const double* coefficients = sweep.judge.curve[segment.piece].coefficients;
    double top = segment.terms == 0 ? segment.constant : coefficients[segment.terms - 1];
    double start = fma((double)(first - segment.first), segment.slope, segment.origin);
    // Half of the elements at a time keeps the registers few.
    constexpr u32 HALF = PER_THREAD / 2;
#pragma unroll
    for (u32 base = 0; base < PER_THREAD; base += HALF) {
        double truths[HALF], variables[HALF];
#pragma unroll
        for (u32 i = 0; i < HALF; i++) truths[i] = top;
        if (segment.terms > 1) {
#pragma unroll
            for (u32 i = 0; i < HALF; i++) variables[i] = fma((double)stride(base + i), segment.slope, start);
#pragma unroll 1
            for (int power = segment.terms - 2; power >= 0; power--) {
                double coefficient = __ldg(coefficients + power);
#pragma unroll
                for (u32 i = 0; i < HALF; i++) truths[i] = fma(truths[i], variables[i], coefficient);
            }
        }
#pragma unroll
        for (u32 i = 0; i < HALF; i++) {
            double shifted = fma(fabs((double)values[base + i] - truths[i]), segment.per_ulp, SHIFTER);
            bool passes = __double2hiint(shifted) == __double2hiint(SHIFTER) &&
                          (u32)__double2loint(shifted) <= segment.allowed &&
                          ((__float_as_uint(values[base + i]) ^ segment.least) & segment.mask) == 0;
            scores[base + i] = passes ? __double2loint(shifted) : PENDING;
        }
    }
}

// Screens the thread's results, of which the first is that of index `first`.
INLINE void screen(const Sweep& sweep, CellHeader& cell, u32 first, const u8* results) {
    __shared__ u32 shared_scores[PER_THREAD][BLOCK];
    const Format& format = sweep.judge.format;
    u32 got[PER_THREAD], scores[PER_THREAD];
    if (format.bytes == 4) {
#pragma unroll
        for (u32 element = 0; element < PER_THREAD; element += VECTOR) {
            *(uint4*)&got[element] = __ldcg((const uint4*)(results + 4 * stride(element)));
        }
    } else {
#pragma unroll
        for (u32 element = 0; element < PER_THREAD; element++) got[element] = load(results, format.bytes, stride(element));
    }
    const Segment& stored = sweep.segments[__ldg(sweep.tile_segments + first / TILE)];
    const Segment segment = stored;
    u64 known_worst = __ldcg(&cell.worst);

    Gathered gathered = {};
#pragma unroll
    for (u32 element = 0; element < PER_THREAD; element++) gathered.digest += digest_of(first + stride(element), got[element]);
    if (segment.method == Method::Polynomial) {
        if (format.bytes != 4) {
#pragma unroll
            for (u32& bits : got) bits = __float_as_uint(format.to_f32(bits));
        }
        score_polynomial(sweep, segment, first, (const float(&)[PER_THREAD])got, scores);
    } else {
#pragma unroll
        for (u32 element = 0; element < PER_THREAD; element++) {
            bool fits = (got[element] & segment.mask) - segment.least <= segment.span && got[element] != sweep.poison;
            scores[element] = segment.method == Method::Class && fits ? 0 : PENDING;
        }
    }

    u32 highest = 0, steps = 0;
#pragma unroll
    for (u32 score : scores) highest = max(highest, score), steps += score;
    u32 warp_highest = __reduce_max_sync(EVERY_LANE, highest);
    if (warp_highest == PENDING) {
#pragma unroll
        for (u32 element = 0; element < PER_THREAD; element++) shared_scores[element][threadIdx.x] = scores[element];
        gathered = settle(sweep, stored, cell, first, results, shared_scores);
#pragma unroll
        for (u32 element = 0; element < PER_THREAD; element++) scores[element] = shared_scores[element][threadIdx.x];
        warp_highest = __reduce_max_sync(EVERY_LANE, (u32)(gathered.worst >> 32));
    } else {
        gathered.steps = steps;
        if (record(highest, first) > known_worst) {
#pragma unroll
            for (int element = PER_THREAD - 1; element >= 0; element--) {
                if (scores[element] == highest) gathered.worst = record(highest, first + stride(element));
            }
        }
    }

    Totals& totals = sweep.totals[first / (WARP * PER_THREAD) % TOTALS_COPIES];
    if (__any_sync(EVERY_LANE, gathered.worst > known_worst)) {
        u64 worst = warp_max(gathered.worst);
        if (lane() == 0) atomicMax(&cell.worst, worst);
    }
    u64 digest = warp_sum(gathered.digest);
    if (lane() == 0) atomicAdd(&totals.digest, digest);
    if (warp_highest == 0) return;
    u64 warp_steps = warp_sum(gathered.steps);
    if (lane() == 0) atomicAdd(&totals.steps[0], warp_steps & 0xffffffff);
    if (lane() == 0 && warp_steps >> 32) atomicAdd(&totals.steps[1], warp_steps >> 32);
#pragma unroll 1
    for (u32 edge = 0; edge < EDGES && sweep.edges[edge] < warp_highest; edge++) {
        u32 count = 0;
#pragma unroll
        for (u32 score : scores) count += score > sweep.edges[edge];
        count = __reduce_add_sync(EVERY_LANE, count);
        if (lane() == 0) atomicAdd(&totals.above[edge], count);
    }
}

// Writes the thread's inputs from index `first` on, at `place` in their buffers, and poisons their outputs.
INLINE void prepare(const Sweep& sweep, u8* arena, u32 place, u32 first) {
    u8* output = arena + sweep.output_offset;
    if (sweep.is_plain_f32) {
        u32* input = (u32*)(arena + sweep.columns[0].offset);
        u32 flip = first < 1u << 31 ? ~0u : 1u << 31, poison = sweep.poison;
#pragma unroll
        for (u32 element = 0; element < PER_THREAD; element += VECTOR) {
            u32 bits = (first + stride(element)) ^ flip;
            *(uint4*)(input + place + stride(element)) = {bits, bits ^ 1, bits ^ 2, bits ^ 3};
            if (!sweep.is_in_place) *(uint4*)((u32*)output + place + stride(element)) = {poison, poison, poison, poison};
        }
        return;
    }
#pragma unroll 1
    for (u32 element = 0; element < PER_THREAD; element++) {
        u32 at = place + stride(element);
        if (!sweep.is_in_place) store(output, sweep.judge.format.bytes, at, sweep.poison);
#pragma unroll 1
        for (u32 argument = 0; argument < sweep.judge.arity; argument++) {
            u32 bits = sweep.argument(first + stride(element), argument);
            sweep.columns[argument].store(arena, sweep.judge.inputs[argument].bytes, at, bits);
        }
    }
}

// Screens the chunk in `arena` that starts at index `done`, of the cell numbered `cell` in this batch, then
// prepares the one that starts at `next`. A negative start means that there is no such chunk.
extern "C" __global__ void __launch_bounds__(BLOCK, 4)
    advance(const __grid_constant__ Sweep sweep, u8* arena, long long done, u64 cell, long long next) {
    u32 place = blockIdx.x * TILE + threadIdx.x / WARP * (WARP * PER_THREAD) + lane() * VECTOR;
    if (done >= 0) {
        const u8* results = arena + sweep.output_offset + (u64)place * sweep.judge.format.bytes;
        screen(sweep, sweep.counts[cell * sweep.counts_per_cell], (u32)done + place, results);
    }
    if (next >= 0) prepare(sweep, arena, place, (u32)next + place);
}

// Looks up each tile's segment once. A thread takes a tile.
extern "C" __global__ void index_tiles(const __grid_constant__ Sweep sweep) {
    u32 tile = blockIdx.x * blockDim.x + threadIdx.x;
    sweep.tile_segments[tile] = locate(sweep.segments, sweep.segment_count, tile * TILE);
}
