//! One attempt at the value of an expression.

use super::expr::{Expr, Operator};
use super::real::{Bound, Effort, Real};

/// Encloses the value of `expression` at `args`.
pub fn enclose(expression: &Expr, args: &[Bound], effort: Effort) -> Real {
    enclose_with(expression, &|index| Real::exact(args[index].clone(), effort), effort)
}

/// Encloses the value of `expression` wherever each variable is within its own enclosure.
pub fn enclose_with(expression: &Expr, variable: &impl Fn(usize) -> Real, effort: Effort) -> Real {
    let value = |operand: &Expr| enclose_with(operand, variable, effort);
    match expression {
        Expr::Variable(index) => variable(*index),
        Expr::Number(number) => Real::rational(number, effort),
        Expr::Pi => Real::pi(effort),
        Expr::Infinity => Real::exact(f64::INFINITY, effort),
        Expr::Negate(operand) => -value(operand),
        Expr::Binary(Operator::Add, left, right) => value(left) + value(right),
        Expr::Binary(Operator::Multiply, left, right) => value(left) * value(right),
        Expr::Binary(Operator::Subtract, left, right) => {
            let difference = value(left) - value(right);
            // Enclosures cannot show that two numbers are the same.
            let cancels = !difference.is_exact() && !difference.is_unknown() && left == right;
            if cancels { difference.like(0.0).either_zero() } else { difference }
        }
        Expr::Call(function, operands) => match &operands[..] {
            [x] => function.evaluate(&[value(x)]),
            [x, y] => function.evaluate(&[value(x), value(y)]),
            _ => function.evaluate(&operands.iter().map(value).collect::<Vec<_>>()),
        },
        Expr::Where(comparison, operands) => {
            let [left, right, then, otherwise] = &**operands;
            let (a, b) = (value(left), value(right));
            let order = match a.compare(&b) {
                None if a.is_nan() || b.is_nan() => None,
                None if left == right && !a.is_unknown() => Some(std::cmp::Ordering::Equal),
                None => return Real::unknown(effort),
                order => order,
            };
            value(if comparison.holds(order) { then } else { otherwise })
        }
    }
}
