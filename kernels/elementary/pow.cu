// powf and pow of CUDA's math library.
#include "elementwise.cuh"

BINARY_KERNELS(pow, pow)
