//! Zeros, infinities, poles and the ends of domains.

use super::check_table;
use super::inputs::FORMATS;

const SPECIAL: &str = "
    ndtri    | 0 -> -inf; -0 -> -inf; 1 -> inf; 0.5 -> ±0; -0.5 -> nan; 2 -> nan; inf -> nan; -inf -> nan
    ndtr     | 0 -> 0.5; inf -> 1; -inf -> 0; -1000 -> 0
    log_ndtr | inf -> -0; 1000 -> -0; -inf -> -inf
    entr     | 0 -> 0; -0 -> 0; 1 -> ±0; -1 -> -inf; inf -> -inf; -inf -> -inf
    i0       | 0 -> 1; inf -> inf; -inf -> inf
    i1       | 0 -> 0; -0 -> -0; inf -> inf; -inf -> -inf
    i0e      | 0 -> 1; inf -> 0; -inf -> 0
    i1e      | 0 -> 0; -0 -> -0; inf -> 0; -inf -> -0
    modified_bessel_k0        | 0 -> inf; -0 -> inf; -1 -> nan; inf -> 0; -inf -> nan
    modified_bessel_k1        | 0 -> inf; -0 -> inf; -1 -> nan; inf -> 0
    scaled_modified_bessel_k0 | 0 -> inf; -1 -> nan; inf -> 0
    scaled_modified_bessel_k1 | 0 -> inf; -1 -> nan; inf -> 0
    spherical_bessel_j0       | 0 -> 1; inf -> ±0; -inf -> ±0
    airy_ai   | inf -> 0; 1000 -> 0; -inf -> ±0
    bessel_j0 | 0 -> 1; inf -> ±0; -inf -> ±0
    bessel_j1 | 0 -> 0; -0 -> -0; inf -> ±0
    bessel_y0 | 0 -> -inf; -0 -> -inf; -1 -> nan; inf -> ±0; -inf -> nan
    bessel_y1 | 0 -> -inf; -1 -> nan; inf -> ±0
    erf     | 0 -> 0; -0 -> -0; inf -> 1; -inf -> -1
    erfc    | 0 -> 1; inf -> 0; -inf -> 2
    erfcx   | 0 -> 1; inf -> 0; -inf -> inf
    erfinv  | 0 -> 0; -0 -> -0; 1 -> inf; -1 -> -inf; 2 -> nan; -inf -> nan
    lgamma  | 0 -> inf; -0 -> inf; 1 -> 0; 2 -> 0; -3 -> inf; inf -> inf; -inf -> inf
    digamma | 0 -> -inf; -0 -> inf; -3 -> nan; inf -> inf; -inf -> nan
    logit   | 0 -> -inf; -0 -> -inf; 1 -> inf; 0.5 -> ±0; 2 -> nan; -1 -> nan; inf -> nan
    xlogy   | 0 0 -> ±0; 0 -1 -> ±0; 0 inf -> ±0; 0 nan -> nan; 1 0 -> -inf; 2 1 -> ±0; 1 -1 -> nan; inf 1 -> nan
    xlog1py | 0 -1 -> ±0; 0 nan -> nan; 1 -1 -> -inf; 1 -2 -> nan; 1 -0 -> -0; -1 inf -> -inf
    zeta    | 1 2 -> inf; 1 -0.5 -> inf; 0.5 2 -> nan; 2 0 -> inf; 2.5 -3 -> inf; 2.5 -0.5 -> nan; 2 -inf -> nan
    zeta    | 2 inf -> 0; inf 1 -> 1; inf 2 -> 0; inf 0.5 -> inf";

const POLYNOMIALS: &str = "
    chebyshev_polynomial_t | inf 0 -> 1; nan 0 -> nan; -inf 3 -> -inf; -inf 4 -> inf; 0 3 -> ±0; -1 1023 -> -1
    chebyshev_polynomial_u | 1 99 -> 100; 0.5 1022 -> ±0; 0 1022 -> -1
    chebyshev_polynomial_v | 1 1024 -> 1; -1 7 -> -15; 0.5 1 -> ±0
    chebyshev_polynomial_w | 1 7 -> 15; -1 1023 -> -1; -inf 1 -> -inf
    shifted_chebyshev_polynomial_t | 0 5 -> -1; 1 1024 -> 1; 0.5 1023 -> ±0; inf 2 -> inf
    shifted_chebyshev_polynomial_u | 0 5 -> -6; 1 5 -> 6
    shifted_chebyshev_polynomial_v | 0 5 -> -11; 1 5 -> 1
    shifted_chebyshev_polynomial_w | 0 5 -> -1; 1 5 -> 11
    hermite_polynomial_h  | inf 5 -> inf; -inf 5 -> -inf; -inf 1024 -> inf; 0 4 -> 12; 0 1023 -> ±0; 0 1022 -> -inf
    hermite_polynomial_he | 1 2 -> ±0; 0 4 -> 3; -inf 1 -> -inf
    laguerre_polynomial_l | 0 1024 -> 1; 1 1 -> ±0; 1 4 -> -0.625; inf 3 -> -inf; -inf 3 -> inf
    legendre_polynomial_p | 1 1024 -> 1; -1 1023 -> -1; 0 4 -> 0.375; -inf 3 -> -inf";

const ELEMENTARY: &str = "
    acos  | 1 -> 0; 2 -> nan; -inf -> nan
    acosh | 1 -> 0; 0.5 -> nan; -2 -> nan; inf -> inf; -inf -> nan
    asin  | -0 -> -0; 2 -> nan
    asinh | -0 -> -0; -inf -> -inf
    atan  | -0 -> -0; inf -> 1.5707963267948966
    atanh | -0 -> -0; 1 -> inf; -1 -> -inf; 2 -> nan
    cbrt  | -0 -> -0; -27 -> -3; -inf -> -inf
    cos   | 0 -> 1; inf -> nan
    sin   | 0 -> 0; -0 -> -0; inf -> nan
    tan   | -0 -> -0; -inf -> nan
    cosh  | 0 -> 1; -inf -> inf
    sinh  | -0 -> -0; -inf -> -inf
    tanh  | -0 -> -0; inf -> 1; -inf -> -1
    exp   | 0 -> 1; inf -> inf; -inf -> 0
    exp2  | -0 -> 1; -3 -> 0.125; inf -> inf; -inf -> 0
    exp10 | 2 -> 100; inf -> inf; -inf -> 0
    expm1 | -0 -> -0; inf -> inf; -inf -> -1
    log   | 0 -> -inf; -0 -> -inf; 1 -> 0; -1 -> nan; inf -> inf
    log2  | 0 -> -inf; 1 -> 0; 16 -> 4; -1 -> nan
    log10 | 0 -> -inf; 1 -> 0; 100 -> 2; inf -> inf
    log1p | -0 -> -0; -1 -> -inf; -2 -> nan; inf -> inf
    reciprocal | 0 -> inf; -0 -> -inf; -inf -> -0
    rsqrt | 0 -> inf; -0 -> -inf; -1 -> nan; inf -> 0; 4 -> 0.5
    sqrt  | -0 -> -0; -1 -> nan; inf -> inf
    div   | 0 0 -> nan; inf inf -> nan; 1 -0 -> -inf; -1 inf -> -0; 0 -1 -> -0
    pow   | nan 0 -> 1; 1 nan -> 1; -1 inf -> 1; -1 -inf -> 1; -2 0.5 -> nan; -2 3 -> -8; 0.5 inf -> 0; -2 -inf -> 0
    pow   | -0 -3 -> -inf; -0 -2 -> inf; -0 3 -> -0; -0 0.5 -> 0; -0 -inf -> inf; 0 -0.5 -> inf; 2 nan -> nan
    pow   | -inf 0.5 -> inf; -inf 3 -> -inf; -inf -3 -> -0; -inf -0.5 -> 0; inf -1 -> 0; 9 1.5 -> 27
    atan2 | 0 0 -> 0; -0 0 -> -0; -0 -0 -> -3.141592653589793; 0 -1 -> 3.141592653589793; -1 inf -> -0
    atan2 | inf inf -> 0.7853981633974483; inf -inf -> 2.356194490192345; -1 0 -> -1.5707963267948966
    hypot | -inf nan -> inf; nan inf -> inf; nan 1 -> nan; -0 -0 -> 0; -3 4 -> 5
    logaddexp | -inf -inf -> -inf; inf inf -> inf; inf -inf -> inf; -inf 2 -> 2; inf nan -> nan";

const ACTIVATIONS: &str = "
    elu  | -inf 2 -> -2; inf 2 -> inf; -0 1 -> -0; 0 1 -> 0; 2 nan -> 2; -2 nan -> nan; nan 1 -> nan; -1 0 -> ±0
    celu | -inf 2 -> -2; -0 1 -> -0; -1 inf -> -1; -inf -1 -> -inf; -1 0 -> ±0; nan 1 -> nan
    selu | -0 -> -0; inf -> inf; -inf -> -1.7580993408473768
    gelu        | -0 -> -0; inf -> inf; -inf -> -0; -1000 -> -0
    gelu_tanh   | -0 -> -0; inf -> inf; -inf -> -0; -1000 -> -0
    silu        | -0 -> -0; inf -> inf; -inf -> -0; -1000 -> -0
    mish        | -0 -> -0; inf -> inf; -inf -> -0; -1000 -> -0
    hardsigmoid | 0 -> 0.5; inf -> 1; -3 -> ±0; -inf -> ±0
    hardswish   | -0 -> -0; inf -> inf; -5 -> ±0; -inf -> ±0
    sigmoid     | 0 -> 0.5; inf -> 1; -inf -> 0
    logsigmoid  | inf -> -0; 1000 -> -0; -inf -> -inf
    softplus    | inf -> inf; -inf -> 0
    softsign    | -0 -> -0; inf -> 1; -inf -> -1";

const EXPRESSIONS: &str = "
    -x    | 0 -> -0; -0 -> 0
    x - y | 1 1 -> 0; -0 0 -> -0; inf inf -> nan
    x * y | 0 inf -> nan; -0 2 -> -0
    1 - x | 1 -> ±0
    abs   | -0 -> 0; nan -> nan
    min   | nan 1 -> nan; 1 nan -> nan; 0 -0 -> ±0; -inf 1 -> -inf
    max(x, 0)       | -2 -> ±0; nan -> nan
    clamp(x, -1, 1) | nan -> nan; -0 -> -0; inf -> 1
    50 * tanh(x / 50)   | -0 -> -0; -inf -> -50
    where(x > 0, 1, 2)  | nan -> 2; 0 -> 2
    where(x != x, 1, 2) | nan -> 1; 0 -> 2";

#[test]
fn special_values_follow_the_conventions() {
    for format in FORMATS {
        for table in [SPECIAL, POLYNOMIALS, ELEMENTARY, ACTIVATIONS, EXPRESSIONS] {
            check_table(format, table);
        }
    }
}
