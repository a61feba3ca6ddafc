//! Symbolic derivatives, by the chain rule over the catalog's formulas.

use super::catalog::{Derivative, Function};
use super::expr::{Expr, Operator, VARIABLES};

/// Reads a formula of the catalog.
type Reader = fn(&str) -> Result<Expr, String>;

/// The derivative of `expression` with respect to the variable with this index.
pub fn differentiate(expression: &Expr, variable: usize, read: Reader) -> Result<Expr, String> {
    Ok(slope(expression, variable, read)?.unwrap_or_else(zero))
}

fn zero() -> Expr {
    Expr::Number(0.into())
}

/// `None` stands for a zero that is left out, since 0 times an infinite factor would be NaN.
fn slope(expression: &Expr, variable: usize, read: Reader) -> Result<Option<Expr>, String> {
    let inner = |operand: &Expr| slope(operand, variable, read);
    let result = match expression {
        _ if !expression.uses(variable) => None,
        Expr::Negate(operand) => inner(operand)?.map(negated),
        Expr::Binary(Operator::Add, a, b) => plus(inner(a)?, inner(b)?),
        Expr::Binary(Operator::Subtract, a, b) => plus(inner(a)?, inner(b)?.map(negated)),
        Expr::Binary(Operator::Multiply, a, b) => plus(
            inner(a)?.map(|slope| times(*b.clone(), slope)),
            inner(b)?.map(|slope| times(*a.clone(), slope)),
        ),
        Expr::Call(function, args) => {
            let mut sum = None;
            for (position, arg) in args.iter().enumerate() {
                if let Some(slope) = inner(arg)? {
                    let outer = partial(function, position, read)?.substitute_within_limits(args)?;
                    sum = plus(sum, Some(times(outer, slope)));
                }
            }
            sum
        }
        Expr::Where(comparison, operands) => {
            let [left, right, then, otherwise] = &**operands;
            let (then, otherwise) =
                (differentiate(then, variable, read)?, differentiate(otherwise, variable, read)?);
            Some(Expr::Where(*comparison, Box::new([left.clone(), right.clone(), then, otherwise])))
        }
        _ => Some(Expr::Number(1.into())),
    };
    result.map(Expr::within_limits).transpose()
}

/// The derivative of a function in one of its arguments, in terms of `x`, `y` and `z`.
fn partial(function: &Function, position: usize, read: Reader) -> Result<Expr, String> {
    match function.derivative {
        Derivative::Function(derivative) if position == 0 => Ok(Expr::call(derivative)),
        Derivative::Formulas(formulas) if formulas.get(position).is_some_and(|text| !text.is_empty()) => {
            read(formulas[position])
        }
        _ => Err(format!(
            "the derivative of `{}` in its argument {} is not known",
            function.name, VARIABLES[position]
        )),
    }
}

fn negated(operand: Expr) -> Expr {
    Expr::Negate(Box::new(operand))
}

fn plus(a: Option<Expr>, b: Option<Expr>) -> Option<Expr> {
    a.into_iter().chain(b).reduce(|a, b| Expr::binary(Operator::Add, a, b))
}

fn times(factor: Expr, slope: Expr) -> Expr {
    match slope {
        Expr::Number(number) if number == 1 => factor,
        _ => Expr::binary(Operator::Multiply, factor, slope),
    }
}
