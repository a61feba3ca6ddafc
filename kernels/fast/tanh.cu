// tanhf under fast math: the hardware's tanh.
// nvcc-flags: --use_fast_math
#include "elementwise.cuh"

UNARY_KERNEL(tanh_f32_fast, float, tanhf)
