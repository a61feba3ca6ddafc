//! What a name suggests that a kernel computes.

use crate::oracle::catalog;

/// Names that libraries use for a function of the catalog, or for a simple expression.
const SYNONYMS: &[(&str, &str)] = &[
    ("abs", "abs(x)"),
    ("arccos", "acos"),
    ("arccosh", "acosh"),
    ("arcsin", "asin"),
    ("arcsinh", "asinh"),
    ("arctan", "atan"),
    ("arctan2", "atan2"),
    ("arctanh", "atanh"),
    ("cast", "x"),
    ("copy", "x"),
    ("divide", "div"),
    ("expit", "sigmoid"),
    ("gammaln", "lgamma"),
    ("gelu_erf", "gelu"),
    ("gelu_fast", "gelu_tanh"),
    ("gelu_new", "gelu_tanh"),
    ("gelu_quick", "x*sigmoid(1.702*x)"),
    ("log_sigmoid", "logsigmoid"),
    ("neg", "-x"),
    ("negative", "-x"),
    ("normcdf", "ndtr"),
    ("normcdfinv", "ndtri"),
    ("power", "pow"),
    ("psi", "digamma"),
    ("recip", "reciprocal"),
    ("relu", "max(x,0)"),
    ("relu_sqr", "max(x,0)^2"),
    ("silu_and_mul", "silu(x)*y"),
    ("sqr", "x*x"),
    ("square", "x*x"),
    ("swish", "silu"),
];

/// The function that goes by exactly this name.
pub fn function_named(name: &str) -> Option<&'static str> {
    let own = catalog().iter().map(|function| (function.name, function.name));
    own.chain(SYNONYMS.iter().copied()).find(|(known, _)| *known == name).map(|(_, function)| function)
}

/// The function that a Python operator is named for: `torch.special.i0`, `ops.py:i0`, `jax.jit(jnp.exp)`.
/// `other` knows more names.
pub fn function_of_operator(operator: &str, other: fn(&str) -> Option<&'static str>) -> Option<&'static str> {
    let is_path = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
    let expression = operator.rsplit_once(".py:").map_or(operator, |(_, expression)| expression).trim();
    let wrapped = ["torch.compile(", "jax.jit("]
        .iter()
        .find_map(|wrapper| expression.strip_prefix(wrapper)?.strip_suffix(')'));
    let path = wrapped.unwrap_or(expression);
    // Unlike other libraries' and the catalog's, JAX's GELU is the tanh form by default.
    if ["jax.nn.gelu", "flax.linen.gelu", "flax.nnx.gelu"].contains(&path.replace(':', ".").as_str()) {
        return Some("gelu_tanh");
    }
    let name = path.rsplit(['.', ':']).next().filter(|_| path.split(':').all(is_path))?;
    function_named(name).or_else(|| other(name))
}
