// The Chebyshev polynomial of the first kind, T_n(2x - 1).
// nvcc-flags: -fmad=false
#include "chebyshev.cuh"
#include "elementwise.cuh"

using ShiftedFirstKind = Chebyshev<1, 0, Interval::shifted>;

BINARY_KERNELS(shifted_chebyshev_polynomial_t, polynomial<ShiftedFirstKind>)
