// Symmetric quantization to int8, with a scale for each row or for each block of 32 columns.
// nvcc-flags: -arch=sm_80 -fmad=false
#include "rows.cuh"

constexpr float LARGEST_CODE = 127;

// It divides, since the reciprocal of a tiny scale overflows. A row of zeros has a scale of zero.
__device__ signed char code_of(float x, float scale) {
    return scale == 0 ? 0 : __float2int_rn(fminf(fmaxf(x / scale, -128), LARGEST_CODE));
}

template <class T> __device__ void quantize_rows(const T* x, signed char* codes, float* scales, int cols) {
    x = own_row(x, cols), codes = own_row(codes, cols);
    const float scale = reduce<Max>(cols, [&](int i) { return fabsf(float(x[i])); }) / LARGEST_CODE;
    FOR_OWN(i, cols) codes[i] = code_of(x[i], scale);
    store_for_row(scales, scale);
}

// A warp takes a block, so `cols` is a multiple of 32.
template <class T> __device__ void quantize_blocks(const T* x, signed char* codes, float* scales, int cols) {
    x = own_row(x, cols), codes = own_row(codes, cols), scales = own_row(scales, cols / 32);
    FOR_OWN(i, cols) {
        const float scale = over_warp<Max>(fabsf(float(x[i]))) / LARGEST_CODE;
        codes[i] = code_of(x[i], scale);
        if (i % 32 == 0) scales[i / 32] = scale;
    }
}

OPERATOR(quantize_rows, (const T* x, signed char* codes, float* scales, int cols), (x, codes, scales, cols))
OPERATOR(quantize_blocks, (const T* x, signed char* codes, float* scales, int cols), (x, codes, scales, cols))
