// Two-term numbers with an exponent of their own, and exp and log to match. A formula built from
// them neither overflows nor underflows on the way, and is rounded once at the end. These
// keep more bits than exponential.cuh and logarithm.cuh, and cost more.
#pragma once

#include "horner.cuh"
#include "real.cuh"
#include "two_term.cuh"

// mantissa 2^exponent, with a mantissa of moderate size.
template <class T> struct Scaled {
    TwoTerm<T> mantissa;
    int exponent;

    __device__ T rounded() const { return ldexp(mantissa.rounded(), exponent); }
    __device__ Scaled operator-() const { return {-mantissa, exponent}; }
    __device__ Scaled operator*(TwoTerm<T> factor) const { return {mantissa * factor, exponent}; }

    // The mantissa for an exponent that is no smaller. What is negligible there becomes zero.
    __device__ TwoTerm<T> aligned_to(int larger) const {
        const int gap = larger - exponent;
        const T scale = gap < EXPONENT_BIAS<T> ? power_of_two<T>(-gap) : 0;
        return {mantissa.hi * scale, mantissa.lo * scale};
    }

    __device__ Scaled operator+(Scaled other) const {
        const int larger = max(exponent, other.exponent);
        return {aligned_to(larger) + other.aligned_to(larger), larger};
    }
};

template <class T> __device__ Scaled<T> to_scaled(T x) {
    int exponent;
    const T mantissa = frexp(x, &exponent);
    return {{mantissa, 0}, exponent};
}

// No factor brings exp back into any format's range from here.
constexpr int EXP_SATURATION = 2048;

// exp(t) to about a twentieth of an ULP, as 2^k exp(r) with |r| <= ln(2)/2 and Taylor's series. An
// infinite t gives a finite result that is out of every range.
template <class T> __device__ Scaled<T> scaled_exp(TwoTerm<T> t) {
    if (fabs(t.hi) > EXP_SATURATION) t = {copysign(T(EXP_SATURATION), t.hi), 0};
    const T k = rint(t.hi * T(1.4426950408889634));
    const auto [r, r_lo] = exact_sum(fma(-k, ln_2<T>().hi, t.hi), fma(-k, ln_2<T>().lo, t.lo));

    const T from_8th = is_f32<T> ? T(1. / 40320)
                                 : horner(r, 1. / 40320, 1. / 362880, 1. / 3628800, 1. / 39916800,
                                          1. / 479001600, 1. / 6227020800, 1. / 87178291200);
    const T from_3rd = horner(r, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, from_8th);
    const TwoTerm<T> square = exact_product(r, r);
    const TwoTerm<T> to_1st = ordered_sum(T(1), r);
    const TwoTerm<T> to_2nd = ordered_sum(to_1st.hi, square.hi * T(0.5));
    const T leftovers = fma(r_lo, to_2nd.hi, fma(square.lo, T(0.5), to_1st.lo + to_2nd.lo));
    return {ordered_sum(to_2nd.hi, fma(square.hi * r, from_3rd, leftovers)), int(k)};
}

// log(a) for finite a > 0, with about ten bits to spare, so that it can serve as an exponent.
// With a = 2^k m and m near 1, log(m) = 2 atanh(s) for s = (m - 1) / (m + 1).
template <class T> __device__ TwoTerm<T> precise_log(TwoTerm<T> a) {
    int k;
    T m = frexp(a.hi, &k);
    if (m < T(0.7071067811865476)) {
        m *= 2;
        k -= 1;
    }
    const TwoTerm<T> s = TwoTerm<T>{m - 1, 0} / exact_sum(m, T(1));
    const TwoTerm<T> square = s * s;
    const T z = square.hi;
    const T from_13th = is_f32<T> ? T(1. / 13)
                                  : horner(z, 1. / 13, 1. / 15, 1. / 17, 1. / 19, 1. / 21, 1. / 23, 1. / 25);
    const T from_5th = horner(z, 1. / 5, 1. / 7, 1. / 9, 1. / 11, from_13th);
    const TwoTerm<T> from_3rd = two_term<T>(1. / 3, 0x1p-54 / 3) + square * from_5th;
    const TwoTerm<T> log_m = (s + s * square * from_3rd) * T(2);
    return ln_2<T>() * T(k) + log_m + a.lo / a.hi;
}
