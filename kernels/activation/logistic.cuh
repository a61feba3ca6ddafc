// The logistic function 1 / (1 + exp(-z)), shared by sigmoid, silu and gelu_tanh.
#pragma once

#include "scaled.cuh"

// factor / (1 + exp(-z)). For z < 0 that is factor exp(z) / (1 + exp(z)), and the exponential's power
// of two is applied last, so that the product is right even where exp(z) alone would underflow.
template <class T> __device__ T logistic_times(TwoTerm<T> z, T factor) {
    const bool left = z.hi < 0;
    const Scaled<T> decay = scaled_exp(left ? z : -z);
    const T denominator = 1 + decay.aligned_to(0).hi;
    if (!left) return factor / denominator;
    // The clamp keeps an infinite factor from making NaN of a result that is zero.
    const T numerator = (decay.mantissa * fmax(factor, T(-EXP_SATURATION))).rounded();
    return ldexp(numerator / denominator, decay.exponent);
}
