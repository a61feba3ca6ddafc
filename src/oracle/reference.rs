//! A reference: the expression that a kernel is held to.

use std::fmt;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rug::Float;

use super::catalog::{Argument, MAX_DEGREE};
use super::decide::{self, Demand};
use super::expr::Expr;
use super::leeway::Leeway;
use super::real::Bound;
use super::truth::{Truth, Undecided};
use super::{landmarks, parse};
use crate::format::{Format, MAX_ARITY, Value};

/// What a kernel claims to compute: a function of the catalog, or an expression in `x`, `y` and `z`.
#[derive(Clone, Debug)]
pub struct Reference {
    text: Arc<str>,
    expression: Arc<Expr>,
    arity: usize,
    arguments: [Argument; MAX_ARITY],
    leeway: Arc<Leeway>,
}

impl Reference {
    /// Reads an expression. A bare name such as `gelu` or `gelu'` stands for a call with `x` (and `y`).
    pub fn parse(text: &str) -> Result<Reference> {
        let (expression, arity) = parse::reference(text)?;
        let leeway = Arc::new(Leeway::new(&expression, parse::one_sided(text)));
        Ok(Reference { text: text.trim().into(), arity, leeway, ..Reference::from_expression(expression) })
    }

    /// The reference for a tree, such as a part of another one's.
    pub fn from_expression(expression: Expr) -> Reference {
        Reference {
            text: expression.to_string().into(),
            arity: (0..MAX_ARITY).rfind(|&index| expression.uses(index)).unwrap_or(0) + 1,
            arguments: std::array::from_fn(|index| role(&expression, index).unwrap_or(Argument::Real)),
            leeway: Arc::new(Leeway::new(&expression, None)),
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

    /// The exact value at `args`, and its rounding to `out`. To judge a result, ask [`Reference::truth_for`].
    pub fn truth(&self, args: &[Value], out: Format) -> Result<Truth, Undecided> {
        let truth = decide::round(&self.expression, &self.bounds(args, exactly)?, Demand::usual(out))?;
        if truth.other_want.is_some() { Err(Undecided) } else { Ok(truth) }
    }

    /// The truth that the result `got` is held to. Where several values are right, as at a kink, it is the one
    /// nearest to `got`. Beside a tie it has [`Truth::other_want`], and a verdict must hold for both.
    pub fn truth_for(&self, args: &[Value], got: Value) -> Result<Truth, Undecided> {
        self.nearest_truth(args, got.bits, Demand::usual(got.format))
    }

    /// As [`Reference::truth_for`], with a far smaller [`Truth::width`] where the oracle can give one.
    pub fn sharp_truth_for(&self, args: &[Value], got: Value) -> Result<Truth, Undecided> {
        self.nearest_truth(args, got.bits, Demand::sharp(got.format)).or_else(|_| self.truth_for(args, got))
    }

    fn nearest_truth(&self, args: &[Value], got: u64, demand: Demand) -> Result<Truth, Undecided> {
        let args = self.bounds(args, exactly)?;
        let truth = decide::round(&self.expression, &args, demand)?;
        Ok(match truth.other_want {
            _ if truth.any_result => Truth { want: got, ..truth },
            _ if demand.out.same(got, truth.want) => truth,
            Some(other) if other == got => Truth { want: got, other_want: Some(truth.want), ..truth },
            _ => self.leeway.nearest(truth, &args, got, demand),
        })
    }

    /// Whether it does no arithmetic, but only selects, negates, rounds or converts its arguments and constants.
    pub fn only_selects_or_rounds(&self) -> bool {
        only_selects_or_rounds(&self.expression)
    }

    /// Pairs of expressions. Only where a pair is equal can a derivative have a kink, at which
    /// [`Reference::truth_for`] allows more than the value of [`Reference::expression`].
    pub fn kinks(&self) -> &[[Expr; 2]] {
        &self.leeway.kinks
    }

    /// The value at any point, with a relative error under 2^-`precision`. Far outside the range of every
    /// format, past 2^±2^28, it is an infinity or a zero.
    pub fn approximate(&self, args: &[Float], precision: u32) -> Result<Float, Undecided> {
        decide::approximate(&self.expression, &self.bounds(args, |arg| arg.clone().into())?, precision)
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

fn only_selects_or_rounds(expression: &Expr) -> bool {
    match expression {
        Expr::Variable(_) => true,
        Expr::Negate(operand) => only_selects_or_rounds(operand),
        Expr::Where(_, operands) => operands[2..].iter().all(only_selects_or_rounds),
        Expr::Call(function, args) if function.selects_or_rounds => args.iter().all(only_selects_or_rounds),
        _ => expression.is_constant(),
    }
}

fn exactly(arg: &Value) -> Bound {
    match arg.format {
        Format::I64 | Format::U64 => Bound::from(arg.to_float()),
        // `copysign` reads the sign of a NaN.
        format if format.is_negative(arg.bits) => Bound::from(arg.to_f64().copysign(-1.0)),
        _ => Bound::from(arg.to_f64()),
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
