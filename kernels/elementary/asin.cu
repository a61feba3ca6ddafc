// asinf and asin of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(asin, asin)
