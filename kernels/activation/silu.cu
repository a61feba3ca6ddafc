// x sigmoid(x), with x multiplied in before the sigmoid can underflow.
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "logistic.cuh"

template <class T> __device__ T silu(T x) { return logistic_times<T>({x, 0}, x); }

UNARY_KERNELS(silu, silu)
