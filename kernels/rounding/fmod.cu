// fmodf and fmod of CUDA's math library.
#include "elementwise.cuh"

BINARY_KERNELS(fmod, fmod)
