// logf under fast math: the hardware's log2, times ln(2).
// nvcc-flags: --use_fast_math
#include "elementwise.cuh"

UNARY_KERNEL(log_f32_fast, float, logf)
