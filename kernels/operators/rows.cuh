// What the kernels over rows share. A block of whole warps takes a row of any length, and computes in f32.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math_constants.h>

#define ROLLED _Pragma("unroll 1")

// A loop over this thread's share of a row.
#define FOR_OWN(i, length) ROLLED for (int i = threadIdx.x; i < (length); i += blockDim.x)

// Offsets are 64 bits wide: a tensor may have more than 2^31 elements.
template <class T> __device__ T* own_row(T* tensor, int cols) { return tensor + size_t(blockIdx.x) * cols; }

template <class T> __device__ void store_for_row(T* out, float value) {
    if (threadIdx.x == 0) out[blockIdx.x] = T(value);
}

__device__ inline float square(float x) { return x * x; }

struct Sum {
    static __device__ float none() { return 0; }
    static __device__ float of(float a, float b) { return a + b; }
};

// Unlike fmaxf, this keeps a NaN.
struct Max {
    static __device__ float none() { return -CUDART_INF_F; }
    static __device__ float of(float a, float b) { return a > b || a != a ? a : b; }
};

template <class Reduction> __device__ float over_warp(float value) {
    ROLLED for (int step = 16; step > 0; step /= 2) value = Reduction::of(value, __shfl_xor_sync(~0u, value, step));
    return value;
}

// Reduces term(0) to term(length - 1). The whole block calls it, and every thread gets the result.
template <class Reduction, class Term> __device__ float reduce(int length, Term term) {
    __shared__ float of_warp[32];
    float value = Reduction::none();
    FOR_OWN(i, length) value = Reduction::of(value, term(i));
    value = over_warp<Reduction>(value);
    const unsigned lane = threadIdx.x % 32;
    __syncthreads();  // The last call's readers are done.
    if (lane == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    return over_warp<Reduction>(lane < blockDim.x / 32 ? of_warp[lane] : Reduction::none());
}

template <class Term> __device__ float mean_of(int length, Term term) { return reduce<Sum>(length, term) / length; }

// Makes the entries NAME_f32, NAME_f16 and NAME_bf16. In the parameters, T is the format's type.
#define OPERATOR(NAME, PARAMETERS, ARGUMENTS)                                                      \
    OPERATOR_IN(f32, float, NAME, PARAMETERS, ARGUMENTS)                                           \
    OPERATOR_IN(f16, __half, NAME, PARAMETERS, ARGUMENTS)                                          \
    OPERATOR_IN(bf16, __nv_bfloat16, NAME, PARAMETERS, ARGUMENTS)

#define OPERATOR_IN(FORMAT, Stored, NAME, PARAMETERS, ARGUMENTS)                                   \
    namespace in_##FORMAT {                                                                        \
    using T = Stored;                                                                              \
    extern "C" __global__ void NAME##_##FORMAT PARAMETERS { NAME ARGUMENTS; }                      \
    }
