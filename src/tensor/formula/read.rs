//! From what a user names to a formula.

use anyhow::{Context, Result, bail};

use super::definition::Formula;
use super::{gradient, parse};
use crate::oracle::{Function, Reference, VARIABLES, nearest_name};
use crate::tensor::catalog::{OPERATORS, operator};

const BACKWARD: &str = "_backward";

impl Formula {
    /// Whether a reference is an operator over tensors, rather than an elementwise expression.
    pub fn is_named_by(text: &str) -> bool {
        let name = text.trim();
        text.contains("->")
            || text.contains('[')
            || operator(name.strip_suffix(BACKWARD).unwrap_or(name)).is_some()
    }

    /// Reads a formula, or the name of one in the catalog. Any such name may end in `_backward`.
    pub fn parse(text: &str) -> Result<Formula> {
        let text = text.trim();
        if let Some(operator) = operator(text) {
            return Ok(Formula { text: text.into(), ..parse::formula(operator.formula)? });
        }
        if let Some(forward) = text.strip_suffix(BACKWARD).and_then(operator) {
            let derived = gradient::of(&parse::formula(forward.formula)?);
            return Ok(Formula { text: text.into(), ..derived.with_context(|| no_gradient(forward.name))? });
        }
        if let Some(forward) = text.strip_prefix("backward(").and_then(|rest| rest.strip_suffix(')')) {
            let derived = gradient::of(&parse::formula(forward)?);
            return Ok(Formula { text: text.into(), ..derived.with_context(|| no_gradient(forward))? });
        }
        if !text.is_empty() && text.len() < 100 && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            let nearest = nearest_name(text, OPERATORS.iter().map(|operator| operator.name));
            bail!("unknown operator `{text}`; did you mean `{}`?", nearest.unwrap_or_default());
        }
        parse::formula(text)
    }

    /// The gradients of an operator, or of an elementwise expression over rows and columns. It takes a gradient
    /// for each output, then the inputs. Its outputs are for the inputs that [have one], in order.
    ///
    /// [have one]: super::Tensor::has_gradient
    pub fn backward(text: &str) -> Result<Formula> {
        let text = text.trim();
        if operator(text).is_some() {
            return Formula::parse(&format!("{text}{BACKWARD}"));
        }
        if Formula::is_named_by(text) {
            return Formula::parse(&format!("backward({text})"));
        }
        let variables = &VARIABLES[..Reference::parse(text)?.arity()];
        let is_bare = Function::named(text.trim_end_matches('\'')).is_some();
        let body = if is_bare { format!("{text}({})", variables.join(", ")) } else { text.into() };
        Formula::backward(&format!(
            "{}[rows,cols] -> out[rows,cols]: {body}",
            variables.join("[rows,cols], ")
        ))
    }
}

fn no_gradient(forward: &str) -> String {
    format!("the gradient of `{forward}` cannot be derived; write it as a formula")
}
