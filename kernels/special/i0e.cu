// The scaled modified Bessel function I0(x) e^-|x|. bessel_i.cuh has the method.
//
// Worst f32 input: 0x1.08463ep+0, 1.32 ULP.
// Worst f64 input found: 0x1.003cca056b8dp+0, 1.56 ULP.
//
// nvcc-flags: -fmad=false
#include "bessel_i.cuh"
#include "vectorized.cuh"

VECTORIZED_UNARY_KERNELS(i0e, scaled_bessel_i<0>)
