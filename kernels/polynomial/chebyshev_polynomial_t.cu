// The Chebyshev polynomial of the first kind, T_n(x).
// nvcc-flags: -fmad=false
#include "chebyshev.cuh"
#include "elementwise.cuh"

using FirstKind = Chebyshev<1, 0, Interval::standard>;

BINARY_KERNELS(chebyshev_polynomial_t, polynomial<FirstKind>)
