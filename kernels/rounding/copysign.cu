// copysignf and copysign of CUDA's math library.
#include "elementwise.cuh"

BINARY_KERNELS(copysign, copysign)
