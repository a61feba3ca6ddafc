// Sines of large phases. It mirrors the host's wave.rs, which explains it.
#pragma once

#include "enclosure.cuh"

typedef unsigned __int128 u128;

constexpr double PI = 0x1.921fb54442d18p+1;

template <int K> constexpr double SINE = -SINE<K - 1> * (PI * PI) / (2 * K * (2 * K + 1));
template <> constexpr double SINE<0> = PI;

template <int K> INLINE double sine_series(double square) { return fma(sine_series<K + 1>(square), square, SINE<K>); }
template <> INLINE double sine_series<10>(double) { return SINE<10>; }

INLINE double sine_of_half_turns(double r) { return r * sine_series<0>(r * r); }

INLINE Enclosure sine(u64 phase, Enclosure lag, double doubt) {
    double rest = fma((double)(long long)(phase << 1), 0x1p-64, lag.middle());
    doubt = doubt + (lag.high - lag.low) + fabs(lag.high) * 0x1p-50;
    u64 is_odd_half_turn = (phase + (1ull << 62)) & 1ull << 63;
    double value = from_bits(to_bits(sine_of_half_turns(rest)) ^ is_odd_half_turn);
    double radius = fma(fabs(value), 0x1p-49, 4 * doubt);
    return {fmax(value - radius, -1.0), fmin(value + radius, 1.0)};
}

INLINE Enclosure wave(const u64* table, Enclosure u, Enclosure lag) {
    if (isinf(u.low) || isinf(u.high)) return u.is_point() ? Enclosure::nan() : Enclosure::unknown();
    double rate = from_bits(table[HALF_TURNS_PER_UNIT]);
    if (fabs(u.low * rate) < 0x1p-4 && fabs(u.high * rate) < 0x1p-4 && table[OFFSET] == 0) {
        Enclosure r = u.times(Enclosure::point(rate));
        Enclosure ends = {sine_of_half_turns(r.low), sine_of_half_turns(r.high)};
        return ends.times(Enclosure::around(1, 0x1p-49));
    }
    u32 field = binade(u.low) + 1023;
    u64 significand = (to_bits(u.low) & ((1ull << 52) - 1)) | 1ull << 52;
    u64 low = table[FRACTIONS + 2 * field], high = table[FRACTIONS + 2 * field + 1];
    u64 size = high * significand + __umul64hi(low, significand);
    u64 phase = table[OFFSET] + (u.low < 0 ? 0 - size : size);
    bool is_exact = table[IS_EXACT] != 0 && low * significand == 0 && field > 1023 - 16;
    Enclosure value = sine(phase, lag, fma(u.high - u.low, fabs(rate), is_exact ? 0.0 : PHASE_ERROR));
    return value.is_limit() ? Enclosure{-0.0, 0.0} : value;
}

// A fraction in [0, 1) of 256 bits, the least significant word first.
struct Wide {
    u64 words[4];

    static INLINE Wide of(double x) { return {{0, 0, 0, (u64)(x * 0x1p64)}}; }

    INLINE Wide inverted() const { return {{~words[0], ~words[1], ~words[2], ~words[3]}}; }

    INLINE Wide plus(Wide other, u64 carry) const {
        Wide result;
        u128 sum = (u128)carry << 64;
#pragma unroll
        for (int word = 0; word < 4; word++) {
            sum = (sum >> 64) + words[word] + other.words[word];
            result.words[word] = (u64)sum;
        }
        return result;
    }

    INLINE Wide times(Wide other) const {
        Wide product;
        u128 carry = 0;
#pragma unroll
        for (int column = 3; column < 7; column++) {
            u128 sum = carry, next = 0;
#pragma unroll
            for (int row = column - 3; row < 4; row++) {
                sum += words[row] * other.words[column - row];
                next += __umul64hi(words[row], other.words[column - row]);
            }
            if (column > 3) product.words[column - 4] = (u64)sum;
            carry = next + (sum >> 64);
        }
        product.words[3] = (u64)carry;
        return product;
    }
};

OUTLINED Enclosure airy_wave(const u64* table, Enclosure u, Enclosure lag) {
    if (!u.is_point() || u.low < 16 || u.low >= 0x1p128) return Enclosure::unknown();
    int half = binade(u.low) / 2 + 1;
    double a = u.low * power_of_two(-2 * half);
    Wide root = Wide::of(sqrt(a) * (1 - 0x1p-52));
    Wide slope = Wide::of(0.5 / sqrt(a) * (1 - 0x1p-51));
    int steps = min((3 * half + 62) / 49, 4);
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        Wide residual = Wide::of(a).plus(root.times(root).inverted(), 1);
        root = root.plus(residual.times(slope), 0);
    }
    Wide turns = root.times(Wide::of(a)).times({{table[0], table[1], table[2], table[3]}});
    int shift = 192 - 3 * half;
    u128 window = (u128)turns.words[shift / 64 + 1] << 64 | turns.words[shift / 64];
    double doubt = 0x1p-60 + power_of_two(3 * half - 49 * (steps + 1) - 2);
    return sine((u64)(window >> shift % 64) + (1ull << 61), lag, doubt);
}
