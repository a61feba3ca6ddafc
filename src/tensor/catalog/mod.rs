//! Every operator that a reference can name, written in the formula language.

/// A named formula.
#[derive(Debug)]
pub struct Operator {
    pub name: &'static str,
    /// One line for `list`.
    pub summary: &'static str,
    pub formula: &'static str,
}

pub fn operator(name: &str) -> Option<&'static Operator> {
    OPERATORS.iter().find(|operator| operator.name == name)
}

macro_rules! operators {
    ($($name:ident, $summary:literal, $($part:expr),+;)*) => {
        &[$(Operator { name: stringify!($name), summary: $summary, formula: concat!($($part),+) }),*]
    };
}

/// `e` and `total` of a softmax in its stable form.
macro_rules! exponentials {
    () => {
        "top = detach(max[cols](x)); e = exp(x - top); total = sum[cols](e); "
    };
}

/// Each row's `norm`. Below 1e-12, PyTorch and those who follow it divide by that instead.
macro_rules! length {
    () => {
        "length = sqrt(sum[cols](x^2)); norm = where(length < 1e-12, undefined, length); "
    };
}

/// `normal` and `inverse` of LayerNorm.
macro_rules! normalized {
    () => {
        "centered = x - mean[cols](x); inverse = rsqrt(mean[cols](centered^2) + eps); \
         normal = centered * inverse; "
    };
}

/// Attention up to its `result`, from the scores that `$visible` leaves of `s`. An infinite score promises
/// nothing: masks are no input here, so kernels need not guard against one.
macro_rules! attended {
    ($visible:literal) => {
        concat!(
            "raw = sum[depth](q * k) * scale; s = where(abs(raw) == inf, undefined, raw); score = ",
            $visible,
            "; e = exp(score - detach(max[keys](score))); total = sum[keys](e); \
             result = sum[keys](narrow(e) * v) / total; "
        )
    };
}

macro_rules! attention_inputs {
    () => {
        "q[heads,queries,depth], k[heads,keys,depth], v[heads,keys,depth], scale -> "
    };
}

/// As FlashAttention has it: the saved result, the probabilities and the scores' gradient are each rounded.
/// It computes the exponentials again from a saved sum, which overflows where that sum is lost in its slack.
macro_rules! attention_backward {
    ($visible:literal) => {
        concat!(
            "grad[heads,queries,depth], ",
            attention_inputs!(),
            "grad_q[heads,queries,depth], grad_k[heads,keys,depth], grad_v[heads,keys,depth]: ",
            attended!($visible),
            "p = e / where(total > 0, total, undefined); \
             pull = sum[depth](grad * v) - sum[depth](grad * narrow(result)); \
             slope = narrow(narrow(p) * pull); scaled = narrow(slope * scale); \
             grad_q = sum[keys](scaled * k); grad_k = sum[queries](scaled * q); \
             grad_v = sum[queries](narrow(p) * grad)"
        )
    };
}

macro_rules! tables {
    () => {
        "x[rows,cols], cos[rows,pairs] in -1..1, sin[rows,pairs] in -1..1 -> out[rows,cols]: \
         size[cols] = 2 * size[pairs]; i = index[cols]; "
    };
}

/// Turns each pair of `$of`; `$sign` is `+` to turn forward and `-` to turn back.
macro_rules! turned {
    (halves, $of:literal, $sign:literal) => {
        concat!(
            "half = size[pairs]; pair = where(i < half, i, i - half); other = at[cols](",
            $of,
            ", where(i < half, i + half, pair)); ",
            turned!("i < half", $of, $sign)
        )
    };
    (neighbours, $of:literal, $sign:literal) => {
        concat!(
            "pair = floor(i / 2); other = at[cols](",
            $of,
            ", 4 * pair + 1 - i); ",
            turned!("i == 2 * pair", $of, $sign)
        )
    };
    ($is_first:literal, $of:literal, $sign:literal) => {
        concat!(
            "narrow(",
            $of,
            " * at[pairs](cos, pair)) ",
            $sign,
            " narrow(where(",
            $is_first,
            ", -other, other) * at[pairs](sin, pair))"
        )
    };
}

/// `top`, the largest size in each block, and each column's `own` block.
macro_rules! blocks {
    () => {
        "size[block] = 32; size[cols] = size[blocks] * size[block]; own = floor(index[cols] / size[block]); \
         peak = max[block](abs(at[cols](x, index[blocks] * size[block] + index[block]))); \
         top = where(peak < inf, peak, undefined); "
    };
}

pub const OPERATORS: &[Operator] = operators! {
    softmax, "e^x over its sum along each row",
        "x[rows,cols] -> out[rows,cols]: ", exponentials!(), "e / total";
    log_softmax, "The logarithm of softmax",
        "x[rows,cols] -> out[rows,cols]: ", exponentials!(), "x - top - log(total)";
    cumsum, "The running sum along each row",
        "x[rows,cols] -> out[rows,cols]: cumsum[cols](x)";
    l2_normalize, "Each row over its length, where that is at least 1e-12",
        "x[rows,cols] -> out[rows,cols]: ", length!(), "x / norm";
    sum, "The sum of each row",
        "x[rows,cols] -> out[rows]: sum[cols](x)";
    mean, "The mean of each row",
        "x[rows,cols] -> out[rows]: mean[cols](x)";
    var, "The variance of each row, over cols - 1 as in PyTorch",
        "x[rows,cols] -> out[rows]: sum[cols]((x - mean[cols](x))^2) / (size[cols] - 1)";
    population_var, "The variance of each row, over cols as in NumPy",
        "x[rows,cols] -> out[rows]: mean[cols]((x - mean[cols](x))^2)";
    amax, "The largest of each row",
        "x[rows,cols] -> out[rows]: max[cols](x)";
    logsumexp, "The logarithm of each row's sum of e^x",
        "x[rows,cols] -> out[rows]: ", exponentials!(), "top + log(total)";
    rms_norm, "Each row over its root mean square, times a weight",
        "x[rows,cols], weight[cols], eps -> out[rows,cols]: narrow(x * rsqrt(mean[cols](x^2) + eps)) * weight";
    layer_norm, "Each row at mean 0 and variance 1, times a weight, plus a bias",
        "x[rows,cols], weight[cols], bias[cols], eps -> out[rows,cols]: ", normalized!(), "normal * weight + bias";
    cross_entropy, "Minus log_softmax at each row's target",
        "x[rows,cols], target[rows] -> out[rows]: ", exponentials!(), "log(total) + (top - at[cols](x, target))";
    matmul, "The matrix product",
        "a[m,k], b[k,n] -> out[m,n]: sum[k](a * b)";
    linear, "The product with a transposed weight, plus a bias",
        "a[m,k], weight[n,k], bias[n] -> out[m,n]: narrow(sum[k](a * weight)) + bias";
    attention, "softmax(q k' scale) v for each head",
        attention_inputs!(), "out[heads,queries,depth]: ", attended!("s"), "result";
    causal_attention, "Attention in which query i sees keys 0 to i",
        attention_inputs!(), "out[heads,queries,depth]: ",
        attended!("where(index[keys] <= index[queries], s, -inf)"), "result";
    rope, "Turns column i with column i + pairs",
        tables!(), turned!(halves, "x", "+");
    rope_interleaved, "Turns column 2i with column 2i + 1",
        tables!(), turned!(neighbours, "x", "+");
    swiglu, "silu(a) times b",
        "a[rows,cols], b[rows,cols] -> out[rows,cols]: narrow(a * sigmoid(a)) * b";
    // As kernels write it, so the slack allows for what cancels in the negative tail.
    geglu, "gelu_tanh(a) times b",
        "a[rows,cols], b[rows,cols] -> out[rows,cols]: \
         narrow(a / 2 * (1 + tanh(sqrt(2 / pi) * (a + 0.044715 * a^3)))) * b";
    quantize_rows, "Codes, and a scale for each row that takes its largest to the largest code",
        "x[rows,cols] -> i8:codes[rows,cols], f32:scales[rows]: peak = max[cols](abs(x)); \
         scales = where(peak < inf, peak, undefined) / largest(codes); codes = code(x / scales)";
    quantize_blocks, "The same with a scale for each block of 32 columns",
        "x[rows,cols] -> i8:codes[rows,cols], f32:scales[rows,blocks]: ", blocks!(),
        "scales = top / largest(codes); codes = code(x / at[blocks](scales, own))";
    softmax_backward, "The gradient of softmax",
        "grad[rows,cols], x[rows,cols] -> out[rows,cols]: ", exponentials!(),
        "y = narrow(e / total); product = narrow(y * grad); product - y * sum[cols](product)";
    log_softmax_backward, "The gradient of log_softmax",
        "grad[rows,cols], x[rows,cols] -> out[rows,cols]: ", exponentials!(),
        "grad - exp(narrow(x - top - log(total))) * sum[cols](grad)";
    logsumexp_backward, "The gradient of logsumexp",
        "grad[rows], x[rows,cols] -> out[rows,cols]: ", exponentials!(),
        "grad * narrow(exp(narrow(x - narrow(top + log(total)))))";
    l2_normalize_backward, "The gradient of l2_normalize",
        "grad[rows,cols], x[rows,cols] -> out[rows,cols]: ", length!(),
        "y = narrow(x / narrow(norm)); pull = narrow(grad / narrow(norm)); pull - y * sum[cols](narrow(pull * y))";
    rms_norm_backward, "The gradients of rms_norm",
        "grad[rows,cols], x[rows,cols], weight[cols], eps -> grad_x[rows,cols], grad_weight[cols]: \
         inverse = rsqrt(mean[cols](x^2) + eps); normal = x * inverse; pull = narrow(grad * weight); \
         grad_x = (pull - normal * mean[cols](pull * normal)) * inverse; \
         grad_weight = sum[rows](narrow(grad * narrow(normal)))";
    layer_norm_backward, "The gradients of layer_norm",
        "grad[rows,cols], x[rows,cols], weight[cols], bias[cols], eps -> \
         grad_x[rows,cols], grad_weight[cols], grad_bias[cols]: ", normalized!(),
        "pull = grad * weight; \
         grad_x = (pull - mean[cols](pull) - normal * mean[cols](pull * normal)) * inverse; \
         grad_weight = sum[rows](grad * normal); grad_bias = sum[rows](grad)";
    cross_entropy_backward, "The gradient of cross_entropy",
        "grad[rows], x[rows,cols], target[rows] in cols -> out[rows,cols]: ", exponentials!(),
        "narrow(exp(narrow(x - top - log(total))) - where(index[cols] == target, 1, 0)) * grad";
    attention_backward, "The gradients of attention",
        attention_backward!("s");
    causal_attention_backward, "The gradients of causal_attention",
        attention_backward!("where(index[keys] <= index[queries], s, -inf)");
    rope_backward, "The gradient of rope in x",
        "grad[rows,cols], ", tables!(), turned!(halves, "grad", "-");
    rope_interleaved_backward, "The gradient of rope_interleaved in x",
        "grad[rows,cols], ", tables!(), turned!(neighbours, "grad", "-");
};
