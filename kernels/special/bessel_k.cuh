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
    return horner(x, TwoTerm<float>{1e0f, 1.1996751e-10f}, 2.5e-1f, 1.5625019e-2f, 4.3393287e-4f,
                  6.925824e-6f);
}
__device__ inline TwoTerm<double> k0_log_factor(double x) {
    return horner(x, TwoTerm<double>{1e0, -2.576700762338831e-19}, 2.5000000000000006e-1,
                  1.5624999999998933e-2, 4.3402777778561073e-4, 6.781683999036722e-6,
                  6.781689835893915e-8, 4.708845944127387e-10, 2.44174618144734e-12);
}

// fit_kernels k0_regular_part --of "modified_bessel_k0(x) + log(x) * i0(x)"
//     --against "modified_bessel_k0(x)" --at "sqrt(x)" --on 0..1 --split 2 --degrees 4,7
__device__ inline TwoTerm<float> k0_regular_part(float x) {
    return horner(x, TwoTerm<float>{1.1593152e-1f, -1.4671261e-9f},
                  TwoTerm<float>{2.7898285e-1f, 2.1621041e-10f}, 2.5249116e-2f, 8.4559416e-4f,
                  1.5362746e-5f);
}
__device__ inline TwoTerm<double> k0_regular_part(double x) {
    return horner(x, TwoTerm<double>{1.1593151565841245e-1, -3.4154452113516614e-18},
                  TwoTerm<double>{2.789828789146034e-1, -2.1537466073696017e-17},
                  2.524892993215875e-2, 8.460350907347012e-4, 1.4914719207430552e-5,
                  1.6271073922791636e-7, 1.2082309313626033e-9, 6.62148636280235e-12);
}

// fit_kernels k1_log_factor --of "i1(x) / x" --at "sqrt(x)" --on 0..1 --degrees 3,7
__device__ inline float k1_log_factor(float x) {
    return horner(x, 5e-1f, 6.250013e-2f, 2.6034012e-3f, 5.5569646e-5f);
}
__device__ inline double k1_log_factor(double x) {
    return horner(x, 5e-1, 6.25e-2, 2.604166666666653e-3, 5.425347222240571e-5,
                  6.781684018515353e-7, 5.651405653319283e-9, 3.36363032836774e-11,
                  1.521602590543684e-13);
}

// fit_kernels k1_regular_part --of "x * (modified_bessel_k1(x) - log(x) * i1(x))"
//     --at "sqrt(x)" --on 0..1 --split 2 --degrees 4,7
__device__ inline TwoTerm<float> k1_regular_part(float x) {
    return horner(x, TwoTerm<float>{1e0f, -3.9133474e-9f},
                  TwoTerm<float>{-3.0796558e-1f, 1.2152634e-10f}, -8.537209e-2f, -4.638505e-3f,
                  -1.1659148e-4f);
}
__device__ inline TwoTerm<double> k1_regular_part(double x) {
    return horner(x, TwoTerm<double>{1e0, 1.614150216730219e-17},
                  TwoTerm<double>{-3.079657578292082e-1, 1.5469024612805302e-17},
                  -8.537071972861103e-2, -4.642182766779236e-3, -1.125360691909964e-4,
                  -1.5592912172274892e-6, -1.4027333979199595e-8, -9.042476865102398e-11);
}

// fit_kernels k0_amplitude --of "scaled_modified_bessel_k0(x) * sqrt(x)" --at "1/x - 1"
//     --on 0..0.5 --center 0.25 --split 1 --degrees 8,21
__device__ inline TwoTerm<float> k0_amplitude(float x) {
    return horner(x - 2.5e-1f, TwoTerm<float>{1.2085586e0f, -2.1898892e-8f}, -2.0761637e-1f,
                  -1.4476448e-1f, -1.5008017e-1f, -1.4722605e-1f, -1.6433853e-1f, -1.7371805e-1f,
                  -2.611573e-1f, -3.0380368e-1f);
}
__device__ inline TwoTerm<double> k0_amplitude(double x) {
    return horner(x - 2.5e-1, TwoTerm<double>{1.2085585393824039e0, -4.7620893976920804e-17},
                  -2.0761656800280015e-1, -1.4476566885924202e-1, -1.500386584547251e-1,
                  -1.471027303964437e-1, -1.6668961176088812e-1, -1.782808998575012e-1,
                  -2.1316534390035743e-1, -2.3534934497926163e-1, -2.9490233740488064e-1,
                  -3.2516007482413184e-1, -4.322912228115364e-1, -4.545583944863335e-1,
                  -6.799754203978552e-1, -6.59502401842331e-1, -9.74306109853245e-1,
                  -1.6553110318819647e-2, -4.80490875956358e0, -7.155174620988523e0,
                  1.7957094780916588e1, 3.8320752905557185e1, -1.2147139607508763e2);
}

// fit_kernels k1_amplitude --of "scaled_modified_bessel_k1(x) * sqrt(x)" --at "1/x - 1"
//     --on 0..0.5 --center 0.25 --split 1 --degrees 9,21
__device__ inline TwoTerm<float> k1_amplitude(float x) {
    return horner(x - 2.5e-1f, TwoTerm<float>{1.3970089e0f, 4.00246e-8f}, 7.10151e-1f,
                  6.984029e-1f, 8.0864257e-1f, 9.4624466e-1f, 1.1559417e0f, 1.371439e0f,
                  1.6980301e0f, 2.8570015e0f, 3.7722878e0f);
}
__device__ inline TwoTerm<double> k1_amplitude(double x) {
    return horner(x - 2.5e-1, TwoTerm<double>{1.3970089271126294e0, 1.0590394205790534e-16},
                  7.10150935283402e-1, 6.984098502000246e-1, 8.086661170668551e-1,
                  9.453688137727593e-1, 1.1539813251092204e0, 1.4095435804899366e0,
                  1.764847430245585e0, 2.199146432627021e0, 2.797917376934548e0,
                  3.5215215416405066e0, 4.538166715523519e0, 5.7295462599909674e0,
                  7.499121367295609e0, 9.41823214481977e0, 1.231851134404997e1,
                  1.5260280352559072e1, 2.530619659240254e1, 2.6345082251486723e1,
                  2.906993011435906e0, 3.728469550708783e1, 2.4036682560295893e2);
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
