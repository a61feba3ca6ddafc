// The Chebyshev polynomial of the fourth kind, W_n(x).
// nvcc-flags: -fmad=false
#include "chebyshev.cuh"
#include "elementwise.cuh"

using FourthKind = Chebyshev<2, 1, Interval::standard>;

BINARY_KERNELS(chebyshev_polynomial_w, polynomial<FourthKind>)
