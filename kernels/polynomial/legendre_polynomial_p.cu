// The Legendre polynomial: (k + 1) P_{k+1} = (2k + 1) x P_k - k P_{k-1} (DLMF 18.9.1).
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "recurrence.cuh"

struct Legendre {
    static constexpr bool odd_or_even = true;

    template <class T> __device__ static TwoTerm<T> first(T x) { return {x, 0}; }

    template <class T>
    __device__ static TwoTerm<T> next(T x, T k, TwoTerm<T> current, TwoTerm<T> previous) {
        return (current * exact_product(2 * k + 1, x) + previous * -k) / (k + 1);
    }
};

BINARY_KERNELS(legendre_polynomial_p, polynomial<Legendre>)
