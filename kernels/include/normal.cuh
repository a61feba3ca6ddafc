// The normal distribution function, with full relative accuracy in the left tail.
#pragma once

#include "exponential.cuh"

// fit_kernels mills_numerator --of "erfcx(x / sqrt(2)) / 2 * (x + 1.25)" --at "1/x - 4"
//     --on 0..0.25 --center 0.125 --split 1 --degrees 11,25
__device__ inline TwoTerm<float> mills_numerator(float x) {
    return horner(x - 0.125f, TwoTerm<float>{0.49565586f, -9.1767977e-10f}, 1.1144233f, 2.8860605f,
                  -5.464807f, -100.28896f, -518.194f, -1274.6117f, 273.24503f, 10417.425f,
                  13009.537f, -57424.414f, -118508.734f);
}
__device__ inline TwoTerm<double> mills_numerator(double x) {
    return horner(x - 0.125, TwoTerm<double>{0.4956558668353369, 6.587286735934934e-18},
                  1.114423261709117, 2.886044707791373, -5.46483825618561, -100.27678270031139,
                  -518.1627960288637, -1278.079945600328, 264.07261903671787, 10873.331377516626,
                  14202.779955366055, -86641.53374335133, -192481.6485635116, 862532.6640831577,
                  2000583.056396658, -10770960.599361196, -15993597.992977751, 149550243.00586796,
                  20432984.461651776, -2020759369.0593786, 2915082801.237373, 23472754936.778107,
                  -76411341688.66853, -200136671216.70944, 1083107919288.468, 908913135746.8925,
                  -7280193950642.886);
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
