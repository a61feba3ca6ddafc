// The physicists' Hermite polynomial: H_{k+1} = 2x H_k - 2k H_{k-1} (DLMF 18.9.1).
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "recurrence.cuh"

struct Hermite {
    static constexpr bool odd_or_even = true;

    template <class T> __device__ static TwoTerm<T> first(T x) { return {2 * x, 0}; }

    template <class T>
    __device__ static TwoTerm<T> next(T x, T k, TwoTerm<T> current, TwoTerm<T> previous) {
        return current * (2 * x) + previous * (-2 * k);
    }
};

BINARY_KERNELS(hermite_polynomial_h, polynomial<Hermite>)
