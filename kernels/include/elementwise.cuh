// Turns one templated body into the entries NAME_f16, NAME_bf16, NAME_f32 and NAME_f64:
//
//     template <class T> __device__ T softsign(T x) { return x / (1 + fabs(x)); }
//     UNARY_KERNELS(softsign, softsign)
//
// An entry takes (in[, in], out, unsigned n). The body sees only float and double: f16 and bf16
// compute in f32 and round once.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

// The type in which a stored format is computed.
template <class Stored> struct Compute { using Type = float; };
template <> struct Compute<double> { using Type = double; };

template <class Stored> __device__ typename Compute<Stored>::Type widen(Stored value) {
    return static_cast<typename Compute<Stored>::Type>(value);
}

template <class Stored> __device__ Stored narrow(typename Compute<Stored>::Type value) {
    return static_cast<Stored>(value);
}

#if __CUDA_ARCH__ < 800
// These GPUs cannot convert to bf16. CUDA's stand-in gives the same bits, but with two branches.
template <> __device__ inline __nv_bfloat16 narrow(float value) {
    const unsigned bits = __float_as_uint(value);
    return __ushort_as_bfloat16(isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}
#endif

__device__ inline unsigned element_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

#define UNARY_KERNEL(ENTRY, Stored, BODY)                                                          \
    extern "C" __global__ void ENTRY(const Stored* x, Stored* out, unsigned n) {                   \
        const unsigned i = element_index();                                                        \
        if (i < n) out[i] = narrow<Stored>(BODY(widen(x[i])));                                     \
    }

#define BINARY_KERNEL(ENTRY, Stored, BODY)                                                         \
    extern "C" __global__ void ENTRY(const Stored* x, const Stored* y, Stored* out, unsigned n) {  \
        const unsigned i = element_index();                                                        \
        if (i < n) out[i] = narrow<Stored>(BODY(widen(x[i]), widen(y[i])));                        \
    }

#define UNARY_KERNELS(NAME, BODY)                                                                  \
    UNARY_KERNEL(NAME##_f16, __half, BODY)                                                         \
    UNARY_KERNEL(NAME##_bf16, __nv_bfloat16, BODY)                                                 \
    UNARY_KERNEL(NAME##_f32, float, BODY)                                                          \
    UNARY_KERNEL(NAME##_f64, double, BODY)

#define BINARY_KERNELS(NAME, BODY)                                                                 \
    BINARY_KERNEL(NAME##_f16, __half, BODY)                                                        \
    BINARY_KERNEL(NAME##_bf16, __nv_bfloat16, BODY)                                                \
    BINARY_KERNEL(NAME##_f32, float, BODY)                                                         \
    BINARY_KERNEL(NAME##_f64, double, BODY)
