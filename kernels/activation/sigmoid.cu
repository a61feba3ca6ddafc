// 1 / (1 + exp(-x)), right down into the subnormals.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "logistic.cuh"

template <class T> __device__ T sigmoid(T x) { return logistic_times<T>({x, 0}, 1); }

UNARY_KERNELS(sigmoid, sigmoid)
