// The scaled modified Bessel function I0(x) e^-|x|. bessel_i.cuh has the method.
//
// nvcc-flags: -fmad=false
#include "bessel_i.cuh"
#include "vectorized.cuh"

VECTORIZED_UNARY_KERNELS(i0e, scaled_bessel_i<0>)
