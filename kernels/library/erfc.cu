// erfcf and erfc of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(erfc, erfc)
