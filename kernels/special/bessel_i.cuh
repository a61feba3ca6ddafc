// Modified Bessel functions of the first kind, of order 0 and 1.
//
// Up to |x| = 2.75, I(x) / x^order is a polynomial in x^2 with positive terms (DLMF 10.25.2).
// Further out the rounding of x^2 would cost about |x|/2 ULP, so there I(x) e^-x sqrt(x), which
// tends to a constant (DLMF 10.40.1), is a polynomial in 1 / (x + 4).
#pragma once

#include "exponential.cuh"

// fit_kernels i0_series --of "i0(x)" --at "sqrt(x)" --on 0..7.5625 --split 2 --degrees 6,10
__device__ inline TwoTerm<float> i0_series(float x) {
    return horner(x, TwoTerm<float>{1e0f, 2.216118e-10f}, TwoTerm<float>{2.5e-1f, -3.4987366e-9f},
                  1.562501e-2f, 4.340195e-4f, 6.7850306e-6f, 6.71422e-8f, 5.3682464e-10f);
}
__device__ inline TwoTerm<double> i0_series(double x) {
    return horner(x, TwoTerm<double>{1e0, 1.7002983505637958e-19},
                  TwoTerm<double>{2.5e-1, -6.21368032315331e-18}, 1.5625000000000038e-2,
                  4.340277777776909e-4, 6.781684027876656e-6, 6.781684021309221e-8,
                  4.709503058191825e-10, 2.4028008332000093e-12, 9.387069136998995e-15,
                  2.885752142630599e-17, 7.873322845424312e-20);
}

// fit_kernels i1_series --of "i1(x) / x" --at "sqrt(x)" --on 0..7.5625 --split 2 --degrees 5,9
__device__ inline TwoTerm<float> i1_series(float x) {
    return horner(x, TwoTerm<float>{5e-1f, -2.2457345e-9f},
                  TwoTerm<float>{6.250002e-2f, 1.8892994e-9f}, 2.6041258e-3f, 5.4278047e-5f,
                  6.716274e-7f, 6.4368892e-9f);
}
__device__ inline TwoTerm<double> i1_series(double x) {
    return horner(x, TwoTerm<double>{5e-1, -2.705326234613041e-18},
                  TwoTerm<double>{6.250000000000008e-2, -5.69796929592713e-18},
                  2.6041666666663053e-3, 5.425347222286795e-5, 6.78168402197119e-7,
                  5.6514036542041935e-9, 3.363921333894452e-11, 1.501931008086835e-13,
                  5.194218763332692e-16, 1.575446501212867e-18);
}

// fit_kernels i0_amplitude --of "i0e(x) * sqrt(x)" --at "1/x - 4"
//     --on 0..0.1482 --center 0.078125 --split 1 --degrees 13,36
__device__ inline TwoTerm<float> i0_amplitude(float x) {
    return horner(x - 7.8125e-2f, TwoTerm<float>{4.0502414e-1f, 1.1213202e-8f}, 1.22205205e-1f,
                  9.083272e-1f, 7.194259e0f, 6.2970047e1f, 6.28639e2f, 6.384628e3f, 3.5937953e4f,
                  -3.713824e5f, -7.889838e6f, -2.1096908e7f, 3.5301328e8f, 1.3683447e9f,
                  -5.9188726e9f);
}
__device__ inline TwoTerm<double> i0_amplitude(double x) {
    return horner(x - 7.8125e-2, TwoTerm<double>{4.0502415472632763e-1, 3.2342663133163164e-18},
                  1.2220476922932189e-1, 9.082790854593373e-1, 7.197061966842133e0,
                  6.312836686342375e1, 6.234876533592725e2, 6.182176660907476e3,
                  4.011495868178015e4, -2.4042813901510026e5, -9.67896221127539e6,
                  -6.962114598274149e7, 8.134860441334716e8, 1.253814072560243e10,
                  -9.37101034383764e10, -1.7320100658008066e12, 1.6922764596566045e13,
                  1.8561681084837922e14, -3.43923746126108e15, -4.3809250468535975e15,
                  5.985853008680292e17, -5.077328730781657e18, -7.51483893424242e19,
                  1.7948414451956995e21, 4.297445722834775e21, -3.913682549456495e23,
                  6.349099776369998e23, 6.294800211093908e25, -2.0695876088533958e26,
                  -7.66402937322002e27, 2.849990431558013e28, 6.924748852266251e29,
                  -2.3246182747486075e30, -4.393166587029873e31, 1.090477021800546e32,
                  1.746417503639114e33, -2.2849684057945003e33, -3.2677365307326856e34);
}

// fit_kernels i1_amplitude --of "i1e(x) * sqrt(x)" --at "1/x - 4"
//     --on 0..0.1482 --center 0.078125 --split 1 --degrees 13,36
__device__ inline TwoTerm<float> i1_amplitude(float x) {
    return horner(x - 7.8125e-2f, TwoTerm<float>{3.8126555e-1f, -8.055885e-9f}, -3.4337628e-1f,
                  -2.3033125e0f, -1.6157383e1f, -1.2231831e2f, -1.0427257e3f, -9.521058e3f,
                  -6.02873e4f, 2.3506128e5f, 7.929426e6f, 2.7159446e7f, -3.4240557e8f,
                  -1.5952137e9f, 5.06065e9f);
}
__device__ inline TwoTerm<double> i1_amplitude(double x) {
    return horner(x - 7.8125e-2, TwoTerm<double>{3.8126553994389106e-1, -4.451151798330226e-18},
                  -3.43375874113095e-1, -2.3032571319679294e0, -1.6159972568108593e1,
                  -1.2249740698329319e2, -1.0379814571278662e3, -9.295953730287045e3,
                  -6.411364342424255e4, 9.183546720615932e4, 9.554731661618903e6,
                  7.945377101022692e7, -7.573070852298018e8, -1.3506140768031717e10,
                  8.4841270548169e10, 1.8465893509632039e12, -1.6022951842336389e13,
                  -2.03340551234407e14, 3.403020326694166e15, 7.072129650920826e15,
                  -6.136476079678849e17, 4.750439231193205e18, 8.07670316441477e19,
                  -1.7724827632042836e21, -5.510075456349652e21, 3.9273215809133246e23,
                  -4.432461070876426e23, -6.359048010494878e25, 1.8405769994218922e26,
                  7.759946850228948e27, -2.6472790193302064e28, -7.00906237802405e29,
                  2.1990754291533803e30, 4.438053663445386e31, -1.0420342941076634e32,
                  -1.7593486358191488e33, 2.1976970894728826e33, 3.2818900081988706e34);
}

constexpr float BESSEL_I_SERIES_END = 2.75;

// I(x) for x from 0 to BESSEL_I_SERIES_END.
template <int order, class T> __device__ TwoTerm<T> bessel_i_near(T x) {
    return order == 0 ? i0_series(x * x) : i1_series(x * x) * x;
}

// I(x) e^-x for finite x past BESSEL_I_SERIES_END.
template <int order, class T> __device__ TwoTerm<T> scaled_bessel_i_far(T x) {
    const T mapped = rough_reciprocal(x + 4);
    return (order == 0 ? i0_amplitude(mapped) : i1_amplitude(mapped)) * two_term_rsqrt(x);
}

template <int order, class T> __device__ T with_parity(T magnitude, T x) {
    return order == 0 ? magnitude : copysign(magnitude, x);
}

template <int order, class T> __device__ T bessel_i(T x) {
    const T a = at_most(fabs(x), largest_power<T>());
    if (a <= BESSEL_I_SERIES_END) return with_parity<order>(bessel_i_near<order>(a).rounded(), x);
    return with_parity<order>(times_exp(scaled_bessel_i_far<order>(a), a), x);
}

template <int order, class T> __device__ T scaled_bessel_i(T x) {
    const T a = fabs(x);
    if (a <= BESSEL_I_SERIES_END) {
        return with_parity<order>(times_exp(bessel_i_near<order>(a), -a), x);
    }
    return with_parity<order>(isinf(a) ? 0 : scaled_bessel_i_far<order>(a).rounded(), x);
}
