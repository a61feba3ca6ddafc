// The Airy function Ai. On [-1, 1] it is one polynomial. Outside, with zeta = 2/3 |x|^(3/2), it is
// |x|^(-1/4) times a slowly varying amplitude times e^-zeta on the right (DLMF 9.7.5), or times
// sin(zeta + a slowly varying shift) on the left (DLMF 9.8.1). The slow parts are polynomials in
// 1 / (zeta + 1).
//
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "exponential.cuh"

// fit_kernels airy_middle --of "airy_ai(x)" --on -1..1 --split 2 --degrees 10,18
__device__ inline TwoTerm<float> airy_middle(float x) {
    return horner(x, TwoTerm<float>{3.5502806e-1f, -9.266308e-9f},
                  TwoTerm<float>{-2.588194e-1f, -3.6356653e-9f}, 7.09845e-9f, 5.9171364e-2f,
                  -2.1568367e-2f, -1.1218028e-7f, 1.9727375e-3f, -5.133026e-4f, -6.9653726e-7f,
                  2.7222635e-5f, -5.084865e-6f);
}
__device__ inline TwoTerm<double> airy_middle(double x) {
    return horner(x, TwoTerm<double>{3.550280538878172e-1, 2.1689759851832503e-17},
                  TwoTerm<double>{-2.588194037928068e-1, -9.502278737547902e-19},
                  -1.8682464389501558e-16, 5.9171342314637825e-2, -2.1568283649395628e-2,
                  -2.9134040088238304e-14, 1.9723780771041446e-3, -5.135305628435192e-4,
                  2.5823680171988675e-13, 2.7394138915025647e-5, -5.705895890431088e-6,
                  2.7000076215301835e-12, 2.0753262973404353e-7, -3.658046490714569e-8,
                  -1.2595834306501021e-12, 9.921607455627437e-10, -1.5172057321113104e-10,
                  -2.0045683431080693e-12, 3.0738130060873e-12);
}

// fit_kernels airy_amplitude --of "airy_ai(x) * x^0.25 * exp(2/3 * x^1.5)"
//     --at "(1.5 * (1/x - 1))^(2/3)" --on 0..0.6 --center 0.3125 --split 1 --degrees 9,22
__device__ inline TwoTerm<float> airy_amplitude(float x) {
    return horner(x - 3.125e-1f, TwoTerm<float>{2.7472955e-1f, 3.4906942e-9f}, -2.9003128e-2f,
                  -2.352738e-2f, -2.6253298e-2f, -2.9377436e-2f, -3.5736315e-2f, -4.0489648e-2f,
                  -5.288413e-2f, -1.0439464e-1f, -1.2829053e-1f);
}
__device__ inline TwoTerm<double> airy_amplitude(double x) {
    return horner(x - 3.125e-1, TwoTerm<double>{2.747295553524875e-1, -6.348277763411536e-18},
                  -2.900312683019959e-2, -2.3528465291471647e-2, -2.6253811981708133e-2,
                  -2.928239686116157e-2, -3.567752608624962e-2, -4.33710530840129e-2,
                  -5.527338557406335e-2, -7.003831331551066e-2, -9.178137384858087e-2,
                  -1.191341541980511e-1, -1.5919129223533937e-1, -2.0997456297244796e-1,
                  -2.8567775130692913e-1, -3.75284463539931e-1, -5.041047755862628e-1,
                  -7.392932741773379e-1, -1.1850560906471952e0, -9.739299412323814e-1,
                  -2.2318598868399556e-1, -3.4326368282983584e0, -9.964547130119033e0,
                  -5.68519055218701e0);
}

// fit_kernels airy_modulus --of "hypot(airy_ai(x), y) * (-x)^0.25" --y airy_bi
//     --at "-((1.5 * (1/x - 1))^(2/3))" --on 0..0.6 --center 0.3125 --split 1 --degrees 9,28
__device__ inline TwoTerm<float> airy_modulus(float x) {
    return horner(x - 3.125e-1f, TwoTerm<float>{5.6090975e-1f, -6.255389e-9f}, -2.5874816e-2f,
                  -6.7198314e-2f, -6.980008e-2f, -6.1439767e-2f, -9.507864e-2f, -9.197903e-2f,
                  -1.119979e-1f, -2.7714399e-1f, -2.4712323e-1f);
}
__device__ inline TwoTerm<double> airy_modulus(double x) {
    return horner(x - 3.125e-1, TwoTerm<double>{5.609097462815111e-1, 2.2064599508127876e-17},
                  -2.5874801358751476e-2, -6.720081839661318e-2, -6.980321497676178e-2,
                  -6.121497258930617e-2, -9.48514896973374e-2, -9.899026354365491e-2,
                  -1.1900425483342787e-1, -1.899410330368553e-1, -1.5805729862112797e-1,
                  -3.3715779599286755e-1, -3.011763441484118e-1, -4.511849340469977e-1,
                  -8.593723933339958e-1, 1.2541206669058902e-1, -3.1960917159389757e0,
                  -6.343867436903647e0, 6.552265807201479e0, 1.5380999618582817e2,
                  -2.024348628379649e2, -2.2297368402030747e3, 2.301965905552122e3,
                  2.150376956549935e4, -1.6132557994128703e4, -1.401649334866629e5,
                  7.656466989560015e4, 5.17517277810969e5, -1.6810425547136163e5,
                  -8.164539078705219e5);
}

// fit_kernels airy_shift --of "atan(tan(atan2(airy_ai(x), y) - 2/3 * (-x)^1.5 - pi/4)) / pi"
//     --y airy_bi --against "0.1" --at "-((1.5 * (1/x - 1))^(2/3))" --on 0..0.6
//     --center 0.3125 --degrees 10,28
__device__ inline float airy_shift(float x) {
    return horner(x - 3.125e-1f, -9.31388e-3f, -3.8230263e-2f, -2.9787472e-2f, -1.2825417e-2f,
                  -1.8772647e-2f, -2.2126483e-2f, -1.2038818e-2f, -3.492485e-2f, -1.0080075e-2f,
                  -2.5519604e-2f, -1.3719586e-1f);
}
__device__ inline double airy_shift(double x) {
    return horner(x - 3.125e-1, -9.313879876687463e-3, -3.823026192039353e-2,
                  -2.9787351124422667e-2, -1.282537080882967e-2, -1.8783931880158658e-2,
                  -2.2137184947015703e-2, -1.1601558022047554e-2, -3.450191633261855e-2,
                  -1.8123487768762478e-2, -3.148536936364322e-2, -6.810312008532056e-2,
                  2.0926812909220785e-2, -2.008001406106716e-1, 1.2475403811529834e-1,
                  -3.743794087834405e-1, -2.318685941874374e-1, 1.9916106476124267e0,
                  5.031553348539803e-1, -2.726266306040243e1, -6.998575125375072e1,
                  5.31405200637438e2, 6.677187857480036e2, -5.408813531318497e3,
                  -5.717647311961122e3, 3.844254613284817e4, 2.8400161203240066e4,
                  -1.6727751200282635e5, -5.1994832581413546e4, 3.095283936107533e5);
}

// fit_kernels sine_ratio --of "sin(pi * x) / x" --at "sqrt(x)" --on 0..0.251 --split 2
//     --degrees 4,8
__device__ inline TwoTerm<float> sine_ratio(float x) {
    return horner(x, TwoTerm<float>{3.1415927e0f, -1.04466885e-7f},
                  TwoTerm<float>{-5.16771e0f, 1.9382426e-7f}, 2.5500686e0f, -5.9823436e-1f,
                  7.7543356e-2f);
}
__device__ inline TwoTerm<double> sine_ratio(double x) {
    return horner(x, TwoTerm<double>{3.141592653589793e0, 1.2162632132832547e-16},
                  TwoTerm<double>{-5.167712780049969e0, -1.443837556819297e-16},
                  2.5501640398772927e0, -5.99264529318698e-1, 8.214588656923565e-2,
                  -7.370430472835719e-3, 4.662996589932589e-4, -2.190310746649529e-5,
                  7.69389965478356e-7);
}

// The remainder of x by 2, in [-1, 1], without rounding.
template <class T> __device__ T wrap(T x) { return fma(T(-2), rint(T(0.5) * x), x); }

// zeta / pi = 2 / (3 pi) z sqrt(z), modulo 2. Only the fraction matters, so the product is formed
// to three times the precision, and whole turns leave each part before the parts are added.
template <class T> __device__ TwoTerm<T> half_turns(T z) {
    const T root0 = sqrt(z);
    const T half_inverse = T(0.5) * rough_rsqrt(z);
    const T residual = fma(-root0, root0, z);
    const T root1 = residual * half_inverse;
    const T root2 = fma(-root1, root1, fma(-2 * root0, root1, residual)) * half_inverse;

    const TwoTerm<T> first = exact_product(z, by_type<T>(0.21220659f, 0.2122065907891938));
    const TwoTerm<T> second = exact_product(z, by_type<T>(3.5937973e-09f, -1.3119117783454992e-17)) + first.lo;
    const T scaled0 = first.hi;
    const T scaled1 = second.hi;
    const T scaled2 = fma(z, by_type<T>(9.7903185e-17f, 3.1240021814699226e-34), second.lo);

    const TwoTerm<T> large = exact_product(scaled0, root0);
    const TwoTerm<T> middle =
        exact_product(scaled0, root1) + exact_product(scaled1, root0) + large.lo;
    const T small = fma(scaled0, root2, fma(scaled1, root1, fma(scaled2, root0, middle.lo)));
    return exact_sum(wrap(large.hi), wrap(middle.hi)) + wrap(small);
}

template <class T> __device__ TwoTerm<T> sin_pi(TwoTerm<T> x) {
    const T whole = rint(x.hi);
    const TwoTerm<T> rest = ordered_sum(x.hi - whole, x.lo);
    const TwoTerm<T> sine = sine_ratio((rest * rest).rounded()) * rest;
    return int(whole) & 1 ? -sine : sine;
}

template <class T> __device__ T airy_ai(T x) {
    const T z = fabs(x);
    if (!(z > 1)) return airy_middle(x).rounded();
    // On the right, Ai has underflowed. On the left, nothing is left of the phase, and zero is the
    // value with the least possible error.
    if (x > by_type<T>(30, 110) || x < by_type<T>(-0x1p45f, -0x1p103)) return 0;

    const TwoTerm<T> root = two_term_sqrt(z);
    const TwoTerm<T> zeta = root * z * two_term<T>(0.6666666666666666, 3.700743415417188e-17);
    const T mapped = rough_reciprocal(zeta.rounded() + 1);
    TwoTerm<T> decay = two_term_rsqrt(root.hi);
    decay.lo = fma(T(-0.5) * root.lo * decay.hi, decay.hi * decay.hi, decay.lo);

    if (x > 0) return times_exp(airy_amplitude(mapped) * decay, -zeta);
    const TwoTerm<T> sine = sin_pi(half_turns(z) + ordered_sum(T(0.25), airy_shift(mapped)));
    return (airy_modulus(mapped) * decay * sine).rounded();
}

UNARY_KERNELS(airy_ai, airy_ai)
