// sqrtf under fast math: the hardware's square root.
// nvcc-flags: --use_fast_math
#include "elementwise.cuh"

UNARY_KERNEL(sqrt_f32_fast, float, sqrtf)
