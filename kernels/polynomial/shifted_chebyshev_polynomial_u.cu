// The Chebyshev polynomial of the second kind, U_n(2x - 1).
// nvcc-flags: -fmad=false
#include "chebyshev.cuh"
#include "elementwise.cuh"

using ShiftedSecondKind = Chebyshev<2, 0, Interval::shifted>;

BINARY_KERNELS(shifted_chebyshev_polynomial_u, polynomial<ShiftedSecondKind>)
