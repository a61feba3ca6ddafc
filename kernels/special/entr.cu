// The entropy term -x log x, from a two-term logarithm.
//
// Worst f32 input: 0x1.1394p-132, 1.00 ULP.
// Worst f64 input found: 0x1.68f82b7f2da5fp-1, 1.05 ULP.
//
// nvcc-flags: -fmad=false
#include "logarithm.cuh"
#include "vectorized.cuh"

template <class T> __device__ T entr(T x) {
    if (x == 0) return 0;
    if (x < 0 || x == infinity<T>()) return -infinity<T>();
    const TwoTerm<T> logarithm = two_term_log(x);
    return fma(-x, logarithm.hi, -x * logarithm.lo);
}

VECTORIZED_UNARY_KERNELS(entr, entr)
