//! The usual repair for each common cause.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Advice {
    /// The faulty pattern, as it is written.
    pub pattern: &'static str,
    pub repair: &'static str,
    /// A bundled kernel that is written so.
    pub bundled: &'static str,
}

pub const EXP_MINUS_ONE: Advice = Advice {
    pattern: "exp(x) - 1",
    repair: "call expm1, which never forms the number near 1",
    bundled: "elu",
};

pub const LOG_OF_ONE_PLUS: Advice =
    Advice { pattern: "log(1 + x)", repair: "call log1p, which never adds the 1", bundled: "log1p" };

pub const ONE_PLUS_ERF: Advice = Advice {
    pattern: "1 + erf(x)",
    repair: "write erfc(-x), which is accurate where it is small",
    bundled: "gelu",
};

pub const ONE_PLUS_TANH: Advice = Advice {
    pattern: "1 + tanh(x)",
    repair: "write 2 / (1 + exp(-2x)), which does not cancel",
    bundled: "gelu_tanh",
};

pub const RATIO_OF_EXPONENTIALS: Advice = Advice {
    pattern: "a ratio of exponentials",
    repair: "divide both sides by the larger term, so that only exp(-|x|) is needed, or call tanh",
    bundled: "sigmoid",
};

pub const LOG_OF_EXPONENTIALS: Advice = Advice {
    pattern: "the logarithm of a sum of exponentials",
    repair: "take out the maximum: max(a, b) + log1p(exp(-|a - b|))",
    bundled: "logaddexp",
};

pub const SQUARES_OUT_OF_RANGE: Advice = Advice {
    pattern: "a square that overflows or underflows",
    repair: "call hypot, or divide by the largest term before squaring",
    bundled: "hypot",
};

pub const NARROW_ARITHMETIC: Advice = Advice {
    pattern: "arithmetic in a narrow format",
    repair: "keep every intermediate in f32 or wider, and round once at the end",
    bundled: "softsign",
};

pub const DROPPED_NAN: Advice = Advice {
    pattern: "a clamp that drops NaN",
    repair: "fminf and fmaxf give the other operand; write x > high ? high : x, which leaves NaN as it is",
    bundled: "hardsigmoid",
};

pub const NARROW_ACCUMULATOR: Advice = Advice {
    pattern: "a narrow accumulator",
    repair: "sum in f32, and round once at the end",
    bundled: "matmul",
};

pub const ONE_PASS_VARIANCE: Advice = Advice {
    pattern: "a variance taken as mean(x^2) - mean(x)^2",
    repair: "subtract the mean before squaring, in a second pass or by Welford's method",
    bundled: "layer_norm",
};

pub const MISSING_MAXIMUM: Advice = Advice {
    pattern: "exponentials from which the maximum was not taken out",
    repair: "subtract the row's maximum, starting from -inf, before the exponential",
    bundled: "softmax",
};
