// log2f under fast math: the hardware's log2.
// nvcc-flags: --use_fast_math
#include "elementwise.cuh"

UNARY_KERNEL(log2_f32_fast, float, log2f)
