// Activations as a library might ship them, faults included. docs/cuda.md checks this file.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

__device__ float op_sigmoid(float x) { return 1 / (1 + expf(-x)); }
__device__ float op_softplus(float x) { return x > 20 ? x : log1pf(expf(x)); }
__device__ float op_tanh(float x) { return tanhf(x); }

template <float (*op)(float), typename T>
__global__ void map(const T *in, T *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = T(op(float(in[i])));
}

#define INSTANTIATE(op)                                                  \
    template __global__ void map<op>(const float *, float *, int);       \
    template __global__ void map<op>(const __half *, __half *, int);     \
    template __global__ void map<op>(const __nv_bfloat16 *, __nv_bfloat16 *, int);

INSTANTIATE(op_sigmoid)
INSTANTIATE(op_softplus)
INSTANTIATE(op_tanh)

// It launches too few blocks unless n is a multiple of 256.
void launch_tanh(const float *in, float *out, int n, cudaStream_t stream) {
    map<op_tanh><<<n / 256, 256, 0, stream>>>(in, out, n);
}
