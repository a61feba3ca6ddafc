// UNARY_KERNELS for a body so cheap that memory sets its speed. With one element a thread too few
// loads are in flight, so the f32 entry takes four: its manifest needs `per_block`, at 1024. Any
// length and alignment works. The price is five copies of the body.
#pragma once

#include "elementwise.cuh"

template <float body(float)> __device__ void map_four(const float* x, float* out, unsigned n) {
    const unsigned group = element_index();
    const bool aligned = (size_t(x) | size_t(out)) % sizeof(float4) == 0;
    if (aligned && group < n / 4) {
        const float4 four = reinterpret_cast<const float4*>(x)[group];
        reinterpret_cast<float4*>(out)[group] = {body(four.x), body(four.y), body(four.z),
                                                 body(four.w)};
        return;
    }
    const size_t first = size_t(group) * 4;
#pragma unroll 1
    for (size_t i = first; i < first + 4 && i < n; i++) out[i] = body(x[i]);
}

#define VECTORIZED_UNARY_KERNELS(NAME, BODY)                                                       \
    UNARY_KERNEL(NAME##_f16, __half, BODY)                                                         \
    UNARY_KERNEL(NAME##_bf16, __nv_bfloat16, BODY)                                                 \
    extern "C" __global__ void NAME##_f32(const float* x, float* out, unsigned n) {                \
        map_four<BODY>(x, out, n);                                                                 \
    }                                                                                              \
    UNARY_KERNEL(NAME##_f64, double, BODY)
