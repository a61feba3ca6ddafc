// The modified Bessel function I0, finite up to its true overflow. bessel_i.cuh has the method.
//
// Worst f32 input: 0x1.a59002p+2, 1.38 ULP.
// Worst f64 input found: 0x1.5d7fb43c9b9b9p+4, 1.55 ULP.
//
// nvcc-flags: -fmad=false
#include "bessel_i.cuh"
#include "elementwise.cuh"

UNARY_KERNELS(i0, bessel_i<0>)
