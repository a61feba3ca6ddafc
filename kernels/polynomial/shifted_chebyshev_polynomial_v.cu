// The Chebyshev polynomial of the third kind, V_n(2x - 1).
// nvcc-flags: -fmad=false
#include "chebyshev.cuh"
#include "elementwise.cuh"

using ShiftedThirdKind = Chebyshev<2, -1, Interval::shifted>;

BINARY_KERNELS(shifted_chebyshev_polynomial_v, polynomial<ShiftedThirdKind>)
