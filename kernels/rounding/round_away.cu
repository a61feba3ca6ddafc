// roundf and round of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(round_away, round)
