// Softmax, its relatives and their gradients.
// nvcc-flags: -arch=sm_80 -fmad=false
#include "rows.cuh"

// With the maximum subtracted, no exponential overflows and their sum is at least 1.
template <class T> struct Logits {
    const T* x;
    float top, total;

    __device__ Logits(const T* tensor, int cols) : x(own_row(tensor, cols)) {
        top = reduce<Max>(cols, [&](int i) { return float(x[i]); });
        total = reduce<Sum>(cols, [&](int i) { return expf(shifted(i)); });
    }
    __device__ float shifted(int i) const { return float(x[i]) - top; }
    __device__ float probability(int i) const { return expf(shifted(i)) / total; }
    // Not the logarithm of the probability, which underflows.
    __device__ float log_probability(int i) const { return shifted(i) - logf(total); }
};

template <class T> __device__ void softmax(const T* x, T* out, int cols) {
    const Logits<T> logits(x, cols);
    FOR_OWN(i, cols) own_row(out, cols)[i] = T(logits.probability(i));
}

template <class T> __device__ void log_softmax(const T* x, T* out, int cols) {
    const Logits<T> logits(x, cols);
    FOR_OWN(i, cols) own_row(out, cols)[i] = T(logits.log_probability(i));
}

template <class T> __device__ void logsumexp(const T* x, T* out, int cols) {
    const Logits<T> logits(x, cols);
    store_for_row(out, isinf(logits.top) ? logits.top : logits.top + logf(logits.total));
}

template <class T> __device__ void cross_entropy(const T* x, const long long* target, T* out, int cols) {
    store_for_row(out, -Logits<T>(x, cols).log_probability(target[blockIdx.x]));
}

template <class T> __device__ void softmax_backward(const T* grad, const T* x, T* grad_x, int cols) {
    const Logits<T> logits(x, cols);
    grad = own_row(grad, cols), grad_x = own_row(grad_x, cols);
    const float expected = reduce<Sum>(cols, [&](int i) { return float(grad[i]) * logits.probability(i); });
    FOR_OWN(i, cols) grad_x[i] = T((float(grad[i]) - expected) * logits.probability(i));
}

template <class T>
__device__ void cross_entropy_backward(const T* grad, const T* x, const long long* target, T* grad_x, int cols) {
    const Logits<T> logits(x, cols);
    FOR_OWN(i, cols) {
        const float surplus = logits.probability(i) - (i == target[blockIdx.x]);
        own_row(grad_x, cols)[i] = T(surplus * float(grad[blockIdx.x]));
    }
}

OPERATOR(softmax, (const T* x, T* out, int cols), (x, out, cols))
OPERATOR(log_softmax, (const T* x, T* out, int cols), (x, out, cols))
OPERATOR(logsumexp, (const T* x, T* out, int cols), (x, out, cols))
OPERATOR(cross_entropy, (const T* x, const long long* target, T* out, int cols), (x, target, out, cols))
OPERATOR(softmax_backward, (const T* grad, const T* x, T* grad_x, int cols), (grad, x, grad_x, cols))
OPERATOR(cross_entropy_backward, (const T* grad, const T* x, const long long* target, T* grad_x, int cols),
         (grad, x, target, grad_x, cols))
