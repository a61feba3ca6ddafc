// coshf and cosh of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(cosh, cosh)
