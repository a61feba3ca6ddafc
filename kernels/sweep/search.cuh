// Makes the inputs of a search's runs, and finds the worst result of each. It mirrors the host's local_screen.
#pragma once

#include "buffers.cuh"

struct LocalScreen {
    LOCAL_SCREEN_FIELDS
};

struct Search {
    SEARCH_FIELDS
};

INLINE u32 run_element(u32 turn) { return (blockIdx.x * RUN_PER_THREAD + turn) * BLOCK + threadIdx.x; }

extern "C" __global__ void make_inputs(const __grid_constant__ Search search, const LocalScreen* screens, u64*) {
    const LocalScreen& screen = screens[run_element(0) / search.run_length];
    for (u32 argument = 0; argument < MAX_ARITY; argument++) {
        u64 first = screen.first[argument], stride = argument == screen.varying ? screen.stride : 0, last = screen.count - 1;
#pragma unroll 1
        for (u32 turn = 0; turn < RUN_PER_THREAD; turn++) {
            u64 bits = first + (run_element(turn) & last) * stride;
            search.columns[argument].store(search.buffers, search.widths[argument], run_element(turn), bits);
        }
    }
}

extern "C" __global__ void find_worst(const __grid_constant__ Search search, const LocalScreen* screens, u64* records) {
    u32 run = run_element(0) / search.run_length;
    const LocalScreen screen = screens[run];
    const u8* results = search.buffers + search.output_offset;
    u64 worst = 0;
#pragma unroll 4
    for (u32 turn = 0; turn < RUN_PER_THREAD; turn++) {
        u32 bytes = search.format.bytes, place = run_element(turn) & (u32)(screen.count - 1);
        double got = bytes == 8 ? ((const double*)results)[run_element(turn)] : search.format.to_f32(load(results, bytes, run_element(turn)));
        double low = screen.low[LOCAL_TERMS - 1];
#pragma unroll
        for (int power = LOCAL_TERMS - 2; power >= 0; power--) low = fma(low, (double)place, screen.low[power]);
        float error = fabsf((float)((got * screen.scales[0] * screen.scales[1] - screen.high) - low));
        worst = max(worst, record(__float_as_uint(error), place));
    }
    worst = warp_max(worst);
    if (lane() == 0 && worst > records[run]) atomicMax(&records[run], worst);
}
