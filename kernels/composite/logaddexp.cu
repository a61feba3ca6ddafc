// log(exp(x) + exp(y)).
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "log_add_exp.cuh"

BINARY_KERNELS(logaddexp, log_add_exp)
