// The normal distribution function, with full relative accuracy in the left tail.
#pragma once

#include "exponential.cuh"

// fit_kernels mills_numerator --of "erfcx(x / sqrt(2)) / 2 * (x + 1.25)" --at "1/x - 4"
//     --on 0..0.25 --center 0.125 --split 1 --degrees 11,25
__device__ inline TwoTerm<float> mills_numerator(float x) {
    return horner(x - 1.25e-1f, TwoTerm<float>{4.9565586e-1f, -9.1773744e-10f}, 1.1144233e0f,
                  2.8860605e0f, -5.464807e0f, -1.0028896e2f, -5.18194e2f, -1.2746117e3f,
                  2.7324503e2f, 1.0417425e4f, 1.3009537e4f, -5.7424414e4f, -1.18508734e5f);
}
__device__ inline TwoTerm<double> mills_numerator(double x) {
    return horner(x - 1.25e-1, TwoTerm<double>{4.956558668353369e-1, 6.58676318025266e-18},
                  1.114423261709117e0, 2.886044707791373e0, -5.464838256185609e0,
                  -1.002767827003114e2, -5.181627960288662e2, -1.278079945600297e3,
                  2.640726190394093e2, 1.0873331377490445e4, 1.4202779953839572e4,
                  -8.664153373175833e4, -1.9248164804251524e5, 8.625326610101763e5,
                  2.0005829419276775e6, -1.077096008091313e7, -1.5993581246224515e7,
                  1.495501859144348e8, 2.043133606072357e7, -2.02075527875169e9,
                  2.9151906573992157e9, 2.3472571128551918e10, -7.641583873981342e10,
                  -2.0013196560909213e11, 1.0832160321916343e12, 9.088607732200409e11,
                  -7.281334329017073e12);
}

// ndtr(-x) e^(x^2/2) for x >= 0. The factor x + 1.25 leaves a nearly constant function, and a
// Moebius map lets one polynomial cover the whole axis: Shepherd and Laframboise, "Chebyshev
// approximation of (1 + 2x) exp(x^2) erfc x in 0 <= x < inf", Math. Comp. 36 (1981).
template <class T> __device__ TwoTerm<T> scaled_normal_tail(T x) {
    return mills_numerator(rough_reciprocal(add_rn(x, T(4)))) / exact_sum(x, T(1.25));
}

// Past this, even x ndtr(-x) rounds to zero.
template <class T> __device__ constexpr T normal_tail_end() { return by_type<T>(15, 39); }

// factor e^(-x^2/2) for |x| up to normal_tail_end. Rounding x^2 would cost x^2/2 ULP.
template <class T> __device__ T times_gaussian(TwoTerm<T> factor, T x) {
    return times_exp(factor, exact_product(mul_rn(T(-0.5), x), x));
}

// factor ndtr(x), rounded into the subnormals only at the end. The factor is 1, or x for gelu.
template <class T> __device__ T normal_cdf_times(T x, T factor) {
    const T distance = fabs(x);
    if (distance > normal_tail_end<T>()) return x > 0 ? factor : copysign(T(0), factor);
    const T tail = times_gaussian(scaled_normal_tail(distance) * factor, distance);
    return copysign(x > 0 ? sub_rn(factor, tail) : tail, factor);
}
