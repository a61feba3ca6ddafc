// The sweep's code as PTX: for a driver that is too old for native.fatbin, and for tests on the CPU device.
//
// nvcc-flags: -arch=sm_80 -fmad=false

#include "advance.cuh"
#include "search.cuh"
#include "settle.cuh"
