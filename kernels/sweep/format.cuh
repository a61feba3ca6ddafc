// Number formats of up to 32 bits, as the host's format module describes them.
#pragma once

#include "enclosure.cuh"

struct Format {
    FORMAT_FIELDS

    INLINE u32 magnitude(u32 bits) const { return bits & ~sign_bit; }
    INLINE bool is_negative(u32 bits) const { return bits & sign_bit; }
    INLINE bool is_finite(u32 bits) const { return magnitude(bits) <= max_finite; }
    INLINE bool is_nan(u32 bits) const { return magnitude(bits) > max_finite + has_infinity; }
    INLINE bool is_zero(u32 bits) const { return magnitude(bits) == 0; }
    INLINE u32 least_normal() const { return 1u << (precision - 1); }
    INLINE bool is_subnormal(u32 bits) const { return is_float && magnitude(bits) - 1 < least_normal() - 1; }
    INLINE u32 rank(u32 bits) const { return bits ^ (is_float && is_negative(bits) ? mask : sign_bit); }
    INLINE u32 unrank(u32 rank) const { return rank ^ (is_float && rank < sign_bit ? mask : sign_bit); }
    INLINE int ulp_exponent(int binade) const { return max(binade, min_exponent) - (int)(precision - 1); }
    INLINE double per_ulp(double size) const { return power_of_two(-ulp_exponent(binade(size))); }

    INLINE u32 steps_between(u32 a, u32 b) const {
        u32 a_size = magnitude(a), b_size = magnitude(b);
        return is_negative(a) == is_negative(b) ? max(a_size, b_size) - min(a_size, b_size) : a_size + b_size;
    }

    // A float's value. Every format's values are f32 values.
    INLINE float to_f32(u32 bits) const {
        if (min_exponent == -126) return __uint_as_float(bits << (24 - precision));
        float size = __uint_as_float(magnitude(bits) << (24 - precision)) * __int_as_float((253 + min_exponent) << 23);
        if (!is_finite(bits)) size = __uint_as_float(is_nan(bits) ? 0x7fc00000 : 0x7f800000);
        return is_negative(bits) ? -size : size;
    }

    INLINE double to_f64(u32 bits) const {
        return is_float ? (double)to_f32(bits) : (double)magnitude(bits) - (double)(bits & sign_bit);
    }

    INLINE u32 nearest(double x) const {
        if (isnan(x)) return mask & ~sign_bit;
        u32 sign = ::is_negative(x) ? sign_bit : 0;
        int exponent = max(binade(x), min_exponent);
        u64 size = (u64)(exponent - min_exponent) << (precision - 1);
        size += __double2uint_rn(fabs(x) * power_of_two(-ulp_exponent(exponent)));
        return sign | (size > max_finite ? overflow : (u32)size);
    }
};
