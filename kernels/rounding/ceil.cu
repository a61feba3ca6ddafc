// ceilf and ceil of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(ceil, ceil)
