// One warp multiplies tiles of 16 by 16: on the tensor cores in f16 and bf16, and always with sums in f32.
#pragma once

#include <mma.h>

#include "rows.cuh"

constexpr int TILE = 16;

// A loop over this thread's share of a tile.
#define FOR_OWN_CELLS(row, col) ROLLED for (int row = threadIdx.x / TILE, col = threadIdx.x % TILE; row < TILE; row += 32 / TILE)

// Both factors of the step from `start`. What lies past the end is zero in both, so that it adds nothing.
template <class T, class Left, class Right>
__device__ void stage(T (*a)[TILE], T (*b)[TILE], int start, int length, Left left, Right right) {
    __syncthreads();
    FOR_OWN_CELLS(row, col) {
        a[row][col] = start + col < length ? left(row, start + col) : T(0.f);
        b[row][col] = start + row < length ? right(start + row, col) : T(0.f);
    }
    __syncthreads();
}

// Fills `product`, in shared memory, with the sums of left(row, i) * right(i, col) for i below `length`.
template <class T, class Left, class Right>
__device__ void multiply(float (*product)[TILE], int length, Left left, Right right) {
    __shared__ __align__(32) T a[TILE][TILE], b[TILE][TILE];
    if constexpr (sizeof(T) == 2) {
        using namespace nvcuda::wmma;
        fragment<matrix_a, TILE, TILE, TILE, T, row_major> from_a;
        fragment<matrix_b, TILE, TILE, TILE, T, row_major> from_b;
        fragment<accumulator, TILE, TILE, TILE, float> sums;
        fill_fragment(sums, 0);
        ROLLED for (int start = 0; start < length; start += TILE) {
            stage(a, b, start, length, left, right);
            load_matrix_sync(from_a, a[0], TILE);
            load_matrix_sync(from_b, b[0], TILE);
            mma_sync(sums, from_a, from_b, sums);
        }
        store_matrix_sync(product[0], sums, TILE, mem_row_major);
    } else {
        // The tensor cores would round f32 to tf32.
        ROLLED for (int start = 0; start < length; start += TILE) {
            stage(a, b, start, length, left, right);
            FOR_OWN_CELLS(row, col) {
                float sum = start == 0 ? 0 : product[row][col];
                for (int i = 0; i < TILE; i++) sum = fmaf(a[row][i], b[i][col], sum);
                product[row][col] = sum;
            }
        }
    }
    __syncthreads();
}

// A row-major matrix that is zero past its edges.
template <class T> struct Matrix {
    const T* values;
    int rows, cols;

    __device__ T operator()(int row, int col) const {
        return row < rows && col < cols ? values[size_t(row) * cols + col] : T(0.f);
    }
};
