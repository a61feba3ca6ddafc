//! Reads expressions.
//!
//! ```text
//! test    = sum (comparison sum)?
//! sum     = product (("+" | "-") product)*
//! product = signed (("*" | "/") signed)*
//! signed  = ("-" | "+") signed | atom (("^" | "**") signed)?
//! atom    = number | variable | constant | "(" test ")" | name "'"* "(" sum ("," sum)* ")"
//!         | "where" "(" sum comparison sum "," sum "," sum ")" | "diff" "(" sum "," variable ")"
//! ```

use anyhow::ensure;
use rug::Rational;

use super::catalog::{Argument, Function, MAX_DEGREE};
use super::derivative;
use super::expr::{Expr, Operator, VARIABLES};
use super::scanner::{Mistake, Scanner};
use super::spelling;

const MAX_LENGTH: usize = 4096;
const MAX_NESTING: usize = 100;

/// One side's derivative is taken 2^-this away: too near to show in any format, even times the largest f64.
const SIDE_STEP_BITS: u32 = 2400;

type Result<T> = std::result::Result<T, Mistake>;

/// Reads a reference. With the tree comes its number of arguments.
pub fn reference(text: &str) -> anyhow::Result<(Expr, usize)> {
    ensure!(text.len() <= MAX_LENGTH, "an expression may have at most {MAX_LENGTH} characters");
    let mut parser = Parser::new(text);
    let expression = parser.reference().map_err(|mistake| mistake.within(text))?;
    Ok((expression, parser.arity))
}

/// A reference with its derivatives taken just left of the point, and just right of it, if it has any.
pub fn one_sided(text: &str) -> Option<[Expr; 2]> {
    let read = |operator| {
        let mut parser = Parser { side: Some(operator), ..Parser::new(text) };
        parser.reference().ok().filter(|_| parser.has_derivative)
    };
    Some([read(Operator::Subtract)?, read(Operator::Add)?])
}

/// The derivative of `expression` with respect to the variable with this index.
pub fn differentiate(expression: &Expr, variable: usize) -> std::result::Result<Expr, String> {
    derivative::differentiate(expression, variable, formula)
}

/// Reads a formula of the catalog.
fn formula(text: &str) -> std::result::Result<Expr, String> {
    Parser::new(text).whole().map_err(|mistake| mistake.cause)
}

struct Parser<'a> {
    text: Scanner<'a>,
    nesting: usize,
    /// The number of arguments so far. Differentiating can remove a variable from the tree.
    arity: usize,
    /// How to step aside from the point at which a derivative is taken.
    side: Option<Operator>,
    has_derivative: bool,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        Parser { text: Scanner::new(text), nesting: 0, arity: 1, side: None, has_derivative: false }
    }

    fn reference(&mut self) -> Result<Expr> {
        let Some(function) = Function::named(self.text.rest().trim_end().trim_end_matches('\'')) else {
            return self.whole();
        };
        self.text.name();
        self.arity = function.arguments.len();
        self.primed(function)
    }

    fn whole(&mut self) -> Result<Expr> {
        let expression = self.test()?;
        if self.text.rest().is_empty() {
            self.text.here(expression.within_limits())
        } else {
            self.text.expected("an operator")
        }
    }

    /// A sum, or a comparison of two, which is 1 where it holds and 0 elsewhere.
    fn test(&mut self) -> Result<Expr> {
        let left = self.sum()?;
        let Ok(relation) = self.text.relation() else { return Ok(left) };
        Ok(Expr::Where(
            relation,
            Box::new([left, self.sum()?, Expr::Number(1.into()), Expr::Number(0.into())]),
        ))
    }

    fn sum(&mut self) -> Result<Expr> {
        let mut sum = self.product()?;
        loop {
            let operator = match () {
                () if self.text.take("+") => Operator::Add,
                () if self.text.take("-") => Operator::Subtract,
                () => return Ok(sum),
            };
            sum = Expr::binary(operator, sum, self.product()?);
            sum = self.text.here(sum.within_limits())?;
        }
    }

    fn product(&mut self) -> Result<Expr> {
        let mut product = self.signed()?;
        loop {
            product = if self.text.take("*") {
                Expr::binary(Operator::Multiply, product, self.signed()?)
            } else if self.text.take("/") {
                Expr::call_named("div", vec![product, self.signed()?])
            } else {
                return Ok(product);
            };
            product = self.text.here(product.within_limits())?;
        }
    }

    fn signed(&mut self) -> Result<Expr> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return self.text.here(Err(format!("an expression may nest at most {MAX_NESTING} deep")));
        }
        let expression = if self.text.take("-") {
            Expr::Negate(Box::new(self.signed()?))
        } else if self.text.take("+") {
            self.signed()?
        } else {
            let base = self.atom()?;
            if self.text.take("^") || self.text.take("**") {
                Expr::call_named("pow", vec![base, self.signed()?])
            } else {
                base
            }
        };
        self.nesting -= 1;
        Ok(expression)
    }

    fn atom(&mut self) -> Result<Expr> {
        if let Some(value) = self.text.number()? {
            return Ok(Expr::Number(value));
        }
        if self.text.take("(") {
            let inner = self.test()?;
            return self.text.expect(")").map(|()| inner);
        }
        let start = self.text.offset;
        let name = self.text.name();
        if let Some(index) = VARIABLES.iter().position(|variable| *variable == name) {
            self.arity = self.arity.max(index + 1);
            return Ok(Expr::Variable(index));
        }
        match (name, Function::named(name)) {
            (_, Some(function)) => self.call(function, start),
            ("", _) => self.text.expected("a number, a name or `(`"),
            ("pi", _) => Ok(Expr::Pi),
            ("inf" | "Infinity", _) => Ok(Expr::Infinity),
            ("nan" | "NaN", _) => Ok(Expr::binary(Operator::Subtract, Expr::Infinity, Expr::Infinity)),
            ("where", _) => self.conditional(),
            ("diff", _) => self.derivative(),
            _ => Err(Mistake { offset: start, cause: spelling::unknown(name) }),
        }
    }

    /// The call of `function` with its own variables, differentiated once for each `'` that follows.
    fn primed(&mut self, function: &'static Function) -> Result<Expr> {
        let mut body = Expr::call(function);
        while self.text.take("'") {
            body = self.differentiated(body, 0)?;
        }
        Ok(body)
    }

    fn call(&mut self, function: &'static Function, start: usize) -> Result<Expr> {
        let body = self.primed(function)?;
        self.text.expect("(")?;
        let mut args = vec![self.sum()?];
        while self.text.take(",") {
            args.push(self.sum()?);
        }
        self.text.expect(")")?;
        check_arguments(function, &args).map_err(|cause| Mistake { offset: start, cause })?;
        self.text.here(body.substitute_within_limits(&args).map(Expr::with_log_sum_named))
    }

    fn conditional(&mut self) -> Result<Expr> {
        self.text.expect("(")?;
        let left = self.sum()?;
        let comparison = self.text.relation()?;
        let mut operand = |end: &str| self.sum().and_then(|operand| self.text.expect(end).map(|()| operand));
        Ok(Expr::Where(comparison, Box::new([left, operand(",")?, operand(",")?, operand(")")?])))
    }

    fn derivative(&mut self) -> Result<Expr> {
        self.text.expect("(")?;
        let body = self.sum()?;
        self.text.expect(",")?;
        let Some(index) = VARIABLES.iter().position(|variable| self.text.take(variable)) else {
            return self.text.expected("`x`, `y` or `z`");
        };
        self.arity = self.arity.max(index + 1);
        self.text.expect(")")?;
        self.differentiated(body, index)
    }

    fn differentiated(&mut self, body: Expr, index: usize) -> Result<Expr> {
        self.has_derivative = true;
        let slope = self.text.here(body.within_limits().and_then(|body| differentiate(&body, index)))?;
        let Some(side) = self.side else { return Ok(slope) };
        let mut point = [0, 1, 2].map(Expr::Variable);
        point[index] =
            Expr::binary(side, Expr::Variable(index), Expr::Number(Rational::from(1) >> SIDE_STEP_BITS));
        self.text.here(slope.substitute_within_limits(&point))
    }
}

fn check_arguments(function: &Function, args: &[Expr]) -> std::result::Result<(), String> {
    let (name, count) = (function.name, function.arguments.len());
    if args.len() != count {
        let plural = if count == 1 { "" } else { "s" };
        return Err(format!("`{name}` takes {count} argument{plural}, not {}", args.len()));
    }
    let is_degree = |arg: &Expr| match arg {
        Expr::Number(number) => number.is_integer() && *number <= MAX_DEGREE,
        other => matches!(other, Expr::Variable(_)),
    };
    if args.iter().zip(function.arguments).any(|(arg, role)| *role == Argument::Degree && !is_degree(arg)) {
        return Err(format!(
            "the degree of `{name}` must be a variable or an integer from 0 to {MAX_DEGREE}"
        ));
    }
    Ok(())
}
