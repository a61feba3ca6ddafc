// atan2f and atan2 of CUDA's math library.
#include "elementwise.cuh"

BINARY_KERNELS(atan2, atan2)
