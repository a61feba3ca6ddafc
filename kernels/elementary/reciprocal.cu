// IEEE 754 division of 1 by x.
#include "elementwise.cuh"

template <class T> __device__ T reciprocal(T x) { return 1 / x; }

UNARY_KERNELS(reciprocal, reciprocal)
