// The natural logarithm as two terms, whose sum is within about half an ULP.
#pragma once

#include "horner.cuh"

// fit_kernels log1p_tail --of "(log1p(x) - x) / x^2" --against "log1p(x) / x^2"
//     --on -0.293..0.4143 --degrees 8,19
__device__ inline float log1p_tail(float x) {
    return horner(x, -0.49999988f, 0.33333325f, -0.250016f, 0.20002002f, -0.16608754f, 0.1418115f,
                  -0.13244762f, 0.12909202f, -0.076235786f);
}
__device__ inline double log1p_tail(double x) {
    return horner(x, -0.5000000000000003, 0.33333333333333, -0.2499999999997641,
                  0.20000000000093546, -0.16666666671194974, 0.14285714278705977,
                  -0.12499999612588081, 0.1111111114978034, -0.10000017732214513,
                  0.09090925853607029, -0.08332866449863262, 0.07691462164454323,
                  -0.07149939863885311, 0.066856334660419, -0.061940132670406794,
                  0.05660528890153487, -0.05681494403838242, 0.06527452796405586,
                  -0.05995493586987573, 0.02609795977837669);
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
