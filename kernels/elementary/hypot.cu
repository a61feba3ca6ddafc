// hypotf and hypot of CUDA's math library.
#include "elementwise.cuh"

BINARY_KERNELS(hypot, hypot)
