// What the quick test and the judge of a sweep share.
#pragma once

#include "buffers.cuh"
#include "judge.cuh"

constexpr u32 TILE = 4096;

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

struct alignas(8) Result {
    u32 index, got;
};

// Results that wait for something, in any order.
struct Queue {
    u32* length;
    Result* results;
};

// Laid out as `Tables` in src/sweep/gpu/tables.rs.
struct Sweep {
    Judge judge;
    const Segment* segments;
    u32* tile_segments;
    Totals* totals;
    Count* counts;
    Queue doubts;
    Column columns[MAX_ARITY];
    u64 output_offset;
    u32 shifts[MAX_ARITY];
    u32 segment_count, counts_per_cell, doubt_capacity;
    u32 first_rank, last_rank, poison, is_in_place;
    u32 edges[EDGES];
    u32 cell_shift;

    // A cell's first count has the number of its doubts and the worst of all its results. Its tallies follow.
    INLINE u32 first_count(u32 index) const { return (index >> cell_shift) * counts_per_cell; }

    INLINE const Segment& segment(u32 index) const { return segments[__ldg(tile_segments + index / TILE)]; }

    INLINE Totals& own_totals() const { return totals[(blockIdx.x * BLOCK + threadIdx.x) / WARP % TOTALS_COPIES]; }

    INLINE u32 rank(u32 index, int argument) const { return index >> shifts[argument] & judge.inputs[argument].mask; }

    INLINE u32 argument(u32 index, int argument) const {
        u32 own = rank(index, argument);
        return judge.inputs[argument].unrank(argument == 0 ? min(max(own, first_rank), last_rank) : own);
    }
};

INLINE u64 digest_of(u32 index, u32 got) {
    u32 weight = (2 * index + 1) * DIGEST_FACTOR;
    return (u64)(got ^ weight) * weight;
}

INLINE void add_for_warp(u64& total, u64 part) {
    if (lane() == 0 && part != 0) atomicAdd(&total, part);
}

INLINE u64 warp_sum(u32 value) {
    return __reduce_add_sync(EVERY_LANE, value & 0xffff) + ((u64)__reduce_add_sync(EVERY_LANE, value >> 16) << 16);
}

INLINE u64 warp_sum(u64 value) {
    u64 low = __reduce_add_sync(EVERY_LANE, (u32)value & 0xffffff);
    u64 middle = __reduce_add_sync(EVERY_LANE, (u32)(value >> 24) & 0xffffff);
    return low + (middle << 24) + ((u64)__reduce_add_sync(EVERY_LANE, (u32)(value >> 48)) << 48);
}
