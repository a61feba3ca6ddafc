// Makes the inputs of a search's runs, and finds the worst result of each. It mirrors src/lens/mod.rs.
// nvcc-flags: -fmad=false -fatbin

#include "buffers.cuh"

constexpr u32 PER_THREAD = 16, TERMS = 8;

struct Lens {
    u64 first[MAX_ARITY], varying, stride, count;
    double scales[2], high, low[TERMS];
};

// Laid out as `Search` in src/sweep/search/gpu.rs.
struct Search {
    u8* buffers;
    Column columns[MAX_ARITY];
    u64 output_offset;
    u32 widths[MAX_ARITY];
    // A multiple of a block's elements.
    u32 run_length;
    Format format;
};

INLINE u32 element(u32 turn) { return (blockIdx.x * PER_THREAD + turn) * BLOCK + threadIdx.x; }

extern "C" __global__ void make_inputs(const __grid_constant__ Search search, const Lens* lenses, u64*) {
    const Lens& lens = lenses[element(0) / search.run_length];
    for (u32 argument = 0; argument < MAX_ARITY; argument++) {
        u64 first = lens.first[argument], stride = argument == lens.varying ? lens.stride : 0, last = lens.count - 1;
#pragma unroll 1
        for (u32 turn = 0; turn < PER_THREAD; turn++) {
            u64 bits = first + (element(turn) & last) * stride;
            search.columns[argument].store(search.buffers, search.widths[argument], element(turn), bits);
        }
    }
}

extern "C" __global__ void find_worst(const __grid_constant__ Search search, const Lens* lenses, u64* records) {
    u32 run = element(0) / search.run_length;
    const Lens lens = lenses[run];
    const u8* results = search.buffers + search.output_offset;
    u64 worst = 0;
#pragma unroll 4
    for (u32 turn = 0; turn < PER_THREAD; turn++) {
        u32 bytes = search.format.bytes, place = element(turn) & (u32)(lens.count - 1);
        double got = bytes == 8 ? ((const double*)results)[element(turn)] : search.format.to_f32(load(results, bytes, element(turn)));
        double low = lens.low[TERMS - 1];
#pragma unroll
        for (int power = TERMS - 2; power >= 0; power--) low = fma(low, (double)place, lens.low[power]);
        float error = fabsf((float)((got * lens.scales[0] * lens.scales[1] - lens.high) - low));
        worst = max(worst, record(__float_as_uint(error), place));
    }
    worst = warp_max(worst);
    if (lane() == 0 && worst > records[run]) atomicMax(&records[run], worst);
}
