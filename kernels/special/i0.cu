// The modified Bessel function I0, finite up to its true overflow. bessel_i.cuh has the method.
//
// nvcc-flags: -fmad=false
#include "bessel_i.cuh"
#include "elementwise.cuh"

UNARY_KERNELS(i0, bessel_i<0>)
