//! The truth: the catalog of functions, expressions over them, and their correctly rounded values.

mod catalog;
mod derivative;
mod evaluate;
mod expr;
mod landmarks;
mod number;
mod parse;
mod real;
mod spelling;
#[cfg(test)]
mod tests;
mod truth;

pub use catalog::{Argument, Function, MAX_DEGREE, callable, catalog};
pub use expr::{Expr, Operator, Relation, VARIABLES};
pub use spelling::nearest_name;
pub use truth::{Truth, Undecided};

use std::fmt;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rug::Float;

use crate::format::{Format, MAX_ARITY, Value};
use real::Bound;

/// What a kernel claims to compute: a function of the catalog, or an expression in `x`, `y` and `z`.
#[derive(Clone, Debug)]
pub struct Reference {
    text: Arc<str>,
    expression: Arc<Expr>,
    arity: usize,
    arguments: [Argument; MAX_ARITY],
}

impl Reference {
    /// Reads an expression. A bare name such as `gelu` or `gelu'` stands for a call with `x` (and `y`).
    pub fn parse(text: &str) -> Result<Reference> {
        let (expression, arity) = parse::reference(text)?;
        Ok(Reference { text: text.trim().into(), arity, ..Reference::from_expression(expression) })
    }

    /// The reference for a tree, such as a part of another one's.
    pub fn from_expression(expression: Expr) -> Reference {
        Reference {
            text: expression.to_string().into(),
            arity: (0..MAX_ARITY).rfind(|&index| expression.uses(index)).unwrap_or(0) + 1,
            arguments: std::array::from_fn(|index| role(&expression, index).unwrap_or(Argument::Real)),
            expression: Arc::new(expression),
        }
    }

    pub fn expression(&self) -> &Expr {
        &self.expression
    }

    /// How many arguments it takes: one at least.
    pub fn arity(&self) -> usize {
        self.arity
    }

    pub fn argument(&self, index: usize) -> Argument {
        self.arguments[index]
    }

    /// Refuses a wrong number of arguments, and a degree that is not an integer from 0 to [`MAX_DEGREE`].
    pub fn validate(&self, args: &[Value]) -> Result<()> {
        let plural = if self.arity == 1 { "" } else { "s" };
        ensure!(
            args.len() == self.arity,
            "`{self}` takes {} argument{plural}, not {}",
            self.arity,
            args.len()
        );
        for (arg, _) in args.iter().zip(self.arguments).filter(|(_, role)| *role == Argument::Degree) {
            let degree = arg.to_f64();
            ensure!(
                degree.fract() == 0.0 && (0.0..=MAX_DEGREE.into()).contains(&degree),
                "a degree is an integer from 0 to {MAX_DEGREE}, not {}",
                arg.format.decimal(arg.bits)
            );
        }
        Ok(())
    }

    /// The exact value at `args`, and its rounding to the float format `out`.
    pub fn truth(&self, args: &[Value], out: Format) -> Result<Truth, Undecided> {
        if !out.is_float() {
            return Err(Undecided);
        }
        let exactly = |arg: &Value| match arg.format {
            Format::I64 | Format::U64 => Bound::from(arg.to_float()),
            _ => Bound::from(arg.to_f64()),
        };
        truth::round(&self.expression, &self.bounds(args, exactly)?, out)
    }

    /// The value at any point, with a relative error under 2^-`precision`. Far outside the range of every
    /// format, past 2^±2^28, it is an infinity or a zero.
    pub fn approximate(&self, args: &[Float], precision: u32) -> Result<Float, Undecided> {
        truth::approximate(&self.expression, &self.bounds(args, |arg| arg.clone().into())?, precision)
    }

    /// The values of an argument where implementations change method, and the zeros, poles and kinks, in order.
    pub fn landmarks(&self, index: usize) -> Vec<f64> {
        landmarks::of(&self.expression, index)
    }

    fn bounds<T>(&self, args: &[T], convert: impl Fn(&T) -> Bound) -> Result<[Bound; MAX_ARITY], Undecided> {
        let args = args.get(..self.arity).ok_or(Undecided)?;
        Ok(std::array::from_fn(|index| args.get(index).map_or(0.0.into(), &convert)))
    }
}

/// What a variable stands for, if it occurs. One use as a degree makes it a degree.
fn role(expression: &Expr, index: usize) -> Option<Argument> {
    let roles = expression.children().enumerate().filter_map(|(position, child)| match expression {
        Expr::Call(function, _) if *child == Expr::Variable(index) => Some(function.arguments[position]),
        _ if *child == Expr::Variable(index) => Some(Argument::Real),
        _ => role(child, index),
    });
    roles.max_by_key(|role| match role {
        Argument::Real => 0,
        Argument::Parameter => 1,
        Argument::Degree => 2,
    })
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}
