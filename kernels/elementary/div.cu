// IEEE 754 division.
#include "elementwise.cuh"

template <class T> __device__ T divide(T x, T y) { return x / y; }

BINARY_KERNELS(div, divide)
