// The probabilists' Hermite polynomial: He_{k+1} = x He_k - k He_{k-1} (DLMF 18.9.1).
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "recurrence.cuh"

struct Hermite {
    static constexpr bool odd_or_even = true;

    template <class T> __device__ static TwoTerm<T> first(T x) { return {x, 0}; }

    template <class T>
    __device__ static TwoTerm<T> next(T x, T k, TwoTerm<T> current, TwoTerm<T> previous) {
        return current * x + previous * -k;
    }
};

BINARY_KERNELS(hermite_polynomial_he, polynomial<Hermite>)
