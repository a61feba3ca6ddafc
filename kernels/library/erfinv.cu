// erfinvf and erfinv of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(erfinv, erfinv)
