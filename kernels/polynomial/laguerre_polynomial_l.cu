// The Laguerre polynomial: (k + 1) L_{k+1} = (2k + 1 - x) L_k - k L_{k-1} (DLMF 18.9.1).
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "recurrence.cuh"

struct Laguerre {
    static constexpr bool odd_or_even = false;

    template <class T> __device__ static TwoTerm<T> first(T x) { return exact_sum(T(1), -x); }

    template <class T>
    __device__ static TwoTerm<T> next(T x, T k, TwoTerm<T> current, TwoTerm<T> previous) {
        return (current * exact_sum(2 * k + 1, -x) + previous * -k) / (k + 1);
    }
};

BINARY_KERNELS(laguerre_polynomial_l, polynomial<Laguerre>)
