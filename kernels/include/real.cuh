// What a body that serves both float and double needs to know about its type.
#pragma once

#include <type_traits>

template <class T> constexpr bool is_f32 = sizeof(T) == sizeof(float);

template <class T> constexpr int FRACTION_BITS = is_f32<T> ? 23 : 52;
template <class T> constexpr int EXPONENT_BIAS = is_f32<T> ? 127 : 1023;
template <class T> using Bits = std::conditional_t<is_f32<T>, int, long long>;

// A constant that differs by type: by_type<T>(88.7f, 709.7).
template <class T> __device__ constexpr T by_type(float for_f32, double for_f64) {
    return is_f32<T> ? T(for_f32) : T(for_f64);
}

template <class T> __device__ T infinity() { return T(__int_as_float(0x7f800000)); }
template <class T> __device__ T not_a_number() { return T(__int_as_float(0x7fffffff)); }

// Operations that round on their own: neither the compiler nor the assembler fuses them.
__device__ inline float add_rn(float a, float b) { return __fadd_rn(a, b); }
__device__ inline float sub_rn(float a, float b) { return __fsub_rn(a, b); }
__device__ inline float mul_rn(float a, float b) { return __fmul_rn(a, b); }
__device__ inline double add_rn(double a, double b) { return __dadd_rn(a, b); }
__device__ inline double sub_rn(double a, double b) { return __dsub_rn(a, b); }
__device__ inline double mul_rn(double a, double b) { return __dmul_rn(a, b); }

__device__ inline int to_bits(float x) { return __float_as_int(x); }
__device__ inline long long to_bits(double x) { return __double_as_longlong(x); }
__device__ inline float from_bits(int bits) { return __int_as_float(bits); }
__device__ inline double from_bits(long long bits) { return __longlong_as_double(bits); }

// 2^exponent, which must be a normal number.
template <class T> __device__ T power_of_two(int exponent) {
    return from_bits(Bits<T>(exponent + EXPONENT_BIAS<T>) << FRACTION_BITS<T>);
}

// Unlike fmin, keeps NaN.
template <class T> __device__ T at_most(T x, T limit) { return x > limit ? limit : x; }

// 1/x and 1/sqrt(x) to an ULP or two. In f32 each is one instruction, which flushes subnormals.
__device__ inline float rough_reciprocal(float x) {
    float result;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
    return result;
}
__device__ inline float rough_rsqrt(float x) {
    float result;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
    return result;
}
__device__ inline double rough_reciprocal(double x) { return 1 / x; }
__device__ inline double rough_rsqrt(double x) { return rsqrt(x); }
