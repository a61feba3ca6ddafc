// The judge, for errors that a screen measures. It follows the host's contract/rules.rs and sweep/ruler.rs, which
// explain it, and a test runs it on the CPU device against them.
#pragma once

#include "format.cuh"
#include "program.cuh"

// The two outcomes that are not faults.
constexpr Kind NONE = Kind(0xfffe), DOUBT = Kind(0xffff);

enum Answer : u32 { NO, UNSURE, YES };

INLINE Answer answer(bool surely, bool possibly) { return surely ? YES : possibly ? UNSURE : NO; }
INLINE Answer for_both(bool below, bool above) { return answer(below && above, below || above); }
// An error of 0 / 0 is none.
INLINE Answer at_most(Enclosure error, Enclosure limit) { return answer(fmax(error.high, 0.0) <= limit.low, error.low <= limit.high); }
INLINE Answer all(Answer a, Answer b) { return a < b ? a : b; }
INLINE Answer either(Answer a, Answer b) { return a < b ? b : a; }

struct Limit {
    LIMIT_FIELDS
};

struct Bounds {
    BOUNDS_FIELDS

    INLINE bool is_relatively_equal(double a, double b) const {
        double difference = fabs(a - b);
        bool near_zero = a == 0 || b == 0 || difference < nonzero_floor;
        return a == b || difference < (near_zero ? epsilon * nonzero_floor : epsilon * fabs(a) + epsilon * fabs(b));
    }
};

struct Slice {
    SLICE_FIELDS
};

struct Scope {
    SCOPE_FIELDS
};

struct Region {
    REGION_FIELDS
};

struct Known {
    KNOWN_FIELDS
};

struct CapNode {
    CAP_NODE_FIELDS
};

struct Run {
    RUN_FIELDS
};

// The bounds at one input.
struct Limits {
    Enclosure max_ulp, max_steps, max_abs, max_rel, or_abs, or_rel;
};

struct Case {
    u32 bits[MAX_ARITY];
};

struct ErrorRange {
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

struct Judge {
    JUDGE_FIELDS

    INLINE Enclosure run_on(Program program, Case input) const {
        double x = inputs[0].to_f64(input.bits[0]);
        double y = arity > 1 ? inputs[1].to_f64(input.bits[1]) : 0, z = arity > 2 ? inputs[2].to_f64(input.bits[2]) : 0;
        return run(library, program, x, y, z);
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

    OUTLINED void measure(u32 got, Enclosure truth, ErrorRange& error) const {
        u32 want = format.nearest(truth.low), above = format.nearest(truth.high);
        error = {NONE, false, {}, {}, {}, {}, {want, above}};
        bool is_want_finite = format.is_finite(want);
        if (truth.is_unknown() || (want != above && !(is_want_finite && format.is_finite(above)))) {
            error.class_error = DOUBT;
            return;
        }
        if (format.is_nan(got) != format.is_nan(want)) {
            error.class_error = Nan;
            error.is_unbounded = true;
            return;
        }
        if (format.is_nan(got) || (got == want && !is_want_finite)) return;
        bool overflows = !(is_want_finite && format.is_finite(got));
        if (overflows) {
            error.class_error = Overflow;
            error.is_unbounded =
                (truth.is_limit() && !is_want_finite) || format.is_negative(got) != format.is_negative(want);
            if (error.is_unbounded) return;
        }
        double value = format.to_f32(got);
        if (!format.is_finite(got)) value = 1.5 * format.to_f32(got - 1) - 0.5 * format.to_f32(got - 2);
        distances(value, truth, error.absolute, error.ulp);
        double share = fmin(fabs((value - truth.low) / truth.low), fabs((value - truth.high) / truth.high));
        error.relative = {error.absolute.low == 0 ? 0.0 : share, error.absolute.high / truth.magnitude().low};
        u32 to_below = format.steps_between(got, want), to_above = format.steps_between(got, above);
        bool is_between = format.rank(want) <= format.rank(got) && format.rank(got) <= format.rank(above);
        error.steps = {is_between ? 0.0 : min(to_below, to_above), (double)max(to_below, to_above)};
        if (overflows) {
            error.steps = {fmax(error.steps.low, floor(error.ulp.low)), fmax(error.steps.high, floor(error.ulp.high))};
        }
    }

    OUTLINED bool holds(const Scope& scope, Case input) const {
        bool inside = true;
#pragma unroll
        for (u32 argument = 0; argument < MAX_ARITY; argument++) {
            const Run* own = runs + scope.runs[argument].start;
            u32 count = scope.runs[argument].count, rank = inputs[argument].rank(input.bits[argument]);
            bool found = count == 0;
#pragma unroll 1
            for (u32 run = 0; run < count; run++) found |= own[run].first <= rank && rank <= own[run].last;
            inside &= found;
        }
        return inside;
    }

    OUTLINED Answer covers(const Known& deviation, Case input, const ErrorRange& error) const {
        Enclosure ulp = {}, absolute = {};
        if (error.class_error == NONE) ulp = error.ulp, absolute = error.absolute;
        Answer covered = NO;
#pragma unroll 1
        for (u32 place = 0; place < deviation.caps.count && covered != YES;) {
            const CapNode& node = caps[deviation.caps.start + place];
            double max_ulp = fmin(node.max_ulp, deviation.max_ulp);
            bool may_cover = ulp.low <= max_ulp && absolute.low <= node.max_abs;
#pragma unroll
            for (u32 argument = 0; argument < MAX_ARITY; argument++) {
                u64 rank = inputs[argument].rank(input.bits[argument]);
                may_cover &= node.sides[argument][0] <= rank && rank <= node.sides[argument][1];
            }
            if (may_cover && node.size == 1) covered = answer(ulp.high <= max_ulp && absolute.high <= node.max_abs, true);
            place += may_cover ? 1 : node.size;
        }
        return covered;
    }

    INLINE Limits limits_at(const Bounds& bounds, Case input) const {
        const Limit* stated[] = {&bounds.max_ulp, &bounds.max_steps, &bounds.max_abs,
                                 &bounds.max_rel, &bounds.or_abs,    &bounds.or_rel};
        Enclosure values[6];
        // One loop, since the CPU device makes a copy of a program's interpreter for each call of it.
#pragma unroll 1
        for (u32 place = 0; place < 6; place++) {
            values[place] = Enclosure::point(stated[place]->constant);
            if (stated[place]->program.length == 0) continue;
            Enclosure value = run_on(stated[place]->program, input);
            values[place] = {fmax(value.low, 0.0), fmax(value.high, 0.0)};
        }
        return {values[0], values[1], values[2], values[3], values[4], values[5]};
    }

    OUTLINED Answer is_within(const Bounds& bounds, const Limits& limits, u32 got, const ErrorRange& error) const {
        Answer within = all(all(at_most(error.ulp, limits.max_ulp), at_most(error.steps, limits.max_steps)),
                            all(at_most(error.absolute, limits.max_abs), at_most(error.relative, limits.max_rel)));
        if (bounds.epsilon >= 0) {
            bool below = bounds.is_relatively_equal(format.to_f32(got), format.to_f32(error.wants[0]));
            bool above = bounds.is_relatively_equal(format.to_f32(got), format.to_f32(error.wants[1]));
            within = all(within, for_both(below, above));
        }
        return either(within, either(at_most(error.absolute, limits.or_abs), at_most(error.relative, limits.or_rel)));
    }

    static INLINE Answer is_near(const ErrorRange& error) {
        return answer(error.relative.high < NEAR_MISS, error.relative.low < NEAR_MISS);
    }

    static INLINE Kind choose(Answer test, Kind then, Kind otherwise) {
        return test == UNSURE ? DOUBT : test == YES ? then : otherwise;
    }

    OUTLINED Kind fault(Case input, u32 got, Enclosure truth, const ErrorRange& error) const {
        if (error.class_error == DOUBT || error.is_unbounded) return error.class_error;
        if (!format.is_finite(got) && error.class_error == NONE) return NONE;
        const Region* region = regions;
        while (!holds(region->scope, input)) region++;
        const Bounds& bounds = region->bounds;
        const Limits limits = limits_at(bounds, input);
        Answer within = is_within(bounds, limits, got, error);
        if (error.class_error != NONE) {
            Answer near = either(is_near(error), at_most(error.absolute, limits.or_abs));
            return choose(all(near, within), NONE, error.class_error);
        }
        if (!format.is_zero(got)) return choose(within, NONE, Ulp);

        u32 below = error.wants[0], above = error.wants[1];
        bool is_sign_free = !zero_sign || (truth.is_point() && !truth.has_one_sign());
        Answer has_wrong_sign =
            is_sign_free ? NO : for_both(format.is_negative(below ^ got), format.is_negative(above ^ got));
        if (has_wrong_sign == YES && truth.is_point() && truth.low == 0 && arity > 1) has_wrong_sign = UNSURE;
        Answer wants_zero = for_both(format.is_zero(below), format.is_zero(above));
        if (wants_zero != NO) return choose(wants_zero, choose(has_wrong_sign, ZeroSign, NONE), NONE);
        if (within != NO) return choose(within, NONE, NONE);

        u32 largest_subnormal = (below & format.sign_bit) | (format.least_normal() - 1);
        ErrorRange edge;
        measure(largest_subnormal, truth, edge);
        Answer near_edge = all(is_near(edge), is_within(bounds, limits, largest_subnormal, edge));
        Answer wants_subnormal = for_both(format.is_subnormal(below), format.is_subnormal(above));
        return choose(either(wants_subnormal, near_edge), flush_outputs ? choose(has_wrong_sign, ZeroSign, Flush) : Flush, Ulp);
    }

    INLINE Answer is_right_for_flushed_inputs(Case input, u32 got) const {
        u32 subnormals = 0;
#pragma unroll
        for (u32 index = 0; index < MAX_ARITY; index++) subnormals |= inputs[index].is_subnormal(input.bits[index]) << index;
        Answer is_right = NO;
#pragma unroll 1
        for (u32 chosen = 1; chosen <= subnormals; chosen++) {
            if (chosen & ~subnormals) continue;
            Case flushed = input;
#pragma unroll
            for (u32 index = 0; index < MAX_ARITY; index++) {
                if (chosen >> index & 1) flushed.bits[index] &= inputs[index].sign_bit;
            }
            Enclosure truth = enclose(flushed, ~0u);
            ErrorRange error;
            measure(got, truth, error);
            Kind kind = fault(flushed, got, truth, error);
            is_right = either(is_right, answer(kind == NONE || (kind == Flush && flush_outputs), kind == DOUBT));
        }
        return is_right;
    }

    INLINE u32 verdict(Case input, u32 got, Enclosure truth, const ErrorRange& error) const {
        if (!holds(domain, input)) return NONE;
        Kind kind = fault(input, got, truth, error);
        if (kind == NONE || kind == DOUBT) return kind;
        if (kind == Flush && flush_outputs) return NONE;
        if (flush_inputs || kind == Ulp) {
            kind = choose(is_right_for_flushed_inputs(input, got), flush_inputs ? NONE : Flush, kind);
            if (kind == NONE || kind == DOUBT) return kind;
        }
#pragma unroll 1
        for (Kind own = kind; own != NONE; own = own == Flush ? Ulp : NONE) {
#pragma unroll 1
            for (u32 index = 0; index < known_count; index++) {
                if (known[index].kind != own || !holds(known[index].scope, input)) continue;
                Answer covered = covers(known[index], input, error);
                if (covered != NO) return covered == YES ? FIRST_KNOWN + index : DOUBT;
            }
        }
        return FIRST_BROKEN + kind;
    }

    OUTLINED Opinion opinion(Case input, u32 got, Enclosure truth) const {
        ErrorRange error;
        measure(got, truth, error);
        if (error.class_error == DOUBT || (error.class_error == NONE && !is_precise(error.ulp))) return {0, NONE, DOUBT};
        double ulp = error.class_error == NONE ? error.ulp.middle() : 0.0;
        return {ulp, error.class_error, verdict(input, got, truth, error)};
    }
};
