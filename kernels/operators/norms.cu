// Norms of rows, and their gradients.
// nvcc-flags: -arch=sm_80 -fmad=false
#include "rows.cuh"

// What turns a row into one of mean square 1: its centre, which RMSNorm takes to be zero, and a factor.
struct Moments {
    float centre, factor;

    template <class T> __device__ float normalize(T x) const { return (float(x) - centre) * factor; }
};

// Two passes: the mean of the squares less the square of the mean would cancel.
template <bool IS_CENTRED, class T> __device__ Moments moments_of(const T* row, int cols, float eps) {
    const float centre = IS_CENTRED ? mean_of(cols, [&](int i) { return float(row[i]); }) : 0;
    return {centre, rsqrtf(mean_of(cols, [&](int i) { return square(float(row[i]) - centre); }) + eps)};
}

template <class T> __device__ void l2_normalize(const T* x, T* out, int cols) {
    x = own_row(x, cols), out = own_row(out, cols);
    const float length = sqrtf(reduce<Sum>(cols, [&](int i) { return square(float(x[i])); }));
    FOR_OWN(i, cols) out[i] = T(float(x[i]) / length);
}

template <class T> __device__ void rms_norm(const T* x, const T* weight, T* out, int cols, float eps) {
    x = own_row(x, cols), out = own_row(out, cols);
    const Moments moments = moments_of<false>(x, cols, eps);
    FOR_OWN(i, cols) out[i] = T(moments.normalize(x[i]) * float(weight[i]));
}

template <class T> __device__ void layer_norm(const T* x, const T* weight, const T* bias, T* out, int cols, float eps) {
    x = own_row(x, cols), out = own_row(out, cols);
    const Moments moments = moments_of<true>(x, cols, eps);
    FOR_OWN(i, cols) out[i] = T(moments.normalize(x[i]) * float(weight[i]) + float(bias[i]));
}

// Whether this block is the last to get here. If so, it sees what the others' first threads wrote before.
__device__ bool is_last_block(unsigned* arrived) {
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        __threadfence();
        is_last = atomicAdd(arrived, 1) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    return is_last;
}

// The last block sums the columns in order, since atomic sums would differ from run to run.
template <bool IS_CENTRED, class T>
__device__ void norm_backward(const T* grad, const T* x, const T* weight, T* grad_x, T* grad_weight, T* grad_bias,
                              Moments* saved, unsigned* arrived, int cols, float eps) {
    const T *row = own_row(x, cols), *row_grad = own_row(grad, cols);
    const Moments moments = moments_of<IS_CENTRED>(row, cols, eps);
    const auto weighted = [&](int i) { return float(row_grad[i]) * float(weight[i]); };
    const float shift = IS_CENTRED ? mean_of(cols, weighted) : 0;
    const float slope = mean_of(cols, [&](int i) { return weighted(i) * moments.normalize(row[i]); });
    FOR_OWN(i, cols) own_row(grad_x, cols)[i] = T((weighted(i) - shift - slope * moments.normalize(row[i])) * moments.factor);

    if (threadIdx.x == 0) saved[blockIdx.x] = moments;
    if (!is_last_block(arrived)) return;
    FOR_OWN(i, cols) {
        float of_weight = 0, of_bias = 0;
        ROLLED for (size_t r = 0; r < gridDim.x; r++) {
            of_weight += float(grad[r * cols + i]) * saved[r].normalize(x[r * cols + i]);
            of_bias += float(grad[r * cols + i]);
        }
        grad_weight[i] = T(of_weight);
        if (IS_CENTRED) grad_bias[i] = T(of_bias);
    }
}

template <class... Arguments> __device__ void rms_norm_backward(Arguments... arguments) { norm_backward<false>(arguments...); }
template <class... Arguments> __device__ void layer_norm_backward(Arguments... arguments) { norm_backward<true>(arguments...); }

OPERATOR(l2_normalize, (const T* x, T* out, int cols), (x, out, cols))
OPERATOR(rms_norm, (const T* x, const T* weight, T* out, int cols, float eps), (x, weight, out, cols, eps))
OPERATOR(layer_norm, (const T* x, const T* weight, const T* bias, T* out, int cols, float eps),
         (x, weight, bias, out, cols, eps))
OPERATOR(rms_norm_backward,
         (const T* grad, const T* x, const T* weight, T* grad_x, T* grad_weight, Moments* saved, unsigned* arrived,
          int cols, float eps),
         (grad, x, weight, grad_x, grad_weight, (T*)nullptr, saved, arrived, cols, eps))
OPERATOR(layer_norm_backward,
         (const T* grad, const T* x, const T* weight, T* grad_x, T* grad_weight, T* grad_bias, Moments* saved,
          unsigned* arrived, int cols, float eps),
         (grad, x, weight, grad_x, grad_weight, grad_bias, saved, arrived, cols, eps))
