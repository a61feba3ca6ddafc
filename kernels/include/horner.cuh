// Polynomials by Horner's rule, one fma a coefficient.
#pragma once

template <class T, class Constant> __device__ T horner(T, Constant c0) { return T(c0); }

// c0 + c1 x + c2 x^2 + ...
template <class T, class Constant, class... Higher>
__device__ T horner(T x, Constant c0, Higher... higher) {
    return fma(horner(x, higher...), x, T(c0));
}
