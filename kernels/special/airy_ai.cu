// The Airy function Ai. On [-1, 1] it is one polynomial. Outside, with zeta = 2/3 |x|^(3/2), it is
// |x|^(-1/4) times a slowly varying amplitude times e^-zeta on the right (DLMF 9.7.5), or times
// sin(zeta + a slowly varying shift) on the left (DLMF 9.8.1). The slow parts are polynomials in
// 1 / (zeta + 1).
//
// Worst f32 input for x > -2: 0x1.fbd928p+2, 1.49 ULP.
// Worst f64 input found for x > -2: 0x1.eb94c8762451p+2, 1.56 ULP.
//
// nvcc-flags: -fmad=false
#include "elementwise.cuh"
#include "exponential.cuh"

// fit_kernels airy_middle --of "airy_ai(x)" --on -1..1 --split 2 --degrees 10,18
__device__ inline TwoTerm<float> airy_middle(float x) {
    return horner(x, TwoTerm<float>{0.35502806f, -9.266324e-9f},
                  TwoTerm<float>{-0.2588194f, -3.6356458e-9f}, 7.099259e-9f, 0.059171364f,
                  -0.021568367f, -1.1218066e-7f, 0.0019727375f, -0.0005133026f, -6.9654345e-7f,
                  2.7222635e-5f, -5.0848594e-6f);
}
__device__ inline TwoTerm<double> airy_middle(double x) {
    return horner(x, TwoTerm<double>{0.3550280538878172, 2.1689960203490355e-17},
                  TwoTerm<double>{-0.2588194037928068, -9.689982496146702e-19},
                  -1.8682018419247653e-16, 0.059171342314637825, -0.021568283649395628,
                  -2.91296683592191e-14, 0.0019723780771041424, -0.0005135305628435601,
                  2.5826087960403287e-13, 2.739413891518912e-5, -5.7058958905386825e-6,
                  2.699662254789515e-12, 2.075326299791455e-7, -3.658046450510847e-8,
                  -1.2598844245073037e-12, 9.921605017808243e-10, -1.5172038337365006e-10,
                  -2.004508182165695e-12, 3.0737647392976512e-12);
}

// fit_kernels airy_amplitude --of "airy_ai(x) * x^0.25 * exp(2/3 * x^1.5)"
//     --at "(1.5 * (1/x - 1))^(2/3)" --on 0..0.6 --center 0.3125 --split 1 --degrees 9,22
__device__ inline TwoTerm<float> airy_amplitude(float x) {
    return horner(x - 0.3125f, TwoTerm<float>{0.27472955f, 3.490667e-9f}, -0.029003128f,
                  -0.02352738f, -0.026253298f, -0.029377436f, -0.035736315f, -0.040489648f,
                  -0.05288413f, -0.10439463f, -0.12829053f);
}
__device__ inline TwoTerm<double> airy_amplitude(double x) {
    return horner(x - 0.3125, TwoTerm<double>{0.2747295553524875, -6.351030894732367e-18},
                  -0.02900312683019959, -0.023528465291471647, -0.026253811981708158,
                  -0.029282396861161342, -0.03567752608624449, -0.04337105308405163,
                  -0.05527338557457669, -0.0700383133124894, -0.09178137381844835,
                  -0.11913415433148965, -0.15919129333965595, -0.20997455941341325,
                  -0.28567772539036534, -0.37528452149036834, -0.5041051646985723,
                  -0.7392927206067735, -1.1850524770118738, -0.9739326330031727,
                  -0.22320489322769274, -3.4326335276995534, -9.964504529287648,
                  -5.685177392309422);
}

// fit_kernels airy_modulus --of "hypot(airy_ai(x), y) * (-x)^0.25" --y airy_bi
//     --at "-((1.5 * (1/x - 1))^(2/3))" --on 0..0.6 --center 0.3125 --split 1 --degrees 9,28
__device__ inline TwoTerm<float> airy_modulus(float x) {
    return horner(x - 0.3125f, TwoTerm<float>{0.56090975f, -6.255405e-9f}, -0.025874816f,
                  -0.067198314f, -0.06980008f, -0.061439767f, -0.09507864f, -0.09197903f,
                  -0.1119979f, -0.27714399f, -0.24712323f);
}
__device__ inline TwoTerm<double> airy_modulus(double x) {
    return horner(x - 0.3125, TwoTerm<double>{0.5609097462815111, 2.2062657045157014e-17},
                  -0.025874801358751476, -0.06720081839661318, -0.06980321497676191,
                  -0.06121497258930641, -0.09485148969726603, -0.09899026354351427,
                  -0.11900425484934675, -0.18994103307034751, -0.1580572967199325,
                  -0.33715779182712313, -0.30117648275889025, -0.4511852446382452,
                  -0.8593657846346993, 0.1254270864353902, -3.1963057637812664, -6.344359630062015,
                  6.557060424669123, 153.8211523906447, -202.50919673768234, -2229.9120485888325,
                  2302.7490906497637, 21505.641836680763, -16137.910650400188, -140177.92490016384,
                  76586.07499929031, 517570.0612079804, -168142.2788192884, -816549.2075038532);
}

// fit_kernels airy_shift --of "atan(tan(atan2(airy_ai(x), y) - 2/3 * (-x)^1.5 - pi/4)) / pi"
//     --y airy_bi --against "0.1" --at "-((1.5 * (1/x - 1))^(2/3))" --on 0..0.6
//     --center 0.3125 --degrees 10,28
__device__ inline float airy_shift(float x) {
    return horner(x - 0.3125f, -0.00931388f, -0.038230263f, -0.029787472f, -0.012825417f,
                  -0.018772649f, -0.022126483f, -0.012038731f, -0.034924854f, -0.010081355f,
                  -0.025519554f, -0.13718976f);
}
__device__ inline double airy_shift(double x) {
    return horner(x - 0.3125, -0.009313879876687463, -0.03823026192039353, -0.029787351124422667,
                  -0.012825370808829662, -0.0187839318801586, -0.02213718494701915,
                  -0.011601558022064896, -0.03450191633198736, -0.018123487766363154,
                  -0.03148536943353345, -0.06810312028777048, 0.020926817904625118,
                  -0.20080012915747403, 0.12475380052062106, -0.37437986330653233,
                  -0.2318609059496991, 1.9916235905805133, 0.5029838750535465, -27.26292952150367,
                  -69.98311508092837, 531.409139121291, 667.6913193434827, -5408.854296033379,
                  -5717.4619161893315, 38442.82642932093, 28399.428826344785, -167278.66042029875,
                  -51993.54551572215, 309530.5116246274);
}

// fit_kernels sine_ratio --of "sin(pi * x) / x" --at "sqrt(x)" --on 0..0.251 --split 2
//     --degrees 4,8
__device__ inline TwoTerm<float> sine_ratio(float x) {
    return horner(x, TwoTerm<float>{3.1415927f, -1.0446685e-7f},
                  TwoTerm<float>{-5.16771f, 1.9382054e-7f}, 2.5500686f, -0.59823436f, 0.077543356f);
}
__device__ inline TwoTerm<double> sine_ratio(double x) {
    return horner(x, TwoTerm<double>{3.141592653589793, 1.2162632186413015e-16},
                  TwoTerm<double>{-5.167712780049969, -1.4438401531717209e-16}, 2.5501640398772927,
                  -0.599264529318698, 0.08214588656923565, -0.0073704304728357106,
                  0.00046629965899315046, -2.1903107466033644e-5, 7.693899648155162e-7);
}

// The root of x.hi, corrected to first order for x.lo.
template <class T> __device__ TwoTerm<T> two_term_rsqrt(TwoTerm<T> x) {
    const TwoTerm<T> root = two_term_rsqrt(x.hi);
    return {root.hi, fma(T(-0.5) * x.lo * root.hi, root.hi * root.hi, root.lo)};
}

// The remainder of x by 2, in [-1, 1], without rounding.
template <class T> __device__ T wrap(T x) { return fma(T(-2), rint(T(0.5) * x), x); }

// zeta / pi = 2 / (3 pi) z sqrt(z), modulo 2. Only the fraction matters, so the product is formed
// to three times the precision, and whole turns leave each part before the parts are added.
// Numbered names are the terms of one sum: root0 + root1 + root2 is sqrt(z).
template <class T> __device__ TwoTerm<T> half_turns(T z) {
    const T root0 = sqrt(z);
    const T half_inverse = T(0.5) * rough_rsqrt(z);
    const T residual = fma(-root0, root0, z);
    const T root1 = residual * half_inverse;
    const T root2 = fma(-root1, root1, fma(-2 * root0, root1, residual)) * half_inverse;

    const T constant0 = by_type<T>(0.21220659f, 0.2122065907891938);
    const T constant1 = by_type<T>(3.5937973e-9f, -1.3119117783454992e-17);
    const T constant2 = by_type<T>(9.7903185e-17f, 3.1240021814699226e-34);
    const TwoTerm<T> first = exact_product(z, constant0);
    const TwoTerm<T> second = exact_product(z, constant1) + first.lo;
    const T scaled0 = first.hi;
    const T scaled1 = second.hi;
    const T scaled2 = fma(z, constant2, second.lo);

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
    const TwoTerm<T> decay = two_term_rsqrt(root);

    if (x > 0) return times_exp(airy_amplitude(mapped) * decay, -zeta);
    const TwoTerm<T> sine = sin_pi(half_turns(z) + ordered_sum(T(0.25), airy_shift(mapped)));
    return (airy_modulus(mapped) * decay * sine).rounded();
}

UNARY_KERNELS(airy_ai, airy_ai)
