// tanf and tan of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(tan, tan)
