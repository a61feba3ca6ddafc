// The entropy term -x log x, from a two-term logarithm.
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
