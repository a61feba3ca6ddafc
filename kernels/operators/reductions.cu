// Sums, moments, the maximum and the running sum of each row.
// nvcc-flags: -arch=sm_80 -fmad=false
#include "rows.cuh"

template <class T> __device__ void sum(const T* x, T* out, int cols) {
    x = own_row(x, cols);
    store_for_row(out, reduce<Sum>(cols, [&](int i) { return float(x[i]); }));
}

template <class T> __device__ void mean(const T* x, T* out, int cols) {
    x = own_row(x, cols);
    store_for_row(out, mean_of(cols, [&](int i) { return float(x[i]); }));
}

// Two passes: the mean of the squares less the square of the mean would cancel.
template <class T> __device__ float squared_deviations(const T* row, int cols) {
    const float centre = mean_of(cols, [&](int i) { return float(row[i]); });
    return reduce<Sum>(cols, [&](int i) { return square(float(row[i]) - centre); });
}

template <class T> __device__ void var(const T* x, T* out, int cols) {
    store_for_row(out, squared_deviations(own_row(x, cols), cols) / (cols - 1));
}

template <class T> __device__ void population_var(const T* x, T* out, int cols) {
    store_for_row(out, squared_deviations(own_row(x, cols), cols) / cols);
}

template <class T> __device__ void amax(const T* x, T* out, int cols) {
    x = own_row(x, cols);
    store_for_row(out, reduce<Max>(cols, [&](int i) { return float(x[i]); }));
}

// Each warp scans its 32 values, then adds the totals of the warps and the tiles before it.
template <class T> __device__ void cumsum(const T* x, T* out, int cols) {
    __shared__ float of_warp[32];
    x = own_row(x, cols), out = own_row(out, cols);
    const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    float carry = 0;
    ROLLED for (int start = 0; start < cols; start += blockDim.x) {
        const int i = start + threadIdx.x;
        float running = i < cols ? float(x[i]) : 0;
        ROLLED for (int step = 1; step < 32; step *= 2) {
            const float before = __shfl_up_sync(~0u, running, step);
            if (lane >= step) running += before;
        }
        __syncthreads();
        if (lane == 31) of_warp[warp] = running;
        __syncthreads();
        ROLLED for (unsigned other = 0; other < blockDim.x / 32; other++) {
            if (other == warp && i < cols) out[i] = T(carry + running);
            carry += of_warp[other];
        }
    }
}

OPERATOR(sum, (const T* x, T* out, int cols), (x, out, cols))
OPERATOR(mean, (const T* x, T* out, int cols), (x, out, cols))
OPERATOR(var, (const T* x, T* out, int cols), (x, out, cols))
OPERATOR(population_var, (const T* x, T* out, int cols), (x, out, cols))
OPERATOR(amax, (const T* x, T* out, int cols), (x, out, cols))
OPERATOR(cumsum, (const T* x, T* out, int cols), (x, out, cols))
