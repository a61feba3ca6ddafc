// Matrix products. A block of one warp makes one tile of the result.
// nvcc-flags: -arch=sm_80 -fmad=false
#include "tiles.cuh"

template <class T, class Right, class Bias>
__device__ void product_plus(Matrix<T> a, Right b, Bias bias, T* out, int n) {
    __shared__ __align__(32) float product[TILE][TILE];
    const int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    multiply<T>(
        product, a.cols, [&](int row, int i) { return a(top + row, i); }, [&](int i, int col) { return b(i, left + col); });
    FOR_OWN_CELLS(row, col) {
        if (top + row < a.rows && left + col < n)
            out[size_t(top + row) * n + left + col] = T(product[row][col] + bias(left + col));
    }
}

template <class T> __device__ void matmul(const T* a, const T* b, T* out, int m, int n, int k) {
    product_plus<T>({a, m, k}, Matrix<T>{b, k, n}, [](int) { return 0.f; }, out, n);
}

template <class T> __device__ void linear(const T* a, const T* weight, const T* bias, T* out, int m, int n, int k) {
    const auto transposed = [&](int i, int col) { return Matrix<T>{weight, n, k}(col, i); };
    product_plus<T>({a, m, k}, transposed, [&](int col) { return float(bias[col]); }, out, n);
}

OPERATOR(matmul, (const T* a, const T* b, T* out, int m, int n, int k), (a, b, out, m, n, k))
OPERATOR(linear, (const T* a, const T* weight, const T* bias, T* out, int m, int n, int k), (a, weight, bias, out, m, n, k))
