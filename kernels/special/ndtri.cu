// The inverse of the normal distribution function. The middle is (p - 1/2) times a polynomial in
// log(p (1 - p)), after Giles, "Approximating the erfinv function", GPU Computing Gems (2011); it
// serves 99.5% of uniform inputs, so warps seldom diverge. The tails are s = sqrt(-2 log p) less a
// small correction (compare Abramowitz and Stegun 26.2.22).
//
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "logarithm.cuh"

// fit_kernels ndtri_middle --of "ndtri(0.5 + x) / x" --at "sqrt(0.25 - exp(x - 3))"
//     --on -3..1.6137 --split 2 --degrees 9,20
__device__ inline TwoTerm<float> ndtri_middle(float x) {
    return horner(x, TwoTerm<float>{3.6219134e0f, 4.3114163e-8f},
                  TwoTerm<float>{-7.0847124e-1f, -1.5873717e-8f}, 5.095703e-4f, 5.681274e-3f,
                  5.369395e-4f, -5.5379765e-5f, -1.5150621e-5f, -1.4182709e-7f, 2.7832368e-7f,
                  2.7303187e-8f);
}
__device__ inline TwoTerm<double> ndtri_middle(double x) {
    return horner(x, TwoTerm<double>{3.621913479297429e0, -2.0112439126109355e-16},
                  TwoTerm<double>{-7.084712778600634e-1, 3.60813496796528e-17},
                  5.095344108541212e-4, 5.681368862228816e-3, 5.370202754554545e-4,
                  -5.547829561036727e-5, -1.5225200788137957e-5, -1.0829350464099348e-7,
                  3.088710144300327e-7, 2.632483505044044e-8, -4.5965289260913446e-9,
                  -9.206836410025989e-10, 3.02228376531919e-11, 2.2500814947329893e-11,
                  1.0491923912224542e-12, -4.163622998217776e-13, -5.700333512196167e-14,
                  3.870423439270736e-15, 1.563833672003128e-15, 1.381348214652154e-16,
                  3.667423580026701e-18);
}

// fit_kernels ndtri_tail_correction --of "x + ndtri(exp(-x^2/2))" --against "x - 0.6"
//     --at "1/x^2" --on 0.2637..0.5375 --f64-on 0.1609..0.5375 --center 0.375 --degrees 6,21
__device__ inline float ndtri_tail_correction(float x) {
    return horner(x - 3.75e-1f, 4.1158605e-1f, 1.487231e0f, 2.1343258e-1f, -1.1888402e0f,
                  1.4095907e0f, -1.499269e0f, 1.6047587e0f);
}
__device__ inline double ndtri_tail_correction(double x) {
    return horner(x - 3.75e-1, 4.1158600528816397e-1, 1.4872306304709335e0, 2.1348350595758106e-1,
                  -1.1888819168083196e0, 1.3994243802358506e0, -1.459147048028076e0,
                  2.0868727381764822e0, -2.9067295184184405e0, 3.243358406904896e0,
                  -5.449542104051939e0, 1.4971773905628075e1, -3.2480262310497736e1,
                  5.2636406837395306e1, -1.006478813160584e2, 2.700820444980506e2,
                  -3.8913950374431704e2, 2.6806525399906855e2, -7.547650462105626e3,
                  1.8486066717618785e4, 7.839044658140493e4, -5.139576601418919e4,
                  -7.516240800719615e5);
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
