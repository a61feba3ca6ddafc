// The modified Bessel function K0. bessel_k.cuh has the method.
//
// Worst f32 input: 0x1.0f3efcp+4, 1.40 ULP.
// Worst f64 input found: 0x1.00138cc872b21p+0, 1.54 ULP.
//
// nvcc-flags: -fmad=false
#include "bessel_k.cuh"
#include "elementwise.cuh"

UNARY_KERNELS(modified_bessel_k0, bessel_k<0>)
