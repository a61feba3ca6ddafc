// The digamma function. Below 2 its pole at 0 and its zero at 1.4616 are factored out, so the error
// is relative there too. From 2 on it is log(x - 1/2) and a small correction. Negative x reflects.
//
// Worst f32 input for x > -0.25: 0x1.0c7dcap+0, 1.26 ULP.
// Worst f64 input found for x > -0.25: 0x1.722ce434da468p+0, 1.17 ULP.
//
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "logarithm.cuh"

// fit_kernels digamma_regular_part --of "(digamma(y + 1) - digamma(x + 1)) / (y - x)"
//     --against "digamma(x) / (x - y)" --y 1.46163214496836234126265954232572132846819620400645
//     --on 0..2 --center 1 --degrees 12,27
__device__ inline float digamma_regular_part(float x) {
    return horner(x - 1.0f, 0.5662135f, -0.17052661f, 0.06830115f, -0.03037656f, 0.014199329f,
                  -0.0067927665f, 0.0033148918f, -0.0017207938f, 0.00083173916f, -0.0002492577f,
                  0.00015238742f, -0.00021951656f, 9.672714e-5f);
}
__device__ inline double digamma_regular_part(double x) {
    return horner(x - 1.0, 0.5662134657163358, -0.17052668881471808, 0.0683016005028002,
                  -0.030374039938855405, 0.014196834591569842, -0.006815442614486335,
                  0.0033226342468042503, -0.0016348990447857914, 0.000809072085004082,
                  -0.0004018415377974115, 0.00020004654618153614, -9.973498474319354e-5,
                  4.976631897293551e-5, -2.4859801841972893e-5, 1.244529318266672e-5,
                  -6.197106461715876e-6, 3.0315538160119657e-6, -1.5593328257281195e-6,
                  8.986249472912755e-7, -3.8886925367426576e-7, 4.333974921353002e-8,
                  -7.808980548102709e-8, 1.7064783475363538e-7, -5.1158654273000834e-8,
                  -4.9362938931607384e-8, 1.2591312677098537e-8, 1.8822641982195924e-8,
                  -7.513414749767203e-9);
}

// fit_kernels digamma_correction --of "digamma(x + 0.5) - log(x)" --against "digamma(x + 0.5)"
//     --at "1/x - 0.5" --on 0..0.5 --center 0.25 --degrees 6,16
__device__ inline float digamma_correction(float x) {
    return horner(x - 0.25f, 0.003354696f, 0.030261349f, 0.082850076f, 0.069462724f, 0.032063473f,
                  0.009121222f, 0.0063569928f);
}
__device__ inline double digamma_correction(double x) {
    return horner(x - 0.25, 0.0033546999364324685, 0.030261279634726815, 0.08284874592319211,
                  0.06947474446868508, 0.03212805118674106, 0.008655598237389841,
                  0.005595998657969734, 0.004860313742704928, -0.00010947317443026869,
                  0.0004581672034132373, 0.0022943144831757706, -0.001994259757833865,
                  0.0004974139116586478, 0.0032639520337195125, -0.005546194398569061,
                  0.0005871557746790851, 0.005899488769037217);
}

// fit_kernels cotangent_factor --of "pi * x / tan(pi * x) / (0.25 - x^2)" --at "sqrt(x)"
//     --on 0..0.25 --split 1 --degrees 7,14
__device__ inline TwoTerm<float> cotangent_factor(float x) {
    return horner(x, TwoTerm<float>{4.0f, -3.921713e-9f}, 2.8405294f, 2.7033606f, 2.6804574f,
                  2.5914004f, 3.2914922f, -0.016853917f, 8.106267f);
}
__device__ inline TwoTerm<double> cotangent_factor(double x) {
    return horner(x, TwoTerm<double>{4.0, 3.858340200655989e-17}, 2.8405274652141195,
                  2.7035239911881233, 2.6753514664029936, 2.6687871715974665, 2.667186150101994,
                  2.6669248714160405, 2.664623854980845, 2.6903902339326957, 2.473710043256648,
                  3.784986602860068, -1.8817791335814618, 15.173474432147307, -18.78191555839158,
                  21.406302762099877);
}

// For x up to 2. By DLMF 5.7.6, digamma(x) / (x - zero) is the sum of 1 / ((x + k) (zero + k))
// over k >= 0. All terms are positive, and all but the first are smooth.
template <class T> __device__ TwoTerm<T> digamma_near(T x) {
    const TwoTerm<T> zero = two_term<T>(1.4616321449683622, 9.549995429965697e-17);
    const TwoTerm<T> inverse_zero = two_term<T>(0.6841666717870696, -4.2470892676890727e-17);
    const TwoTerm<T> distance = -zero + x;
    return (inverse_zero / x + digamma_regular_part(x)) * ordered_sum(distance.hi, distance.lo);
}

// digamma(x + 1/2) for x from 3/2 on. It is log(x) + 1 / (24 x^2) - ... (DLMF 5.11.8).
template <class T> __device__ TwoTerm<T> digamma_far(T x) {
    const TwoTerm<T> logarithm = two_term_log(near_one(x));
    const T correction = digamma_correction(rough_reciprocal(x + T(0.5)));
    return ordered_sum(logarithm.hi, logarithm.lo + correction);
}

// pi cot(pi x) for |x| up to 1/2, with its pole and zeros factored out.
template <class T> __device__ TwoTerm<T> pi_cot_pi(T x) {
    const TwoTerm<T> square = exact_product(x, x);
    const TwoTerm<T> to_zeros = ordered_sum(T(0.25), -square.hi);
    return cotangent_factor(square.hi) * ordered_sum(to_zeros.hi, to_zeros.lo - square.lo) / x;
}

template <class T> __device__ T digamma(T x) {
    if (fabs(x) < T(0x1p-60)) return -1 / x;
    if (!(x < infinity<T>())) return x;

    // digamma(x) = digamma(1 - x) - pi cot(pi x) (DLMF 5.5.4).
    const bool reflect = x < 0;
    const T positive = reflect ? 1 - x : x;
    const TwoTerm<T> value = positive < 2 ? digamma_near(positive) : digamma_far(fabs(x - T(0.5)));
    if (!reflect) return value.rounded();
    const T fraction = x - rint(x);
    return fraction == 0 ? not_a_number<T>() : (value + -pi_cot_pi(fraction)).rounded();
}

UNARY_KERNELS(digamma, digamma)
