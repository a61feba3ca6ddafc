// What the sweep and the search share: a kernel's buffers, and a warp's worst result.
#pragma once

#include "format.cuh"

constexpr u32 WARP = 32, EVERY_LANE = ~0u;

INLINE u32 lane() { return threadIdx.x % WARP; }

// A score and its input, so that the maximum is the worst, and the first among equals.
INLINE u64 record(u32 score, u32 index) { return (u64)score << 32 | ~index; }

INLINE u64 warp_max(u64 value) {
    u32 high = __reduce_max_sync(EVERY_LANE, (u32)(value >> 32));
    return (u64)high << 32 | __reduce_max_sync(EVERY_LANE, value >> 32 == high ? (u32)value : 0);
}

INLINE u32 load(const u8* buffer, u32 bytes, u64 element) {
    return bytes == 4 ? ((const u32*)buffer)[element] : bytes == 2 ? ((const u16*)buffer)[element] : buffer[element];
}

INLINE void store(u8* buffer, u32 bytes, u64 element, u64 bits) {
    if (bytes == 8) ((u64*)buffer)[element] = bits;
    if (bytes == 4) ((u32*)buffer)[element] = bits;
    if (bytes == 2) ((u16*)buffer)[element] = bits;
    if (bytes == 1) buffer[element] = bits;
}

// Where an argument goes. Rows of `row` elements alternate with another argument's, unless `row` is zero.
struct Column {
    COLUMN_FIELDS

    INLINE void store(u8* buffers, u32 bytes, u32 element, u64 bits) const {
        if (is_used) ::store(buffers + offset, bytes, row ? element + element / row * row : element, bits);
    }
};
