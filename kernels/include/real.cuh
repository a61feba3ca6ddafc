// What a body that serves both float and double needs to know about its type.
#pragma once

template <class T> constexpr bool is_f32 = sizeof(T) == sizeof(float);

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
