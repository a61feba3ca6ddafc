// cosf under fast math: the hardware's cosine.
// nvcc-flags: --use_fast_math
#include "elementwise.cuh"

UNARY_KERNEL(cos_f32_fast, float, cosf)
