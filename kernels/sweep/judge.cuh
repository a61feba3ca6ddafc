// The screen's judge. It mirrors src/sweep/judge.rs and src/sweep/rules.rs, which explain it.
#pragma once

#include "format.cuh"
#include "program.cuh"

constexpr double ULP_TOLERANCE = 0.001, SHARE_TOLERANCE = 1e-6;

// The kinds in the order of `error::Kind`, then the two outcomes that are not faults.
enum Kind : u32 { NAN_KIND, OVERFLOW_KIND, ZERO_SIGN, FLUSH, ULP, NONE = 0xfffe, DOUBT };

// The places of a cell's tallies.
constexpr u32 FIRST_BROKEN = 2, FIRST_KNOWN = 7;

enum Answer : u32 { NO, UNSURE, YES };

INLINE Answer answer(bool surely, bool possibly) { return surely ? YES : possibly ? UNSURE : NO; }
INLINE Answer for_both(bool below, bool above) { return answer(below && above, below || above); }
INLINE Answer all(Answer a, Answer b) { return a < b ? a : b; }
INLINE Answer either(Answer a, Answer b) { return a < b ? b : a; }

struct Limit {
    double constant;
    Program program;
};

struct Bounds {
    Limit max_ulp, max_steps, max_abs, max_rel, or_abs, or_rel;
    double epsilon, nonzero_floor;

    INLINE bool is_relatively_equal(double a, double b) const {
        double difference = fabs(a - b);
        bool near_zero = a == 0 || b == 0 || difference < nonzero_floor;
        return a == b || difference < (near_zero ? epsilon * nonzero_floor : epsilon * fabs(a) + epsilon * fabs(b));
    }
};

struct Scope {
    struct {
        u32 start, count;
    } runs[MAX_ARITY];
};

struct Region {
    Scope scope;
    Bounds bounds;
};

struct Known {
    Scope scope;
    u64 kind;
    double max_ulp;
    u32 first_cap, cap_count;
};

struct CapNode {
    u64 sides[MAX_ARITY][2];
    double max_ulp, max_abs;
    u64 size;
};

struct Run {
    u64 first, last;
};

struct Case {
    u32 bits[MAX_ARITY];
};

struct Spread {
    // DOUBT if not even the class is certain.
    Kind class_error;
    bool is_unbounded;
    Enclosure ulp, steps, absolute, relative;
    u32 wants[2];
};

struct Opinion {
    double ulp;
    Kind class_error;
    // The tally for the verdict, NONE for a pass, or DOUBT.
    u32 verdict;
};

INLINE Enclosure sizes(double low, double high) { return {fmax(fmax(low, -high), 0.0), fabs(fmax(-low, high))}; }

INLINE bool is_precise(Enclosure ulp) {
    double width = ulp.high - ulp.low;
    return width <= ULP_TOLERANCE / 2 || width <= ulp.low * (SHARE_TOLERANCE / 2);
}

// Laid out as `JudgeTables` in src/sweep/gpu/tables.rs.
struct Judge {
    Library library;
    const Piece* curve;
    const Region* regions;
    const Known* known;
    const Run* runs;
    const CapNode* caps;
    Program program;
    Scope domain;
    u32 curve_length, known_count, arity;
    u32 flush_inputs, flush_outputs, zero_sign;
    Format inputs[MAX_ARITY], format;

    INLINE Enclosure run_on(Program program, Case input) const {
        double x = inputs[0].to_f64(input.bits[0]);
        if (arity == 1) return run(library, program, x, 0, 0);
        return run(library, program, x, inputs[1].to_f64(input.bits[1]), inputs[2].to_f64(input.bits[2]));
    }

    // `piece` is a hint, past the curve's end if there is none.
    OUTLINED Enclosure enclose(Case input, u32 piece) const {
        if (piece >= curve_length) piece = locate(curve, curve_length, inputs[0].rank(input.bits[0]));
        if (curve[piece].range.is_unknown()) return run_on(program, input);
        return curve[piece].at(inputs[0].to_f64(input.bits[0]));
    }

    INLINE void distances(double got, Enclosure truth, Enclosure& absolute, Enclosure& ulp) const {
        absolute = sizes(truth.low - got, truth.high - got);
        Enclosure size = sizes(truth.low, truth.high);
        ulp = {absolute.low * format.per_ulp(size.high), absolute.high * format.per_ulp(size.low)};
    }

    OUTLINED void measure(u32 got, Enclosure truth, Spread& spread) const {
        u32 want = format.nearest(truth.low), above = format.nearest(truth.high);
        spread = {NONE, false, {}, {}, {}, {}, {want, above}};
        bool is_want_finite = format.is_finite(want);
        if (truth.is_unknown() || (want != above && !(is_want_finite && format.is_finite(above)))) {
            spread.class_error = DOUBT;
            return;
        }
        if (format.is_nan(got) != format.is_nan(want)) {
            spread.class_error = NAN_KIND;
            spread.is_unbounded = true;
            return;
        }
        if (format.is_nan(got) || (got == want && !is_want_finite)) return;
        bool overflows = !(is_want_finite && format.is_finite(got));
        if (overflows) {
            spread.class_error = OVERFLOW_KIND;
            spread.is_unbounded =
                (truth.is_limit() && !is_want_finite) || format.is_negative(got) != format.is_negative(want);
            if (spread.is_unbounded) return;
        }
        double value = format.to_f32(got);
        if (!format.is_finite(got)) value = 1.5 * format.to_f32(got - 1) - 0.5 * format.to_f32(got - 2);
        distances(value, truth, spread.absolute, spread.ulp);
        double share = fmin(fabs((value - truth.low) / truth.low), fabs((value - truth.high) / truth.high));
        spread.relative = {spread.absolute.low == 0 ? 0.0 : share, spread.absolute.high / truth.magnitude().low};
        u32 to_below = format.steps_between(got, want), to_above = format.steps_between(got, above);
        bool is_between = format.rank(want) <= format.rank(got) && format.rank(got) <= format.rank(above);
        spread.steps = {is_between ? 0.0 : min(to_below, to_above), (double)max(to_below, to_above)};
        if (overflows) {
            spread.steps = {fmax(spread.steps.low, floor(spread.ulp.low)), fmax(spread.steps.high, floor(spread.ulp.high))};
        }
    }

    OUTLINED bool holds(const Scope& scope, Case input) const {
        bool inside = true;
#pragma unroll
        for (int argument = 0; argument < MAX_ARITY; argument++) {
            const Run* own = runs + scope.runs[argument].start;
            u32 count = scope.runs[argument].count, rank = inputs[argument].rank(input.bits[argument]);
            bool found = count == 0;
#pragma unroll 1
            for (u32 run = 0; run < count; run++) found |= own[run].first <= rank && rank <= own[run].last;
            inside &= found;
        }
        return inside;
    }

    OUTLINED Answer covers(const Known& deviation, Case input, const Spread& spread) const {
        Enclosure ulp = {}, absolute = {};
        if (spread.class_error == NONE) ulp = spread.ulp, absolute = spread.absolute;
        Answer covered = NO;
#pragma unroll 1
        for (u32 place = 0; place < deviation.cap_count && covered != YES;) {
            const CapNode& node = caps[deviation.first_cap + place];
            double max_ulp = fmin(node.max_ulp, deviation.max_ulp);
            bool may_cover = ulp.low <= max_ulp && absolute.low <= node.max_abs;
#pragma unroll
            for (int argument = 0; argument < MAX_ARITY; argument++) {
                u64 rank = inputs[argument].rank(input.bits[argument]);
                may_cover &= node.sides[argument][0] <= rank && rank <= node.sides[argument][1];
            }
            if (may_cover && node.size == 1) covered = answer(ulp.high <= max_ulp && absolute.high <= node.max_abs, true);
            place += may_cover ? 1 : node.size;
        }
        return covered;
    }

    OUTLINED Answer meets(const Limit& limit, Case input, Enclosure error) const {
        Enclosure most = Enclosure::point(limit.constant);
        if (limit.program.length > 0) {
            most = run_on(limit.program, input);
            most = {fmax(most.low, 0.0), fmax(most.high, 0.0)};
        }
        return answer(error.high <= most.low, error.low <= most.high);
    }

    OUTLINED Answer is_within(const Bounds& bounds, Case input, u32 got, const Spread& spread) const {
        const Enclosure absolute = spread.absolute, relative = spread.relative;
        Answer within = YES;
        if (spread.ulp.high > 0) within = all(within, meets(bounds.max_ulp, input, spread.ulp));
        if (spread.steps.high > 0) within = all(within, meets(bounds.max_steps, input, spread.steps));
        if (absolute.high > 0) within = all(within, meets(bounds.max_abs, input, absolute));
        if (relative.high > 0) within = all(within, meets(bounds.max_rel, input, relative));
        if (bounds.epsilon >= 0) {
            bool below = bounds.is_relatively_equal(format.to_f32(got), format.to_f32(spread.wants[0]));
            bool above = bounds.is_relatively_equal(format.to_f32(got), format.to_f32(spread.wants[1]));
            within = all(within, for_both(below, above));
        }
        if (within != YES) within = either(within, meets(bounds.or_abs, input, absolute));
        if (within != YES) within = either(within, meets(bounds.or_rel, input, relative));
        return within;
    }

    static INLINE Answer is_near(const Spread& spread) {
        return answer(spread.relative.high < 0.5, spread.relative.low < 0.5);
    }

    static INLINE Kind choose(Answer test, Kind then, Kind otherwise) {
        return test == UNSURE ? DOUBT : test == YES ? then : otherwise;
    }

    OUTLINED Kind fault(Case input, u32 got, Enclosure truth, const Spread& spread) const {
        if (spread.class_error == DOUBT || spread.is_unbounded) return spread.class_error;
        if (!format.is_finite(got) && spread.class_error == NONE) return NONE;
        const Region* region = regions;
        while (!holds(region->scope, input)) region++;
        const Bounds& bounds = region->bounds;
        Answer within = is_within(bounds, input, got, spread);
        if (spread.class_error != NONE) {
            Answer near = either(is_near(spread), meets(bounds.or_abs, input, spread.absolute));
            return choose(all(near, within), NONE, spread.class_error);
        }
        if (!format.is_zero(got)) return choose(within, NONE, ULP);

        u32 below = spread.wants[0], above = spread.wants[1];
        bool is_sign_free = !zero_sign || (truth.is_point() && !truth.has_one_sign());
        Answer has_wrong_sign =
            is_sign_free ? NO : for_both(format.is_negative(below ^ got), format.is_negative(above ^ got));
        if (has_wrong_sign == YES && truth.is_point() && truth.low == 0 && arity > 1) has_wrong_sign = UNSURE;
        Answer wants_zero = for_both(format.is_zero(below), format.is_zero(above));
        if (wants_zero != NO) return choose(wants_zero, choose(has_wrong_sign, ZERO_SIGN, NONE), NONE);
        if (within != NO) return choose(within, NONE, NONE);

        u32 largest_subnormal = (below & format.sign_bit) | (format.least_normal() - 1);
        Spread edge;
        measure(largest_subnormal, truth, edge);
        Answer near_edge = all(is_near(edge), is_within(bounds, input, largest_subnormal, edge));
        Answer wants_subnormal = for_both(format.is_subnormal(below), format.is_subnormal(above));
        return choose(either(wants_subnormal, near_edge), flush_outputs ? choose(has_wrong_sign, ZERO_SIGN, FLUSH) : FLUSH, ULP);
    }

    INLINE Answer is_right_for_flushed_inputs(Case input, u32 got) const {
        u32 subnormals = 0;
#pragma unroll
        for (int index = 0; index < MAX_ARITY; index++) subnormals |= inputs[index].is_subnormal(input.bits[index]) << index;
        Answer is_right = NO;
#pragma unroll 1
        for (u32 chosen = 1; chosen <= subnormals; chosen++) {
            if (chosen & ~subnormals) continue;
            Case flushed = input;
#pragma unroll
            for (int index = 0; index < MAX_ARITY; index++) {
                if (chosen >> index & 1) flushed.bits[index] &= inputs[index].sign_bit;
            }
            Enclosure truth = enclose(flushed, ~0u);
            Spread spread;
            measure(got, truth, spread);
            Kind kind = fault(flushed, got, truth, spread);
            is_right = either(is_right, answer(kind == NONE || (kind == FLUSH && flush_outputs), kind == DOUBT));
        }
        return is_right;
    }

    INLINE u32 verdict(Case input, u32 got, Enclosure truth, const Spread& spread) const {
        if (!holds(domain, input)) return NONE;
        Kind kind = fault(input, got, truth, spread);
        if (kind == NONE || kind == DOUBT) return kind;
        if (kind == FLUSH && flush_outputs) return NONE;
        if (flush_inputs || kind == ULP) {
            kind = choose(is_right_for_flushed_inputs(input, got), flush_inputs ? NONE : FLUSH, kind);
            if (kind == NONE || kind == DOUBT) return kind;
        }
#pragma unroll 1
        for (Kind own = kind; own != NONE; own = own == FLUSH ? ULP : NONE) {
#pragma unroll 1
            for (u32 index = 0; index < known_count; index++) {
                if (known[index].kind != own || !holds(known[index].scope, input)) continue;
                Answer covered = covers(known[index], input, spread);
                if (covered != NO) return covered == YES ? FIRST_KNOWN + index : DOUBT;
            }
        }
        return FIRST_BROKEN + kind;
    }

    OUTLINED Opinion opinion(Case input, u32 got, Enclosure truth) const {
        Spread spread;
        measure(got, truth, spread);
        if (spread.class_error == DOUBT || (spread.class_error == NONE && !is_precise(spread.ulp))) return {0, NONE, DOUBT};
        double ulp = spread.class_error == NONE ? spread.ulp.middle() : 0.0;
        return {ulp, spread.class_error, verdict(input, got, truth, spread)};
    }
};
