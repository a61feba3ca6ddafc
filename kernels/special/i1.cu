// The modified Bessel function I1, finite up to its true overflow. bessel_i.cuh has the method.
//
// nvcc-flags: -fmad=false
#include "bessel_i.cuh"
#include "elementwise.cuh"

UNARY_KERNELS(i1, bessel_i<1>)
