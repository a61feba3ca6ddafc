// The modified Bessel function K1. bessel_k.cuh has the method.
//
// nvcc-flags: -fmad=false
#include "bessel_k.cuh"
#include "elementwise.cuh"

UNARY_KERNELS(modified_bessel_k1, bessel_k<1>)
