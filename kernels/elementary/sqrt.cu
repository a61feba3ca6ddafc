// sqrtf and sqrt of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(sqrt, sqrt)
