// The product shared by xlogy and xlog1py.
#pragma once

#include "scaled.cuh"

// x logarithm, where logarithm is the library's log(argument), and 0 where x is 0 unless the argument
// is NaN. From the top binade on the logarithm is taken again in two terms, so that its rounding
// does not decide whether the product overflows.
template <class T> __device__ T times_log(T x, T logarithm, TwoTerm<T> argument) {
    if (x == 0 && !isnan(argument.hi)) return 0;
    const T product = x * logarithm;
    const bool huge = fabs(product) >= power_of_two<T>(EXPONENT_BIAS<T>);
    if (!huge || isinf(x) || isinf(logarithm)) return product;
    return (precise_log(argument) * (x * T(0x1p-12))).rounded() * T(0x1p12);
}
