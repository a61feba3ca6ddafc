// Orthogonal polynomials by their three-term recurrence.
//
// The recurrence runs in two-term arithmetic, which leaves the final rounding as the only error
// except next to a zero. Powers of two are kept apart in an integer, so nothing overflows before
// the result does. A family supplies:
//
//     odd_or_even                      whether every degree has only odd or only even powers
//     first(x)                         P_1
//     next(x, k, current, previous)    P_{k+1} from P_k and P_{k-1}
#pragma once

#include "real.cuh"
#include "two_term.cuh"

constexpr int MAX_DEGREE = 1024;

// Past 2^this only the highest power of x counts, and under 2^-this only the lowest.
template <class T> constexpr int EXTREME_EXPONENT = is_f32<T> ? 40 : 80;

// The argument as x 2^shift, with x of moderate size.
template <class T> struct Moderated {
    T x;
    int shift;
};

template <class T> __device__ Moderated<T> moderate(T x, bool raise_tiny) {
    constexpr int limit = EXTREME_EXPONENT<T>;
    constexpr int past_every_format = 2048;
    int exponent = past_every_format;
    const T mantissa = isinf(x) ? copysign(T(1), x) : frexp(x, &exponent);
    if (exponent > limit) return {mantissa * power_of_two<T>(limit), exponent - limit};
    if (exponent < -limit && raise_tiny) return {mantissa * power_of_two<T>(-limit), exponent + limit};
    return {x, 0};
}

// NaN unless the degree is an integer from 0 to MAX_DEGREE.
template <class Family, class T> __device__ T polynomial(T argument, T degree) {
    const bool valid_degree = degree >= 0 && degree <= MAX_DEGREE && degree == floor(degree);
    if (isnan(argument) || !valid_degree) return not_a_number<T>();
    const int n = int(degree);
    if (n == 0) return 1;

    const auto [x, shift] = moderate(argument, Family::odd_or_even);
    const int dominant_power = shift > 0 ? n : n % 2;
    int exponent = shift * dominant_power;

    // One step grows the values by less than 2^rescale_bits.
    constexpr int rescale_bits = EXTREME_EXPONENT<T> + 16;
    const T shrink = power_of_two<T>(-rescale_bits);
    TwoTerm<T> previous = {1, 0};
    TwoTerm<T> current = Family::first(x);
#pragma unroll 1
    for (int k = 1; k < n; ++k) {
        if (fabs(current.hi) > T(0x1p24)) {
            previous = {previous.hi * shrink, previous.lo * shrink};
            current = {current.hi * shrink, current.lo * shrink};
            exponent += rescale_bits;
        }
        const TwoTerm<T> next = Family::next(x, T(k), current, previous);
        previous = current;
        current = exact_sum(next.hi, next.lo);
    }
    return ldexp(current.rounded(), exponent);
}
