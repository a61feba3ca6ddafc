// rsqrtf under fast math: the hardware's reciprocal square root.
// nvcc-flags: --use_fast_math
#include "elementwise.cuh"

UNARY_KERNEL(rsqrt_f32_fast, float, rsqrtf)
