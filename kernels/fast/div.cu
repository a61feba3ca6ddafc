// x / y under fast math: the dividend times an approximate reciprocal.
// nvcc-flags: --use_fast_math
#include "elementwise.cuh"

// Not inlined, to show that the flag reaches the functions that a kernel calls.
__device__ __noinline__ float divide(float x, float y) { return x / y; }

BINARY_KERNEL(div_f32_fast, float, divide)
