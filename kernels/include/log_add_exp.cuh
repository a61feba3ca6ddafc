// log(exp(x) + exp(y)), shared by logaddexp, softplus and logsigmoid.
#pragma once

#include "scaled.cuh"

// The larger argument plus log1p(exp(-gap)). The gap is kept exact, since exp magnifies its rounding.
template <class T> __device__ T log_add_exp(T x, T y) {
    if (isnan(x) || isnan(y)) return not_a_number<T>();
    const T larger = fmax(x, y);
    if (isinf(larger)) return larger;
    const Scaled<T> ratio = scaled_exp(exact_sum(fmin(x, y), -larger));
    const T sum = larger + log1p(ratio.rounded());
    // When two subnormals cancel, the unrounded ratio tells on which side of zero the truth lies.
    const bool cancelled = sum == 0 && larger != 0;
    return cancelled ? copysign(T(0), (to_scaled(larger) + ratio).mantissa.rounded()) : sum;
}
