// The inverse of the normal distribution function. The middle is (p - 1/2) times a polynomial in
// log(p (1 - p)), after Giles, "Approximating the erfinv function", GPU Computing Gems (2011); it
// serves 99.5% of uniform inputs, so warps seldom diverge. The tails are s = sqrt(-2 log p) less a
// small correction (compare Abramowitz and Stegun 26.2.22).
//
// Worst f32 input: 0x1.a805dep-13, 1.21 ULP.
// Worst f64 input found: 0x1.caf3e785e952p-10, 1.12 ULP.
//
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "logarithm.cuh"

// fit_kernels ndtri_middle --of "ndtri(0.5 + x) / x" --at "sqrt(0.25 - exp(x - 3))"
//     --on -3..1.6137 --split 2 --degrees 9,20
__device__ inline TwoTerm<float> ndtri_middle(float x) {
    return horner(x, TwoTerm<float>{3.6219134f, 4.3114287e-8f},
                  TwoTerm<float>{-0.70847124f, -1.5871187e-8f}, 0.0005095703f, 0.005681274f,
                  0.0005369395f, -5.5379765e-5f, -1.5150621e-5f, -1.4182716e-7f, 2.7832365e-7f,
                  2.7303185e-8f);
}
__device__ inline TwoTerm<double> ndtri_middle(double x) {
    return horner(x, TwoTerm<double>{3.621913479297429, -2.0111623602991088e-16},
                  TwoTerm<double>{-0.7084712778600634, 3.5823509523502343e-17},
                  0.000509534410854121, 0.00568136886222882, 0.0005370202754554557,
                  -5.5478295610380026e-5, -1.5225200788142061e-5, -1.0829350462058356e-7,
                  3.0887101443824273e-7, 2.6324835033902682e-8, -4.596528934826061e-9,
                  -9.206836342294797e-10, 3.022284258197892e-11, 2.2500813886213162e-11,
                  1.0491909717162982e-12, -4.163624081390461e-13, -5.700316113330325e-14,
                  3.870470023984899e-15, 1.5638308721393703e-15, 1.3813247076493112e-16,
                  3.6671894884425866e-18);
}

// fit_kernels ndtri_tail_correction --of "x + ndtri(exp(-x^2/2))" --against "x - 0.6"
//     --at "1/x^2" --on 0.2637..0.5375 --f64-on 0.1609..0.5375 --center 0.375 --degrees 6,21
__device__ inline float ndtri_tail_correction(float x) {
    return horner(x - 0.375f, 0.41158605f, 1.487231f, 0.21343258f, -1.1888402f, 1.4095907f,
                  -1.499269f, 1.6047587f);
}
__device__ inline double ndtri_tail_correction(double x) {
    return horner(x - 0.375, 0.41158600528816397, 1.4872306304709335, 0.21348350595758095,
                  -1.1888819168083191, 1.3994243802359942, -1.4591470480286295, 2.0868727381205243,
                  -2.906729518223992, 3.2433584174190715, -5.4495421337470304, 14.9717727632172,
                  -32.48026006007301, 52.63648451631572, -100.64795990042218, 270.0786644695451,
                  -389.1393420045707, 268.1570427002531, -7547.572591773141, 18484.647465507336,
                  78388.12314873427, -51386.22203314907, -751602.0666916571);
}

template <class T> __device__ T ndtri(T p) {
    const T tail = fmin(p, 1 - p);
    if (!(tail > 0)) return tail == 0 ? (p - T(0.5)) * infinity<T>() : not_a_number<T>();

    const bool middle = tail > T(0.0025);
    const TwoTerm<T> logarithm = two_term_log(middle ? fma(-tail, tail, tail) : tail);
    const TwoTerm<T> offset = ordered_sum(T(-0.5), p);
    if (middle) return (offset * ndtri_middle((logarithm.hi + 3) + logarithm.lo)).rounded();

    const TwoTerm<T> s = two_term_sqrt(-2 * logarithm.hi);
    const T s_lo = fma(-logarithm.lo, rough_reciprocal(s.hi), s.lo);
    return copysign(s.hi + (s_lo - ndtri_tail_correction(rough_rsqrt(s.rounded()))), offset.hi);
}

UNARY_KERNELS(ndtri, ndtri)
