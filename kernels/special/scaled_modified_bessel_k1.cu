// The scaled modified Bessel function K1(x) e^x. bessel_k.cuh has the method.
//
// Worst f32 input: 0x1.771588p-2, 1.32 ULP.
// Worst f64 input found: 0x1.6be289c465b49p-2, 1.75 ULP.
//
// nvcc-flags: -fmad=false
#include "bessel_k.cuh"
#include "elementwise.cuh"

UNARY_KERNELS(scaled_modified_bessel_k1, scaled_bessel_k<1>)
