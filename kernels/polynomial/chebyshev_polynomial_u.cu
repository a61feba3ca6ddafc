// The Chebyshev polynomial of the second kind, U_n(x).
// nvcc-flags: -fmad=false
#include "chebyshev.cuh"
#include "elementwise.cuh"

using SecondKind = Chebyshev<2, 0, Interval::standard>;

BINARY_KERNELS(chebyshev_polynomial_u, polynomial<SecondKind>)
