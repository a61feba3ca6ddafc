// A product with an exponential, which overflows or underflows only if the product does.
#pragma once

#include "horner.cuh"

// fit_kernels expm1_tail --of "(expm1(x) - x) / x^2" --against "exp(x) / x^2"
//     --on -0.347..0.347 --degrees 4,9
__device__ inline float expm1_tail(float x) {
    return horner(x, 0.49999994f, 0.1666652f, 0.04166824f, 0.008368827f, 0.001382324f);
}
__device__ inline double expm1_tail(double x) {
    return horner(x, 0.5000000000000011, 0.16666666666666424, 0.04166666666652656,
                  0.008333333333486855, 0.0013888888944525615, 0.00019841269523469395,
                  2.480149219738345e-5, 2.7557570795848557e-6, 2.763056532398611e-7,
                  2.500517105698546e-8);
}

// The largest |power| for times_exp: well past overflow and underflow of the result.
template <class T> __device__ constexpr T largest_power() { return by_type<T>(128, 1024); }

// factor e^power, within about 1.3 ULP. With power = k ln 2 + r (Cody and Waite, "Software Manual
// for the Elementary Functions", 1980) it is (factor + factor expm1(r)) 2^k.
template <class T> __device__ T times_exp(TwoTerm<T> factor, TwoTerm<T> power) {
    // Adding this rounds to a whole number, which lands in the low bits of the sum.
    const T shift = by_type<T>(0x1.8p23f, 0x1.8p52);
    const T shifted = fma(power.hi, T(1.4426950408889634), shift);
    const T k = sub_rn(shifted, shift);
    const T r = add_rn(fma(-k, ln_2<T>().hi, power.hi), fma(-k, ln_2<T>().lo, power.lo));
    const T growth = fma(mul_rn(r, r), expm1_tail(r), r);
    const T product = add_rn(factor.hi, fma(factor.hi, growth, fma(factor.lo, growth, factor.lo)));

    // 2^k may be out of range, but its halves are not, and only the second product rounds.
    const int exponent = int(to_bits(shifted) - to_bits(shift));
    const int half = exponent >> 1;
    return mul_rn(mul_rn(product, power_of_two<T>(half)), power_of_two<T>(exponent - half));
}

template <class T> __device__ T times_exp(TwoTerm<T> factor, T power) {
    return times_exp(factor, TwoTerm<T>{power, 0});
}
