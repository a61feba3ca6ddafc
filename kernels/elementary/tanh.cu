// tanhf and tanh of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(tanh, tanh)
