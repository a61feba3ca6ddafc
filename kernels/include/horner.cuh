// Polynomials by Horner's rule, one fma a coefficient.
#pragma once

#include "two_term.cuh"

template <class T, class Constant> __device__ T horner_step(T higher, T x, Constant c) {
    return fma(higher, x, T(c));
}

// Recovers the rounding error of the step, as long as c is the larger part of the sum.
template <class T> __device__ TwoTerm<T> horner_step(T higher, T x, TwoTerm<T> c) {
    const T hi = fma(higher, x, c.hi);
    return {hi, add_rn(fma(higher, x, sub_rn(c.hi, hi)), c.lo)};
}

template <class T> __device__ TwoTerm<T> horner_step(TwoTerm<T> higher, T x, TwoTerm<T> c) {
    const TwoTerm<T> sum = horner_step(higher.hi, x, c);
    return {sum.hi, fma(higher.lo, x, sum.lo)};
}

template <class T, class Constant> __device__ T horner(T, Constant c0) { return T(c0); }

// c0 + c1 x + c2 x^2 + ... If the first coefficients are two-term numbers, so is the result.
template <class T, class Constant, class... Higher>
__device__ auto horner(T x, Constant c0, Higher... higher) {
    return horner_step(horner(x, higher...), x, c0);
}
