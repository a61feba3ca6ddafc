// Modified Bessel functions of the second kind, of order 0 and 1.
//
// Up to x = 1, K is log(x) I(x) and a polynomial in x^2 (DLMF 10.31.1); past 1 these two would
// cancel. There K(x) e^x sqrt(x), which tends to a constant (DLMF 10.40.2), is a polynomial in
// 1 / (x + 1).
#pragma once

#include "exponential.cuh"
#include "logarithm.cuh"

// fit_kernels k0_log_factor --of "i0(x)" --at "sqrt(x)" --on 0..1 --split 1 --degrees 4,7
__device__ inline TwoTerm<float> k0_log_factor(float x) {
    return horner(x, TwoTerm<float>{1.0f, 1.199676e-10f}, 0.25f, 0.015625019f, 0.00043393287f,
                  6.925824e-6f);
}
__device__ inline TwoTerm<double> k0_log_factor(double x) {
    return horner(x, TwoTerm<double>{1.0, -2.5767016226274873e-19}, 0.25000000000000006,
                  0.015624999999998933, 0.00043402777778561073, 6.781683999036722e-6,
                  6.781689835893916e-8, 4.708845944127103e-10, 2.441746181462674e-12);
}

// fit_kernels k0_regular_part --of "modified_bessel_k0(x) + log(x) * i0(x)"
//     --against "modified_bessel_k0(x)" --at "sqrt(x)" --on 0..1 --split 2 --degrees 4,7
__device__ inline TwoTerm<float> k0_regular_part(float x) {
    return horner(x, TwoTerm<float>{0.11593152f, -1.4670585e-9f},
                  TwoTerm<float>{0.27898285f, 2.1551821e-10f}, 0.025249116f, 0.00084559416f,
                  1.5362748e-5f);
}
__device__ inline TwoTerm<double> k0_regular_part(double x) {
    return horner(x, TwoTerm<double>{0.11593151565841245, -3.4157174693214126e-18},
                  TwoTerm<double>{0.2789828789146034, -2.1529731841824002e-17},
                  0.02524892993215875, 0.000846035090734701, 1.4914719207431335e-5,
                  1.627107392267522e-7, 1.208230932165674e-9, 6.621486150625979e-12);
}

// fit_kernels k1_log_factor --of "i1(x) / x" --at "sqrt(x)" --on 0..1 --degrees 3,7
__device__ inline float k1_log_factor(float x) {
    return horner(x, 0.5f, 0.06250013f, 0.0026034012f, 5.5569646e-5f);
}
__device__ inline double k1_log_factor(double x) {
    return horner(x, 0.5, 0.0625, 0.002604166666666653, 5.425347222240571e-5, 6.781684018515353e-7,
                  5.651405653319283e-9, 3.3636303283677395e-11, 1.5216025905437512e-13);
}

// fit_kernels k1_regular_part --of "x * (modified_bessel_k1(x) - log(x) * i1(x))"
//     --at "sqrt(x)" --on 0..1 --split 2 --degrees 4,7
__device__ inline TwoTerm<float> k1_regular_part(float x) {
    return horner(x, TwoTerm<float>{1.0f, -3.9133514e-9f},
                  TwoTerm<float>{-0.30796558f, 1.2163968e-10f}, -0.08537209f, -0.004638505f,
                  -0.00011659148f);
}
__device__ inline TwoTerm<double> k1_regular_part(double x) {
    return horner(x, TwoTerm<double>{1.0, 1.6141508485541347e-17},
                  TwoTerm<double>{-0.3079657578292082, 1.5468438275786478e-17},
                  -0.08537071972861103, -0.004642182766779236, -0.00011253606919099636,
                  -1.5592912172276169e-6, -1.4027333979061176e-8, -9.042476870184791e-11);
}

// fit_kernels k0_amplitude --of "scaled_modified_bessel_k0(x) * sqrt(x)" --at "1/x - 1"
//     --on 0..0.5 --center 0.25 --split 1 --degrees 8,21
__device__ inline TwoTerm<float> k0_amplitude(float x) {
    return horner(x - 0.25f, TwoTerm<float>{1.2085586f, -2.1899265e-8f}, -0.20761637f,
                  -0.14476448f, -0.15008017f, -0.14722605f, -0.16433853f, -0.17371804f,
                  -0.2611573f, -0.3038039f);
}
__device__ inline TwoTerm<double> k0_amplitude(double x) {
    return horner(x - 0.25, TwoTerm<double>{1.2085585393824039, -4.761493658995499e-17},
                  -0.20761656800280015, -0.14476566885924205, -0.1500386584547251,
                  -0.14710273039643212, -0.16668961176088895, -0.17828089985937337,
                  -0.21316534390002234, -0.2353493448218658, -0.29490233746190936,
                  -0.32516008259213836, -0.4322912179139306, -0.45455815701908264,
                  -0.6799756531637432, -0.6595069535211058, -0.9742997048054202,
                  -0.01649988632086186, -4.805010424142418, -7.155521493475877, 17.95795914003017,
                  38.32171796755075, -121.4744453223885);
}

// fit_kernels k1_amplitude --of "scaled_modified_bessel_k1(x) * sqrt(x)" --at "1/x - 1"
//     --on 0..0.5 --center 0.25 --split 1 --degrees 9,21
__device__ inline TwoTerm<float> k1_amplitude(float x) {
    return horner(x - 0.25f, TwoTerm<float>{1.3970089f, 4.002458e-8f}, 0.710151f, 0.6984029f,
                  0.80864257f, 0.94624466f, 1.1559417f, 1.371439f, 1.6980301f, 2.8570015f,
                  3.7722878f);
}
__device__ inline TwoTerm<double> k1_amplitude(double x) {
    return horner(x - 0.25, TwoTerm<double>{1.3970089271126294, 1.059052910295605e-16},
                  0.710150935283402, 0.6984098502000246, 0.808666117066855, 0.9453688137727599,
                  1.153981325109272, 1.4095435804897185, 1.7648474302366162, 2.199146432653205,
                  2.7979173777372086, 3.5215215400289615, 4.538166673484205, 5.729546317228905,
                  7.499122727947879, 9.418230924245048, 12.318483773828579, 15.260295768718933,
                  25.30653716866426, 26.344976071852027, 2.9046476062612525, 37.28500238026812,
                  240.3737284622175);
}

// K(x) for x in (0, 1]; for order 1, x must not be tiny.
template <int order, class T> __device__ TwoTerm<T> bessel_k_near(T x) {
    const T square = x * x;
    const TwoTerm<T> logarithm = two_term_log(x);
    if (order == 0) return k0_regular_part(square) + -logarithm * k0_log_factor(square);
    return (k1_regular_part(square) + logarithm.hi * square * k1_log_factor(square)) / x;
}

// K(x) e^x for finite x past 1.
template <int order, class T> __device__ TwoTerm<T> scaled_bessel_k_far(T x) {
    const T mapped = rough_reciprocal(x + 1);
    return (order == 0 ? k0_amplitude(mapped) : k1_amplitude(mapped)) * two_term_rsqrt(x);
}

// Whether x is negative, or so small that K, scaled or not, is infinite or rounds as 1/x does.
template <int order, class T> __device__ bool at_bessel_k_pole(T x) {
    return x <= (order == 0 ? 0 : T(0x1p-60));
}

template <class T> __device__ T bessel_k_pole(T x) {
    return x < 0 ? not_a_number<T>() : 1 / fabs(x);
}

template <int order, class T> __device__ T bessel_k(T x) {
    if (at_bessel_k_pole<order>(x)) return bessel_k_pole(x);
    if (x <= 1) return bessel_k_near<order>(x).rounded();
    const T a = at_most(x, largest_power<T>());
    return times_exp(scaled_bessel_k_far<order>(a), -a);
}

template <int order, class T> __device__ T scaled_bessel_k(T x) {
    if (at_bessel_k_pole<order>(x)) return bessel_k_pole(x);
    if (x <= 1) return times_exp(bessel_k_near<order>(x), x);
    return isinf(x) ? 0 : scaled_bessel_k_far<order>(x).rounded();
}
