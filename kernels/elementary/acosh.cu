// acoshf and acosh of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(acosh, acosh)
