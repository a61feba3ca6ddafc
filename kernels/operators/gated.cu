// An activation of one tensor, times another.
// nvcc-flags: -arch=sm_80 -fmad=false
#include "rows.cuh"

// x sigmoid(z). The exponent is never positive, so nothing overflows.
__device__ float times_sigmoid(float x, float z) {
    const float e = expf(-fabsf(z));
    return z == -CUDART_INF_F ? -0.f : x * (z < 0 ? e : 1) / (1 + e);
}

template <class T, class Argument> __device__ void gate(const T* a, const T* b, T* out, int cols, Argument argument) {
    a = own_row(a, cols), b = own_row(b, cols), out = own_row(out, cols);
    FOR_OWN(i, cols) out[i] = T(times_sigmoid(a[i], argument(a[i])) * float(b[i]));
}

template <class T> __device__ void swiglu(const T* a, const T* b, T* out, int cols) {
    gate(a, b, out, cols, [](float x) { return x; });
}

// (1 + tanh(u)) / 2 would cancel for negative u. It equals sigmoid(2u), which does not.
template <class T> __device__ void geglu(const T* a, const T* b, T* out, int cols) {
    gate(a, b, out, cols, [](float x) { return x * (1.5957691216f + 0.0713548163f * x * x); });
}

OPERATOR(swiglu, (const T* a, const T* b, T* out, int cols), (a, b, out, cols))
OPERATOR(geglu, (const T* a, const T* b, T* out, int cols), (a, b, out, cols))
