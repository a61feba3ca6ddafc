// expf under fast math: 2^(x log2(e)), with the product rounded once.
// nvcc-flags: --use_fast_math
#include "elementwise.cuh"

UNARY_KERNEL(exp_f32_fast, float, expf)
