// Curves and programs. It mirrors the host's piece.rs and program.rs, which explain it.
#pragma once

#include "wave.cuh"

struct Piece {
    PIECE_FIELDS

    INLINE Enclosure at(double x) const {
        if (terms == 0) return range;
        double variable = (x - center) * scale;
        double value = coefficients[terms - 1];
#pragma unroll 1
        for (int power = (int)terms - 2; power >= 0; power--) value = fma(value, variable, coefficients[power]);
        return Enclosure::around(value, fabs(value) * tolerance).within(range);
    }
};

// The last of `length` sorted items whose `first` is at most `key`.
template <typename Item> INLINE u32 locate(const Item* items, u32 length, u64 key) {
    u32 found = 0;
#pragma unroll 1
    while (length > 1) {
        u32 half = length / 2;
        if (items[found + half].first <= key) found += half;
        length -= half;
    }
    return found;
}

INLINE u64 rank_of(double x) { return to_bits(x) ^ (is_negative(x) ? ~0ull : 1ull << 63); }

INLINE Enclosure curve_at(const Piece* curve, u32 length, Enclosure x) {
    u64 low = rank_of(x.low), high = rank_of(x.high);
    u32 first = locate(curve, length, low);
    if (low == high) return curve[first].at(x.low);
    bool inside = first + 1 == length || high < curve[first + 1].first;
    u32 last = inside ? first : locate(curve, length, high);
    if (high - low <= NARROW && last - first <= 1) return curve[first].at(x.low).hull(curve[last].at(x.high));
    if (last - first >= MAX_SPANNED) return Enclosure::unknown();
    Enclosure range = curve[first].range;
#pragma unroll 1
    for (u32 piece = first; piece <= last; piece++) range = range.hull(curve[piece].range);
    return range;
}

struct Step {
    STEP_FIELDS
};

struct Program {
    PROGRAM_FIELDS
};

struct Library {
    LIBRARY_FIELDS
};

INLINE u32 outcomes(Enclosure a, Enclosure b) {
    if (a.is_nan() || b.is_nan()) return UNORDERED;
    bool may_equal = a.low <= b.high && a.high >= b.low;
    return (a.low < b.high) * LESS | may_equal * EQUAL | (a.high > b.low) * GREATER;
}

INLINE double round_by(Rounding rounding, double x) {
    switch (rounding) {
    case Rounding::Down: return floor(x);
    case Rounding::Up: return ceil(x);
    case Rounding::TowardZero: return trunc(x);
    case Rounding::TiesToEven: return rint(x);
    default: return round(x);
    }
}

OUTLINED double remainder_of(double a, double b) { return fmod(a, b); }

INLINE Enclosure parity(Enclosure a) {
    if (ceil(a.low) > a.high) return Enclosure::nan();
    if (!a.is_point()) return Enclosure::unknown();
    return Enclosure::point(floor(a.low * 0.5) == a.low * 0.5 ? 1 : -1);
}

// A step that has operands.
INLINE Enclosure apply(const Library& library, const Step& step, const Enclosure* values) {
    Enclosure a = values[step.operands[0]], b = values[step.operands[1]];
    if (a.is_unknown() || b.is_unknown()) return Enclosure::unknown();
    if (step.operation == Operation::Where) {
        u32 possible = outcomes(a, b);
        Enclosure then = values[step.operands[2]], otherwise = values[step.operands[3]];
        if ((possible & ~step.detail) == 0) return then;
        return (possible & step.detail) == 0 ? otherwise : then.hull(otherwise);
    }
    if (step.operation == Operation::Ordinary) {
        bool is_special = a.is_limit() || b.is_limit() || (a.low <= 1 && a.high >= 1);
        return is_special ? Enclosure::unknown() : values[step.operands[2]];
    }
    if (step.operation == Operation::CopySign && (b.is_nan() || !b.has_one_sign())) return Enclosure::unknown();
    if (a.is_nan() || b.is_nan()) return Enclosure::nan();
    switch (step.operation) {
    case Operation::Negate: return a.negated();
    case Operation::Abs: return a.magnitude();
    case Operation::Sqrt: return a.root();
    case Operation::Add: return a.plus(b);
    case Operation::Multiply: return a.times(b);
    case Operation::Divide: return a.over(b);
    case Operation::Min: return a.least(b);
    case Operation::Parity: return parity(a);
    case Operation::Round: return {round_by((Rounding)step.detail, a.low), round_by((Rounding)step.detail, a.high)};
    case Operation::Remainder:
        if (!a.is_point() || !b.is_point()) return Enclosure::unknown();
        return {remainder_of(a.low, b.low), remainder_of(a.high, b.low)};
    case Operation::CopySign: return is_negative(b.low) ? a.magnitude().negated() : a.magnitude();
    case Operation::Curve: return curve_at(library.pieces + step.detail, step.length, a);
    case Operation::Wave: return wave(library.words + step.detail, a, b);
    default: return airy_wave(library.words + step.detail, a, b);
    }
}

OUTLINED Enclosure run(const Library& library, Program program, double x, double y, double z) {
    Enclosure values[MAX_STEPS], value;
#pragma unroll 1
    for (u32 place = 0; place < program.length; place++) {
        const Step& step = library.steps[program.start + place];
        if (step.operation == Operation::Argument) {
            value = Enclosure::point(step.detail == 0 ? x : step.detail == 1 ? y : z);
        } else {
            value = step.operation == Operation::Constant ? step.constant : apply(library, step, values);
        }
        values[place] = value;
    }
    return value;
}
