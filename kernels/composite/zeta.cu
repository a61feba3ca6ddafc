// Hurwitz's zeta function, the sum of (q + k)^-x over k >= 0: a few terms one by one, and the rest by
// the Euler-Maclaurin formula (DLMF 25.11.5 and 2.10.1). The powers are taken in two terms with a
// separate exponent, since x magnifies every rounding of their bases.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "scaled.cuh"

// How many Bernoulli terms follow the integral. They suffice once w >= x + this.
template <class T> constexpr int CORRECTIONS = is_f32<T> ? 5 : 10;

template <class T> __device__ Scaled<T> power(TwoTerm<T> base, T exponent) {
    return scaled_exp(precise_log(base) * exponent);
}

// The sum from the base w on: w^(1 - x) (1 / (x - 1) + 1 / 2w + the Bernoulli terms).
template <class T> __device__ Scaled<T> tail(T x, TwoTerm<T> w) {
    // B_2j / (2j)!
    constexpr double bernoulli[] = {
        1. / 12, -1. / 720, 1. / 30240, -1. / 1209600, 1. / 47900160, -691. / 1307674368000,
        1. / 74724249600, -3617. / 10670622842880000., 43867. / 5109094217170944000.,
        -174611. / 802857662698291200000.};
    const T inverse = 1 / w.hi;
    T series = 0;
#pragma unroll
    for (int j = CORRECTIONS<T> - 1; j >= 0; --j) {
        const T growth = ((x + T(2 * j + 1)) * inverse) * ((x + T(2 * j + 2)) * inverse);
        series = fma(series, growth, T(bernoulli[j]));
    }
    const TwoTerm<T> rest = exact_product(x * inverse, series) + T(0.5);
    return power(w, 1 - x) * (TwoTerm<T>{1, 0} / (x - 1) + rest / w);
}

// For x > 1 and w > 0. The loop is short: either w soon passes x, or the terms fall quickly.
template <class T> __device__ __noinline__ Scaled<T> hurwitz(T x, TwoTerm<T> w) {
    // Below every format, but above where scaled_exp saturates.
    Scaled<T> sum = {{0, 0}, -EXP_SATURATION};
    while (w.hi < x + CORRECTIONS<T>) {
        const Scaled<T> term = power(w, -x);
        // For x near 1 the tail dwarfs its first term, so no term is negligible.
        if (x >= 2 && term.exponent < sum.exponent - FRACTION_BITS<T> - 9) return sum;
        sum = sum + term;
        w = w + T(1);
        w = ordered_sum(w.hi, w.lo);
    }
    return sum + tail(x, w);
}

// For an integer n and q < 0. The bases above zero start at `above`; those below zero have magnitudes
// from `below` on, less those from 1 - q on.
template <class T> __device__ T reflected(T n, T q) {
    const TwoTerm<T> above = exact_sum(q, -floor(q));
    const TwoTerm<T> below = exact_sum(ceil(q), -q);
    const TwoTerm<T> beyond = exact_sum(T(1), -q);
    const bool odd = n != 2 * floor(n / 2);
    if (odd && above.hi == T(0.5) && above.lo == 0) return hurwitz(n, beyond).rounded();

    // A base is at most 1/2, so this overflows already; a larger n would saturate both signs alike.
    n = fmin(n, T(EXP_SATURATION + odd));
    const Scaled<T> negative_bases = hurwitz(n, below) + -hurwitz(n, beyond);
    return (hurwitz(n, above) + (odd ? -negative_bases : negative_bases)).rounded();
}

template <class T> __device__ T zeta(T x, T q) {
    if (!(x >= 1) || isnan(q)) return not_a_number<T>();
    if (x == 1) return infinity<T>();
    if (isinf(q)) return q > 0 ? 0 : not_a_number<T>();
    if (q <= 0 && q == floor(q)) return infinity<T>();
    if (q < 0) return isfinite(x) && x == floor(x) ? reflected(x, q) : not_a_number<T>();
    // From here on every power is 0, 1 or infinite.
    return hurwitz<T>(fmin(x, T(0x1p70)), {q, 0}).rounded();
}

BINARY_KERNELS(zeta, zeta)
