// Attention in one pass over the keys. A block of one warp makes one tile of one head's result.
// nvcc-flags: -arch=sm_80 -fmad=false
#include "tiles.cuh"

template <bool IS_CAUSAL, class T>
__device__ void attend(const T* q, const T* k, const T* v, T* out, int queries, int keys, int depth, float scale) {
    __shared__ __align__(32) float scores[TILE][TILE], gained[TILE][TILE], result[TILE][TILE];
    __shared__ float shrink[TILE], totals[TILE];
    const size_t head = size_t(blockIdx.z) * depth;
    const Matrix<T> query{q + head * queries, queries, depth};
    const Matrix<T> key{k + head * keys, keys, depth}, value{v + head * keys, keys, depth};
    const int first_query = blockIdx.x * TILE, first_feature = blockIdx.y * TILE;

    // Each of the first TILE threads keeps one query's running maximum and sum.
    const int own = threadIdx.x;
    const int seen = IS_CAUSAL ? min(keys, first_query + own + 1) : keys;
    float top = -CUDART_INF_F, total = 0;
    FOR_OWN_CELLS(row, col) result[row][col] = 0;
    ROLLED for (int start = 0; start < keys; start += TILE) {
        multiply<T>(
            scores, depth, [&](int row, int i) { return query(first_query + row, i); },
            [&](int i, int col) { return key(start + col, i); });
        if (own < TILE) {
            const float before = top;
            ROLLED for (int j = 0; j < TILE; j++) {
                scores[own][j] = start + j < seen ? scores[own][j] * scale : -CUDART_INF_F;
                top = Max::of(top, scores[own][j]);
            }
            shrink[own] = expf(before - top);
            total *= shrink[own];
            ROLLED for (int j = 0; j < TILE; j++) total += scores[own][j] = expf(scores[own][j] - top);
            totals[own] = total;
        }
        multiply<T>(
            gained, TILE, [&](int row, int j) { return T(scores[row][j]); },
            [&](int j, int col) { return value(start + j, first_feature + col); });
        FOR_OWN_CELLS(row, col) result[row][col] = result[row][col] * shrink[row] + gained[row][col];
    }
    FOR_OWN_CELLS(row, col) {
        if (first_query + row < queries && first_feature + col < depth)
            out[head * queries + size_t(first_query + row) * depth + first_feature + col] = T(result[row][col] / totals[row]);
    }
}

template <class... Arguments> __device__ void attention(Arguments... arguments) { attend<false>(arguments...); }
template <class... Arguments> __device__ void causal_attention(Arguments... arguments) { attend<true>(arguments...); }

OPERATOR(attention, (const T* q, const T* k, const T* v, T* out, int queries, int keys, int depth, float scale),
         (q, k, v, out, queries, keys, depth, scale))
OPERATOR(causal_attention, (const T* q, const T* k, const T* v, T* out, int queries, int keys, int depth, float scale),
         (q, k, v, out, queries, keys, depth, scale))
