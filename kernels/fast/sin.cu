// sinf under fast math: the hardware's sine.
// nvcc-flags: --use_fast_math
#include "elementwise.cuh"

UNARY_KERNEL(sin_f32_fast, float, sinf)
