// rintf and rint of CUDA's math library.
// PyTorch's round has ties to even. CUDA's round is round_away.
#include "elementwise.cuh"

UNARY_KERNELS(round, rint)
