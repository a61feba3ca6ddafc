// The logarithm of the normal distribution function. With the scaled tail G of normal.cuh it is
// log G(-x) - x^2/2 for x <= 0, and log1p(-G(x) e^(-x^2/2)) for x > 0. Neither form cancels.
//
// Worst f32 input: 0x1.8f5618p-1, 2.75 ULP.
// Worst f64 input found: 0x1.8cb521ec72efcp-1, 2.95 ULP.
//
// nvcc-flags: -fmad=false
#include "logarithm.cuh"
#include "normal.cuh"
#include "vectorized.cuh"

// 1 - p without rounding, for p from 0 to 1/2.
template <class T> __device__ NearOne<T> complement(T p) {
    if (p < T(0.2929)) return {-p, 0};
    return {fma(T(-2), p, T(1)), -1};
}

template <class T> __device__ T log_ndtr(T x) {
    if (x > normal_tail_end<T>()) return T(-0.0);
    // Past 2^30, log G is lost in the rounding of x^2/2.
    const TwoTerm<T> scaled_tail = scaled_normal_tail(at_most(fabs(x), T(0x1p30)));
    const bool right = x > 0;
    const NearOne<T> argument =
        right ? complement(times_gaussian(scaled_tail, x)) : near_one(scaled_tail.rounded());
    const T logarithm = two_term_log(argument).hi;
    return right ? -fabs(logarithm) : fma(T(-0.5) * x, x, logarithm);
}

VECTORIZED_UNARY_KERNELS(log_ndtr, log_ndtr)
