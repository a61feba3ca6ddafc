// The Chebyshev polynomial of the fourth kind, W_n(2x - 1).
// nvcc-flags: -fmad=false
#include "chebyshev.cuh"
#include "elementwise.cuh"

using ShiftedFourthKind = Chebyshev<2, 1, Interval::shifted>;

BINARY_KERNELS(shifted_chebyshev_polynomial_w, polynomial<ShiftedFourthKind>)
