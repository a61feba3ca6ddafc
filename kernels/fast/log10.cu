// log10f under fast math: the hardware's log2, times log10(2).
// nvcc-flags: --use_fast_math
#include "elementwise.cuh"

UNARY_KERNEL(log10_f32_fast, float, log10f)
