// The modified Bessel function I1, finite up to its true overflow. bessel_i.cuh has the method.
//
// Worst f32 input: 0x1.21f31ap+2, 1.69 ULP.
// Worst f64 input found: -0x1.7fdfaa287d40dp+1, 1.71 ULP.
//
// nvcc-flags: -fmad=false
#include "bessel_i.cuh"
#include "elementwise.cuh"

UNARY_KERNELS(i1, bessel_i<1>)
