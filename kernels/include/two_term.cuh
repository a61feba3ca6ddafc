// Numbers held as an unevaluated sum hi + lo, for the few steps that need about twice the
// precision. Dekker, "A floating-point technique for extending the available precision" (1971);
// Joldes, Muller and Popescu, "Tight and rigorous error bounds for basic building blocks of
// double-word arithmetic" (2017). Operands must be finite, or lo becomes NaN.
#pragma once

#include "real.cuh"

template <class T> struct TwoTerm {
    T hi, lo;

    __device__ T rounded() const { return add_rn(hi, lo); }
    __device__ TwoTerm operator-() const { return {-hi, -lo}; }
};

// A constant as its nearest double and the remainder, split again if T is float.
template <class T> __device__ constexpr TwoTerm<T> two_term(double nearest, double remainder) {
    return {T(nearest), T(nearest - double(T(nearest)) + remainder)};
}

template <class T> __device__ constexpr TwoTerm<T> ln_2() {
    return two_term<T>(0.6931471805599453, 2.3190468138462996e-17);
}

// a + b exactly, if |a| >= |b| or a is zero.
template <class T> __device__ TwoTerm<T> ordered_sum(T a, T b) {
    const T hi = add_rn(a, b);
    return {hi, sub_rn(b, sub_rn(hi, a))};
}

// a + b exactly.
template <class T> __device__ TwoTerm<T> exact_sum(T a, T b) {
    const T hi = add_rn(a, b);
    const T b_part = sub_rn(hi, a);
    return {hi, add_rn(sub_rn(a, sub_rn(hi, b_part)), sub_rn(b, b_part))};
}

// a b exactly, unless lo underflows.
template <class T> __device__ TwoTerm<T> exact_product(T a, T b) {
    const T hi = mul_rn(a, b);
    return {hi, fma(a, b, -hi)};
}

template <class T> __device__ TwoTerm<T> operator+(TwoTerm<T> a, T b) {
    const TwoTerm<T> sum = exact_sum(a.hi, b);
    return {sum.hi, add_rn(sum.lo, a.lo)};
}

template <class T> __device__ TwoTerm<T> operator+(TwoTerm<T> a, TwoTerm<T> b) {
    const TwoTerm<T> sum = exact_sum(a.hi, b.hi);
    return {sum.hi, add_rn(sum.lo, add_rn(a.lo, b.lo))};
}

template <class T> __device__ TwoTerm<T> operator*(TwoTerm<T> a, T b) {
    const TwoTerm<T> product = exact_product(a.hi, b);
    return {product.hi, fma(a.lo, b, product.lo)};
}

template <class T> __device__ TwoTerm<T> operator*(TwoTerm<T> a, TwoTerm<T> b) {
    const TwoTerm<T> product = a * b.hi;
    return {product.hi, fma(a.hi, b.lo, product.lo)};
}

template <class T> __device__ TwoTerm<T> operator/(TwoTerm<T> a, T b) {
    const T inverse = rough_reciprocal(b);
    const T hi = mul_rn(a.hi, inverse);
    return {hi, mul_rn(add_rn(fma(-hi, b, a.hi), a.lo), inverse)};
}

template <class T> __device__ TwoTerm<T> operator/(TwoTerm<T> a, TwoTerm<T> b) {
    const T inverse = rough_reciprocal(b.hi);
    const T hi = mul_rn(a.hi, inverse);
    return {hi, mul_rn(add_rn(fma(-hi, b.hi, a.hi), fma(-hi, b.lo, a.lo)), inverse)};
}

// The roots take one Newton step from the hardware's estimate. x must be normal and positive.
template <class T> __device__ TwoTerm<T> two_term_sqrt(T x) {
    const T inverse = rough_rsqrt(x);
    const T hi = mul_rn(x, inverse);
    return {hi, mul_rn(fma(-hi, hi, x), mul_rn(T(0.5), inverse))};
}

template <class T> __device__ TwoTerm<T> two_term_rsqrt(T x) {
    const T hi = rough_rsqrt(x);
    const TwoTerm<T> root = exact_product(x, hi);
    const T residual = fma(-root.lo, hi, fma(-root.hi, hi, T(1)));
    return {hi, mul_rn(residual, mul_rn(T(0.5), hi))};
}
