// 1 / x under fast math: the hardware's approximate reciprocal.
// nvcc-flags: --use_fast_math
#include "elementwise.cuh"

__device__ float reciprocal(float x) { return 1 / x; }

UNARY_KERNEL(reciprocal_f32_fast, float, reciprocal)
