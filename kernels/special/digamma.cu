// The digamma function. Below 2 its pole at 0 and its zero at 1.4616 are factored out, so the error
// is relative there too. From 2 on it is log(x - 1/2) and a small correction. Negative x reflects.
//
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "logarithm.cuh"

// fit_kernels digamma_regular_part --of "(digamma(y + 1) - digamma(x + 1)) / (y - x)"
//     --against "digamma(x) / (x - y)" --y 1.46163214496836234126265954232572132846819620400645
//     --on 0..2 --center 1 --degrees 12,27
__device__ inline float digamma_regular_part(float x) {
    return horner(x - 1e0f, 5.662135e-1f, -1.7052661e-1f, 6.830115e-2f, -3.037656e-2f,
                  1.4199329e-2f, -6.7927665e-3f, 3.3148918e-3f, -1.7207935e-3f, 8.317389e-4f,
                  -2.4925836e-4f, 1.5238824e-4f, -2.1951609e-4f, 9.672659e-5f);
}
__device__ inline double digamma_regular_part(double x) {
    return horner(x - 1e0, 5.662134657163358e-1, -1.7052668881471805e-1, 6.83016005028002e-2,
                  -3.0374039938857594e-2, 1.4196834591569962e-2, -6.815442614425991e-3,
                  3.3226342468002895e-3, -1.634899045623802e-3, 8.090720850601764e-4,
                  -4.018415309346399e-4, 2.0004654573521922e-4, -9.973502083668109e-5,
                  4.976632120009339e-5, -2.4859673723784437e-5, 1.2445285820731348e-5,
                  -6.197422070390654e-6, 3.031570353781889e-6, -1.5587869409950522e-6,
                  8.985995806824915e-7, -3.895299428484043e-7, 4.3365894275813593e-8,
                  -7.754200659760324e-8, 1.7063052548303032e-7, -5.1455021752057734e-8,
                  -4.935629229288136e-8, 1.2685533761383133e-8, 1.8821517227924145e-8,
                  -7.526761763342769e-9);
}

// fit_kernels digamma_correction --of "digamma(x + 0.5) - log(x)" --against "digamma(x + 0.5)"
//     --at "1/x - 0.5" --on 0..0.5 --center 0.25 --degrees 6,16
__device__ inline float digamma_correction(float x) {
    return horner(x - 2.5e-1f, 3.354696e-3f, 3.0261349e-2f, 8.2850076e-2f, 6.9462724e-2f,
                  3.2063473e-2f, 9.121223e-3f, 6.356989e-3f);
}
__device__ inline double digamma_correction(double x) {
    return horner(x - 2.5e-1, 3.3546999364324685e-3, 3.0261279634726815e-2, 8.284874592319211e-2,
                  6.94747444686851e-2, 3.212805118674109e-2, 8.655598237386536e-3,
                  5.595998657974153e-3, 4.860313743002642e-3, -1.094731753219403e-4,
                  4.5816719023160336e-4, 2.2943145337971016e-3, -1.994259453035776e-3,
                  4.974125897091452e-4, 3.2639484939770984e-3, -5.54617788737907e-3,
                  5.871721226676023e-4, 5.899408768984506e-3);
}

// fit_kernels cotangent_factor --of "pi * x / tan(pi * x) / (0.25 - x^2)" --at "sqrt(x)"
//     --on 0..0.25 --split 1 --degrees 7,14
__device__ inline TwoTerm<float> cotangent_factor(float x) {
    return horner(x, TwoTerm<float>{4e0f, -3.9215826e-9f}, 2.8405294e0f, 2.7033606e0f,
                  2.6804574e0f, 2.5914004e0f, 3.2914922e0f, -1.6853927e-2f, 8.106267e0f);
}
__device__ inline TwoTerm<double> cotangent_factor(double x) {
    return horner(x, TwoTerm<double>{4e0, 3.8576972942861606e-17}, 2.8405274652141195e0,
                  2.7035239911881233e0, 2.6753514664029985e0, 2.6687871715969793e0,
                  2.6671861501234133e0, 2.6669248708746847e0, 2.6646238637146773e0,
                  2.6903901392413907e0, 2.4737107496871875e0, 3.78498296387218e0,
                  -1.8817664086828632e0, 1.5173445582324698e1, -1.878187729446028e1,
                  2.1406280220227256e1);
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
