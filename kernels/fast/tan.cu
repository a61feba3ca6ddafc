// tanf under fast math: the hardware's sine over its cosine.
// nvcc-flags: --use_fast_math
#include "elementwise.cuh"

UNARY_KERNEL(tan_f32_fast, float, tanf)
