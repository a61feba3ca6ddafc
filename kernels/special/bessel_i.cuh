// Modified Bessel functions of the first kind, of order 0 and 1.
//
// Up to |x| = 2.75, I(x) / x^order is a polynomial in x^2 with positive terms (DLMF 10.25.2).
// Further out the rounding of x^2 would cost about |x|/2 ULP, so there I(x) e^-x sqrt(x), which
// tends to a constant (DLMF 10.40.1), is a polynomial in 1 / (x + 4).
#pragma once

#include "exponential.cuh"

// fit_kernels i0_series --of "i0(x)" --at "sqrt(x)" --on 0..7.5625 --split 2 --degrees 6,10
__device__ inline TwoTerm<float> i0_series(float x) {
    return horner(x, TwoTerm<float>{1.0f, 2.216125e-10f}, TwoTerm<float>{0.25f, -3.4987453e-9f},
                  0.01562501f, 0.0004340195f, 6.7850306e-6f, 6.71422e-8f, 5.3682464e-10f);
}
__device__ inline TwoTerm<double> i0_series(double x) {
    return horner(x, TwoTerm<double>{1.0, 1.7003052187364963e-19},
                  TwoTerm<double>{0.25, -6.213696965264945e-18}, 0.015625000000000038,
                  0.0004340277777776909, 6.781684027876657e-6, 6.78168402130911e-8,
                  4.709503058197664e-10, 2.4028008330420857e-12, 9.387069160307453e-15,
                  2.8857519639421934e-17, 7.87332842227812e-20);
}

// fit_kernels i1_series --of "i1(x) / x" --at "sqrt(x)" --on 0..7.5625 --split 2 --degrees 5,9
__device__ inline TwoTerm<float> i1_series(float x) {
    return horner(x, TwoTerm<float>{0.5f, -2.2457427e-9f},
                  TwoTerm<float>{0.06250002f, 1.8893624e-9f}, 0.0026041258f, 5.4278047e-5f,
                  6.716274e-7f, 6.4368892e-9f);
}
__device__ inline TwoTerm<double> i1_series(double x) {
    return horner(x, TwoTerm<double>{0.5, -2.705330409483481e-18},
                  TwoTerm<double>{0.06250000000000008, -5.697871265295848e-18},
                  0.0026041666666663053, 5.425347222286795e-5, 6.781684021971189e-7,
                  5.6514036542042845e-9, 3.3639213338912845e-11, 1.501931008141857e-13,
                  5.194218758589073e-16, 1.5754465174130704e-18);
}

// fit_kernels i0_amplitude --of "i0e(x) * sqrt(x)" --at "1/x - 4"
//     --on 0..0.1482 --center 0.078125 --split 1 --degrees 13,36
__device__ inline TwoTerm<float> i0_amplitude(float x) {
    return horner(x - 0.078125f, TwoTerm<float>{0.40502414f, 1.1213206e-8f}, 0.122205205f,
                  0.9083272f, 7.194259f, 62.970047f, 628.6389f, 6384.628f, 35938.02f, -371382.44f,
                  -7889864.0f, -21096894.0f, 353017660.0f, 1368343200.0f, -5919142400.0f);
}
__device__ inline TwoTerm<double> i0_amplitude(double x) {
    return horner(x - 0.078125, TwoTerm<double>{0.40502415472632763, 3.232567123953806e-18},
                  0.12220476922932189, 0.9082790854593374, 7.197061966842149, 63.12836686342205,
                  623.4876533590314, 6182.176660919783, 40114.95868326375, -240428.13906099505,
                  -9678962.216249054, -69621145.88539213, 813486054.4527261, 12538140600.792112,
                  -93710117706.09819, -1732009969066.0093, 16922778369726.98, 185616772108169.47,
                  -3439247023085442.5, -4380927527584107.5, 5.985901592245544e17,
                  -5.077315537631066e18, -7.51502099866332e19, 1.7948328095599994e21,
                  4.297948092462236e21, -3.913649990288696e23, 6.348091619986641e23,
                  6.29471907302688e25, -2.0694443733161847e26, -7.663892243465687e27,
                  2.8498535119827757e28, 6.92459470141751e29, -2.3245386060396069e30,
                  -4.3930584140861015e31, 1.0904548214757852e32, 1.746376471808556e33,
                  -2.2849600094989724e33, -3.267679563028004e34);
}

// fit_kernels i1_amplitude --of "i1e(x) * sqrt(x)" --at "1/x - 4"
//     --on 0..0.1482 --center 0.078125 --split 1 --degrees 13,36
__device__ inline TwoTerm<float> i1_amplitude(float x) {
    return horner(x - 0.078125f, TwoTerm<float>{0.38126555f, -8.056531e-9f}, -0.34337628f,
                  -2.3033125f, -16.157383f, -122.31831f, -1042.7257f, -9521.058f, -60287.305f,
                  235061.34f, 7929429.0f, 27159420.0f, -342406300.0f, -1595211000.0f,
                  5060708400.0f);
}
__device__ inline TwoTerm<double> i1_amplitude(double x) {
    return horner(x - 0.078125, TwoTerm<double>{0.38126553994389106, -4.450573423099196e-18},
                  -0.343375874113095, -2.3032571319679294, -16.1599725681086, -122.4974069832933,
                  -1037.981457127805, -9295.9537302877, -64113.64342451089, 91835.46721353676,
                  9554731.66240804, 79453770.98576504, -757307086.8607125, -13506140724.866875,
                  84841272930.76265, 1846589303896.0313, -16022954329187.736, -203340517595526.9,
                  3403022208997316.0, 7072113739858108.0, -6.136486548796434e17,
                  4.750443929265566e18, 8.076746310661736e19, -1.7724833736571903e21,
                  -5.510207470196254e21, 3.9273202895823095e23, -4.43216297830652e23,
                  -6.359039478706013e25, 1.8405281226988693e26, 7.759925517003087e27,
                  -2.6472226170776536e28, -7.009030909578893e29, 2.1990321697111806e30,
                  4.438025225460318e31, -1.0420145933219097e32, -1.759334061567235e33,
                  2.197657039964818e33, 3.2818576184932205e34);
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
