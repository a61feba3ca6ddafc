// x tanh(softplus(x)). With e = exp(x) the tanh is e (e + 2) / (e (e + 2) + 2), where nothing cancels.
// For x < 0 the first e keeps its power of two until the end, so that the tail does not underflow early.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "scaled.cuh"

template <class T> __device__ T mish(T x) {
    if (x > 20) return x;
    const Scaled<T> growth = scaled_exp<T>({x, 0});
    const T scale = ldexp(T(1), growth.exponent);
    const TwoTerm<T> numerator = growth.mantissa * (growth.mantissa * scale + T(2));
    const T ratio = (numerator / (numerator * scale + T(2))).rounded();
    // The clamp keeps x = -inf from making NaN of a result that is zero.
    return ldexp(ratio * fmax(x, T(-EXP_SATURATION)), growth.exponent);
}

UNARY_KERNELS(mish, mish)
