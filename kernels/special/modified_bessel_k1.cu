// The modified Bessel function K1. bessel_k.cuh has the method.
//
// Worst f32 input: 0x1.1d3412p+0, 1.51 ULP.
// Worst f64 input found: 0x1.bf0b2af5f3783p+7, 1.54 ULP.
//
// nvcc-flags: -fmad=false
#include "bessel_k.cuh"
#include "elementwise.cuh"

UNARY_KERNELS(modified_bessel_k1, bessel_k<1>)
