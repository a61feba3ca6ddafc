// The modified Bessel function K0. bessel_k.cuh has the method.
//
// nvcc-flags: -fmad=false
#include "bessel_k.cuh"
#include "elementwise.cuh"

UNARY_KERNELS(modified_bessel_k0, bessel_k<0>)
