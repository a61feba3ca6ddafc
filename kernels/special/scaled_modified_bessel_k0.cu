// The scaled modified Bessel function K0(x) e^x. bessel_k.cuh has the method.
//
// Worst f32 input: 0x1.7ec90cp-2, 1.22 ULP.
// Worst f64 input found: 0x1.6bb9c8d41fe98p-2, 1.45 ULP.
//
// nvcc-flags: -fmad=false
#include "bessel_k.cuh"
#include "elementwise.cuh"

UNARY_KERNELS(scaled_modified_bessel_k0, scaled_bessel_k<0>)
