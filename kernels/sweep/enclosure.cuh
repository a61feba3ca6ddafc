// Interval arithmetic in f64. It mirrors the host's enclosure.rs operation for operation, which explains it.
#pragma once

#include "generated.cuh"

#define INLINE __device__ __forceinline__
#define OUTLINED __device__ __noinline__

INLINE u64 to_bits(double x) { return __double_as_longlong(x); }
INLINE double from_bits(u64 bits) { return __longlong_as_double(bits); }
INLINE double power_of_two(int exponent) { return __hiloint2double((exponent + 1023) << 20, 0); }
INLINE int binade(double x) { return (__double2hiint(x) >> 20 & 0x7ff) - 1023; }
INLINE bool is_negative(double x) { return __double2hiint(x) < 0; }
INLINE double infinity() { return power_of_two(1024); }

constexpr double MOST = 1 / LEAST, EPSILON = 0x1p-52;

INLINE bool precedes(double a, double b) { return a < b || (a == b && is_negative(a)); }
INLINE double lesser(double a, double b) { return precedes(a, b) ? a : b; }
INLINE double greater(double a, double b) { return precedes(a, b) ? b : a; }
INLINE bool is_moderate(double x) { return fabs(x) > LEAST && fabs(x) < MOST; }

INLINE double down(double x) {
    if (is_negative(x)) return (x < -LEAST ? x : -LEAST) * (1 + EPSILON);
    return x < LEAST ? 0.0 : (x < MOST ? x : MOST) * (1 - EPSILON);
}

INLINE double up(double x) { return -down(-x); }

INLINE double sum_down(double a, double b) {
    double sum = a + b;
    double part = sum - a;
    double residual = (a - (sum - part)) + (b - part);
    return residual >= 0 || isinf(a) || isinf(b) ? sum : down(sum);
}

struct Enclosure {
    ENCLOSURE_FIELDS

    static INLINE Enclosure point(double x) { return {x, x}; }
    static INLINE Enclosure unknown() { return {-infinity(), infinity()}; }
    static INLINE Enclosure nan() { return point(from_bits(0x7ff8ull << 48)); }
    static INLINE Enclosure around(double middle, double radius) { return {middle - radius, middle + radius}; }

    INLINE bool is_nan() const { return isnan(low); }
    INLINE bool is_unknown() const { return low == -infinity() && high == infinity(); }
    INLINE bool is_point() const { return low == high; }
    INLINE bool is_limit() const { return is_point() && (low == 0 || isinf(low)); }
    INLINE bool has_one_sign() const { return is_negative(low) == is_negative(high); }
    INLINE double middle() const { return 0.5 * low + 0.5 * high; }
    INLINE Enclosure widened() const { return {down(low), up(high)}; }
    INLINE Enclosure negated() const { return {-high, -low}; }
    INLINE Enclosure least(Enclosure other) const { return {lesser(low, other.low), lesser(high, other.high)}; }

    INLINE Enclosure hull(Enclosure other) const {
        if (is_nan() || other.is_nan()) return is_nan() && other.is_nan() ? *this : unknown();
        return {lesser(low, other.low), greater(high, other.high)};
    }

    INLINE Enclosure within(Enclosure limits) const {
        return {lesser(greater(low, limits.low), limits.high), lesser(greater(high, limits.low), limits.high)};
    }

    INLINE Enclosure magnitude() const {
        return {has_one_sign() ? fmin(fabs(low), fabs(high)) : 0.0, fmax(fabs(low), fabs(high))};
    }

    INLINE Enclosure plus(Enclosure other) const {
        Enclosure sum = {sum_down(low, other.low), -sum_down(-high, -other.high)};
        if (isnan(sum.low) || isnan(sum.high)) return unknown();
        if (sum.low == 0 && sum.high == 0 && is_negative(low) != is_negative(other.low)) return {-0.0, 0.0};
        return {sum.low, sum.high == 0 ? high + other.high : sum.high};
    }

    INLINE Enclosure corners(Enclosure other, bool exact, double a, double b, double c, double d) const {
        if (isnan(a) || isnan(b) || isnan(c) || isnan(d)) return unknown();
        // Here fmin and fmax put -0 below +0.
        Enclosure ends = {fmin(fmin(a, b), fmin(c, d)), fmax(fmax(a, b), fmax(c, d))};
        exact = (exact && is_point() && other.is_point()) || is_limit() || other.is_limit();
        return exact ? ends : ends.widened();
    }

    INLINE Enclosure times(Enclosure other) const {
        double product = low * other.low;
        bool exact = is_moderate(product) && fma(low, other.low, -product) == 0;
        return corners(other, exact, product, low * other.high, high * other.low, high * other.high);
    }

    INLINE Enclosure over(Enclosure other) const {
        if (!other.has_one_sign()) return unknown();
        double quotient = low / other.low;
        bool exact = is_moderate(quotient) && is_moderate(low) && fma(quotient, other.low, -low) == 0;
        if (to_bits(low) == to_bits(high) && other.is_point()) {
            return corners(other, exact, quotient, quotient, quotient, quotient);
        }
        return corners(other, exact, quotient, low / other.high, high / other.low, high / other.high);
    }

    INLINE Enclosure root() const {
        if (low < 0) return high < 0 ? nan() : unknown();
        Enclosure ends = {sqrt(low), sqrt(high)};
        bool exact = is_point() && is_moderate(low) && fma(ends.low, ends.low, -low) == 0;
        return exact || is_limit() ? ends : ends.widened();
    }
};
