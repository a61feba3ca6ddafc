// erfcxf and erfcx of CUDA's math library.
#include "elementwise.cuh"

UNARY_KERNELS(erfcx, erfcx)
