// The scaled modified Bessel function I1(x) e^-|x|. bessel_i.cuh has the method.
//
// Worst f32 input: 0x1.35b30ep+1, 1.43 ULP.
// Worst f64 input found: -0x1.2f4bdddd8cadp+1, 1.57 ULP.
//
// nvcc-flags: -fmad=false
#include "bessel_i.cuh"
#include "vectorized.cuh"

VECTORIZED_UNARY_KERNELS(i1e, scaled_bessel_i<1>)
