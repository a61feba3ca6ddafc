// The four kinds of Chebyshev polynomial share P_{k+1} = 2t P_k - P_{k-1} (DLMF 18.9.1) and differ in
// P_1 = slope t + offset. A shifted one is taken at t = 2x - 1, which two terms hold exactly.
#pragma once

#include "recurrence.cuh"

enum class Interval { standard, shifted };

template <int slope, int offset, Interval interval> struct Chebyshev {
    static constexpr bool odd_or_even = offset == 0 && interval == Interval::standard;

    template <class T> __device__ static TwoTerm<T> first(T x) {
        if (interval == Interval::shifted) return exact_sum(2 * slope * x, T(offset - slope));
        return exact_sum(slope * x, T(offset));
    }

    template <class T>
    __device__ static TwoTerm<T> next(T x, T, TwoTerm<T> current, TwoTerm<T> previous) {
        if (interval == Interval::shifted) return current * exact_sum(4 * x, T(-2)) + -previous;
        return current * (2 * x) + -previous;
    }
};
