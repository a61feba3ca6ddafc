// What the quick test and the judge of a sweep share.
#pragma once

#include "buffers.cuh"
#include "judge.cuh"

struct Allowance {
    ALLOWANCE_FIELDS
};

struct Segment {
    SEGMENT_FIELDS
};

struct Totals {
    TOTALS_FIELDS
};

struct Count {
    COUNT_FIELDS
};

struct alignas(8) Doubt {
    DOUBT_FIELDS
};

struct Queue {
    QUEUE_FIELDS
};

struct Sweep {
    SWEEP_FIELDS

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
