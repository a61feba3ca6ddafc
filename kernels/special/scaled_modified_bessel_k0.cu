// The scaled modified Bessel function K0(x) e^x. bessel_k.cuh has the method.
//
// nvcc-flags: -fmad=false
#include "bessel_k.cuh"
#include "elementwise.cuh"

UNARY_KERNELS(scaled_modified_bessel_k0, scaled_bessel_k<0>)
