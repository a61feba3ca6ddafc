// 1 / sqrt(x) in two steps, the one operation of TileLang's table that is not bundled.
#include "elementwise.cuh"

__device__ float precise(float x) { return 1.0f / sqrtf(x); }

// In the table's "CUDA Fast" row only the root is approximate. Under --use_fast_math the compiler
// would make one rsqrt of both steps.
__device__ float fast(float x) {
    float root;
    asm("sqrt.approx.f32 %0, %1;" : "=f"(root) : "f"(x));
    return 1.0f / root;
}

UNARY_KERNEL(inv_sqrt_precise, float, precise)
UNARY_KERNEL(inv_sqrt_fast, float, fast)
