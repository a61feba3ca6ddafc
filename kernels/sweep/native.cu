// The sweep's code, assembled for the GPUs of today, so that a sweep need not wait for the driver to do it.
//
// Both devices must round alike, so nothing is fused unless it says so.
// nvcc-flags: -fmad=false -fatbin

#include "advance.cuh"
#include "search.cuh"
#include "settle.cuh"
