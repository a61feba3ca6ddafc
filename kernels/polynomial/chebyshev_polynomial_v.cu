// The Chebyshev polynomial of the third kind, V_n(x).
// nvcc-flags: -fmad=false
#include "chebyshev.cuh"
#include "elementwise.cuh"

using ThirdKind = Chebyshev<2, -1, Interval::standard>;

BINARY_KERNELS(chebyshev_polynomial_v, polynomial<ThirdKind>)
