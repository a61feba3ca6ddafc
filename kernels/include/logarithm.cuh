// The natural logarithm as two terms, with a relative error of about a quarter of an ULP.
#pragma once

#include "horner.cuh"

// fit_kernels log1p_tail --of "(log1p(x) - x) / x^2" --against "log1p(x) / x^2"
//     --on -0.293..0.4143 --degrees 8,19
__device__ inline float log1p_tail(float x) {
    return horner(x, -4.9999988e-1f, 3.3333325e-1f, -2.50016e-1f, 2.0002002e-1f, -1.6608754e-1f,
                  1.418115e-1f, -1.3244762e-1f, 1.2909202e-1f, -7.6235786e-2f);
}
__device__ inline double log1p_tail(double x) {
    return horner(x, -5.000000000000003e-1, 3.3333333333333e-1, -2.4999999999976408e-1,
                  2.0000000000093565e-1, -1.6666666671195574e-1, 1.4285714278704317e-1,
                  -1.2499999612540134e-1, 1.1111111149787808e-1, -1.0000017734084844e-1,
                  9.090925856625709e-2, -8.33286641211919e-2, 7.691462047167914e-2,
                  -7.14994021794435e-2, 6.685635349130097e-2, -6.1940128717782234e-2,
                  5.660515166436706e-2, -5.68147774537207e-2, 6.527484309807202e-2,
                  -5.995578730760901e-2, 2.6098497469705585e-2);
}

// The number (1 + fraction) 2^exponent, where 1 + fraction lies in [sqrt(1/2), sqrt(2)].
template <class T> struct NearOne {
    T fraction, exponent;
};

// x must be normal and positive.
template <class T> __device__ NearOne<T> near_one(T x) {
    const Bits<T> exponent = (to_bits(x) - to_bits(T(0.7071067811865476))) >> FRACTION_BITS<T>;
    const T significand = from_bits(to_bits(x) - exponent * (Bits<T>(1) << FRACTION_BITS<T>));
    return {sub_rn(significand, T(1)), T(int(exponent))};
}

template <class T> __device__ TwoTerm<T> two_term_log(NearOne<T> x) {
    const T f = x.fraction;
    const T leading = fma(x.exponent, ln_2<T>().hi, f);
    const T lost = add_rn(fma(x.exponent, ln_2<T>().hi, -leading), f);
    const T rest = fma(mul_rn(f, f), log1p_tail(f), fma(x.exponent, ln_2<T>().lo, lost));
    return ordered_sum(leading, rest);
}

// x must be finite and positive, and may be subnormal.
template <class T> __device__ TwoTerm<T> two_term_log(T x) {
    const bool subnormal = x < power_of_two<T>(1 - EXPONENT_BIAS<T>);
    NearOne<T> reduced = near_one(subnormal ? mul_rn(x, T(0x1p64)) : x);
    if (subnormal) reduced.exponent = sub_rn(reduced.exponent, T(64));
    return two_term_log(reduced);
}
