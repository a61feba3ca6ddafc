// A product with an exponential, which overflows or underflows only if the product does.
#pragma once

#include "horner.cuh"

// fit_kernels expm1_tail --of "(expm1(x) - x) / x^2" --against "exp(x) / x^2"
//     --on -0.347..0.347 --degrees 4,9
__device__ inline float expm1_tail(float x) {
    return horner(x, 4.9999994e-1f, 1.666652e-1f, 4.166824e-2f, 8.368827e-3f, 1.382324e-3f);
}
__device__ inline double expm1_tail(double x) {
    return horner(x, 5.000000000000011e-1, 1.6666666666666424e-1, 4.166666666652656e-2,
                  8.333333333486855e-3, 1.388888894452561e-3, 1.984126952346926e-4,
                  2.4801492197392254e-5, 2.7557570796113966e-6, 2.7630565319640844e-7,
                  2.5005170928565532e-8);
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
