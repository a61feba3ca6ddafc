// sin(x) / x. CUDA's sine reduces its argument exactly, so the relative error stays small next to
// every zero, and the division is correctly rounded, into the subnormals too.
//
// Worst f32 input: 0x1.230a04p+16, 2.90 ULP.
// Worst f64 input found: -0x1.038ee79f9a03cp+11, 2.47 ULP.
//
// nvcc-flags: -fmad=false
#include "vectorized.cuh"

template <class T> __device__ T spherical_bessel_j0(T x) {
    if (x == 0) return 1;
    if (isinf(x)) return 0;
    return sin(x) / x;
}

VECTORIZED_UNARY_KERNELS(spherical_bessel_j0, spherical_bessel_j0)
