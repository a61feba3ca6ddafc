// powf under fast math: 2^(y log2(x)).
// nvcc-flags: --use_fast_math
#include "elementwise.cuh"

BINARY_KERNEL(pow_f32_fast, float, powf)
