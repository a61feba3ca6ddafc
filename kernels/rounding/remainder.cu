// The remainder with the sign of y, as in PyTorch. x - y * floor(x / y) would lose it in the
// rounding of a large quotient; fmod is exact.
#include "elementwise.cuh"

template <class T> __device__ T floored_remainder(T x, T y) {
    const T rest = fmod(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

BINARY_KERNELS(remainder, floored_remainder)
