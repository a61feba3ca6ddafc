//! Turns an expression into a program. What has no program becomes a constant that says "unknown".

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use rug::{Float, Rational};

use super::curve::{self, MAX_SPAN};
use super::oscillation::{Linear, Tail, hankel_series};
use super::piece::Piece;
use super::program::{
    EQUAL, GREATER, LESS, Library, MAX_STEPS, Operation, Program, Rounding, Step, UNORDERED,
};
use super::wave;
use crate::format::{Format, Interval, Value};
use crate::judge::Enclosure;
use crate::oracle::{Expr, Operator, Reference, Relation};
use crate::store::cache::Cache;

/// Functions of two arguments in terms of those of one, for ordinary arguments.
const COMPOSITIONS: [(&str, &str); 7] = [
    ("atan2", "atan(x / y) + where(y > 0, 0, where(x > 0, pi, -pi))"),
    ("hypot", "sqrt(x * x + y * y)"),
    ("logaddexp", "max(x, y) + softplus(-abs(x - y))"),
    ("xlogy", "x * log(y)"),
    ("xlog1py", "x * log1p(y)"),
    ("elu", "where(x > 0, x, y * expm1(x))"),
    ("celu", "where(x > 0, x, y * expm1(x / y))"),
];

const ROUNDINGS: [(&str, Rounding); 6] = [
    ("floor", Rounding::Down),
    ("ceil", Rounding::Up),
    ("trunc", Rounding::TowardZero),
    ("rint", Rounding::TiesToEven),
    ("round", Rounding::TiesToEven),
    ("round_away", Rounding::TiesAway),
];

/// Powers up to this are products.
const MAX_PRODUCT: u32 = 64;

/// A step's place in its program.
type Slot = usize;

struct Lowering<'a> {
    library: &'a mut Library,
    cache: &'a Cache,
    /// How many binades from 1 the product of two arguments can be.
    span: i32,
    steps: Vec<Step>,
    slots: HashMap<String, Slot>,
}

impl Library {
    /// Adds a program for `reference`, whose arguments are of `formats`. With `tail_only`, an oscillating
    /// function of `x` itself is right only in its tail.
    pub fn add(
        &mut self,
        reference: &Reference,
        formats: &[Format],
        tail_only: bool,
        cache: &Cache,
    ) -> Result<Program> {
        let reach = |format: &Format| match format.is_float() {
            true => -format.ulp_exponent(format.min_exponent()),
            false => format.width() as i32,
        };
        let span = (2 * formats.iter().map(reach).max().unwrap_or(0) + 16).min(MAX_SPAN);
        let mut lowering = Lowering { library: self, cache, span, steps: Vec::new(), slots: HashMap::new() };
        let expression = reference.expression();
        let mut result = match expression {
            Expr::Call(function, operands) if tail_only && operands[..] == [Expr::Variable(0)] => {
                lowering.tail(function.name, &operands[0])?
            }
            // One IEEE 754 sum fixes the sign of a zero that other cancellations leave free: the oracle decides.
            Expr::Binary(Operator::Add | Operator::Subtract, ..) if expression.size() == 3 => {
                let (sum, unknown) = (lowering.lower(expression)?, lowering.constant(Enclosure::UNKNOWN));
                lowering.choose(sum, EQUAL, 0.0, unknown, sum)
            }
            _ => lowering.lower(expression)?,
        };
        // At a kink any value between the two sides' is right, which no enclosure can say.
        for [left, right] in reference.kinks() {
            let operands = [
                lowering.lower(left)?,
                lowering.lower(right)?,
                lowering.constant(Enclosure::UNKNOWN),
                result,
            ];
            result = lowering.push(Step { detail: EQUAL, ..step(Operation::Where, &operands) });
        }
        let mut steps = lowering.steps;
        steps.truncate(result + 1);
        if steps.len() > MAX_STEPS {
            return Ok(self.add_unknown());
        }
        Ok(self.append(steps))
    }

    pub fn add_unknown(&mut self) -> Program {
        self.append(vec![step(Operation::Constant, &[0])])
    }

    fn append(&mut self, steps: Vec<Step>) -> Program {
        let program = Program { start: self.steps.len() as u32, length: steps.len() as u32 };
        self.steps.extend(steps);
        program
    }
}

fn step(operation: Operation, operands: &[Slot]) -> Step {
    let operands = std::array::from_fn(|index| *operands.get(index).unwrap_or(&operands[0]) as u8);
    Step { operation, operands, detail: 0, length: 0, constant: Enclosure::UNKNOWN }
}

/// The expression `text` with `operands` for `x` and `y`.
fn formula(text: &str, operands: &[Expr]) -> Result<Expr> {
    Ok(Reference::parse(text)?.expression().substitute(operands))
}

fn constant_value(expression: &Expr) -> Enclosure {
    let reference = Reference::from_expression(expression.clone());
    let unused = vec![Value { format: Format::F64, bits: 0 }; reference.arity()];
    reference.truth(&unused, Format::F64).map_or(Enclosure::UNKNOWN, |truth| Enclosure::of(&truth))
}

fn precise_value(expression: &Expr) -> Option<Float> {
    let reference = Reference::from_expression(expression.clone());
    let value = reference.approximate(&vec![Float::new(2); reference.arity()], wave::PRECISION).ok()?;
    (value.is_zero() || value.get_exp().is_some_and(|exponent| exponent.abs() < 200)).then_some(value)
}

impl Lowering<'_> {
    fn push(&mut self, step: Step) -> Slot {
        self.steps.push(step);
        self.steps.len() - 1
    }

    fn apply(&mut self, operation: Operation, operands: &[Slot]) -> Slot {
        self.push(step(operation, operands))
    }

    fn constant(&mut self, constant: Enclosure) -> Slot {
        self.push(Step { constant, ..step(Operation::Constant, &[0]) })
    }

    fn formula(&mut self, text: &str, operands: &[Expr]) -> Result<Slot> {
        self.lower(&formula(text, operands)?)
    }

    /// `then` where `a` compares to `limit` with one of the `outcomes`, else `otherwise`.
    fn choose(&mut self, a: Slot, outcomes: u32, limit: f64, then: Slot, otherwise: Slot) -> Slot {
        let limit = self.constant(Enclosure::point(limit));
        self.push(Step { detail: outcomes, ..step(Operation::Where, &[a, limit, then, otherwise]) })
    }

    fn lower(&mut self, expression: &Expr) -> Result<Slot> {
        if self.steps.len() > MAX_STEPS {
            return Ok(self.constant(Enclosure::UNKNOWN));
        }
        let text = expression.to_string();
        if let Some(&slot) = self.slots.get(&text) {
            return Ok(slot);
        }
        let slot = match expression {
            Expr::Variable(index) => {
                self.push(Step { detail: *index as u32, ..step(Operation::Argument, &[0]) })
            }
            Expr::Negate(_) if !expression.is_constant() => self.combine(Operation::Negate, expression)?,
            Expr::Binary(operator, left, right) if !expression.is_constant() => match operator {
                Operator::Add => self.combine(Operation::Add, expression)?,
                Operator::Multiply => self.combine(Operation::Multiply, expression)?,
                Operator::Subtract => {
                    self.lower(&Expr::binary(Operator::Add, *left.clone(), Expr::Negate(right.clone())))?
                }
            },
            Expr::Where(comparison, _) if !expression.is_constant() => {
                let slot = self.combine(Operation::Where, expression)?;
                self.steps[slot].detail = outcomes(*comparison);
                slot
            }
            Expr::Call(function, operands) if !expression.is_constant() => {
                self.call(function.name, operands, expression)?
            }
            _ => self.constant(constant_value(expression)),
        };
        self.slots.insert(text, slot);
        Ok(slot)
    }

    /// Applies `operation` to the operands of `expression`.
    fn combine(&mut self, operation: Operation, expression: &Expr) -> Result<Slot> {
        let operands: Vec<Slot> = expression.children().map(|child| self.lower(child)).try_collect()?;
        Ok(self.apply(operation, &operands))
    }

    fn call(&mut self, name: &str, operands: &[Expr], call: &Expr) -> Result<Slot> {
        match name {
            "abs" => return self.combine(Operation::Abs, call),
            "sqrt" => return self.combine(Operation::Sqrt, call),
            "div" => return self.combine(Operation::Divide, call),
            "min" => return self.combine(Operation::Min, call),
            "max" => return self.formula("-min(-x, -y)", operands),
            "clamp" => return self.formula("min(max(x, y), z)", operands),
            "reciprocal" => return self.formula("1 / x", operands),
            "sin" | "cos" | "tan" => return self.tail(name, &operands[0]),
            "copysign" => return self.combine(Operation::CopySign, call),
            "fmod" if operands[1].is_constant() && !constant_value(&operands[1]).is_point() => {
                return self.formula("x - y * trunc(x / y)", operands);
            }
            "fmod" => return self.combine(Operation::Remainder, call),
            "remainder" => {
                let moved =
                    self.formula("where(fmod(x, y) * y < 0, fmod(x, y) + y, fmod(x, y))", operands)?;
                let zero = self.constant(Enclosure::ANY_ZERO);
                return Ok(self.choose(moved, EQUAL, 0.0, zero, moved));
            }
            "pow" => return self.power(operands),
            _ => {}
        }
        if let Some(&(_, rounding)) = ROUNDINGS.iter().find(|(known, _)| *known == name) {
            let operand = self.lower(&operands[0])?;
            return Ok(self.push(Step { detail: rounding as u32, ..step(Operation::Round, &[operand]) }));
        }
        if let Ok((varying, operand)) =
            operands.iter().enumerate().filter(|(_, operand)| !operand.is_constant()).exactly_one()
            && let Expr::Call(function, _) = call
        {
            let mut alone = operands.to_vec();
            alone[varying] = Expr::Variable(0);
            let head = self.curve(Expr::Call(function, alone), operand, Interval::all(Format::F64))?;
            return self.join_tail(name, operand, head);
        }
        match COMPOSITIONS.iter().find(|(known, _)| *known == name) {
            Some((_, text)) => {
                let result = self.formula(text, operands)?;
                self.ordinary(operands, result)
            }
            None => Ok(self.constant(Enclosure::UNKNOWN)),
        }
    }

    fn ordinary(&mut self, operands: &[Expr], result: Slot) -> Result<Slot> {
        let [a, b] = [self.lower(&operands[0])?, self.lower(&operands[1])?];
        Ok(self.apply(Operation::Ordinary, &[a, b, result]))
    }

    fn power(&mut self, operands: &[Expr]) -> Result<Slot> {
        let base = self.lower(&operands[0])?;
        let exponent =
            if operands[1].is_constant() { constant_value(&operands[1]) } else { Enclosure::UNKNOWN };
        let roots =
            (0..3).find(|roots| (exponent.low * f64::from(1 << roots)).fract() == 0.0 && exponent.is_point());
        let count = roots.map(|roots| (exponent.low.abs() * f64::from(1 << roots)) as u32);
        if let (Some(roots), Some(count @ 1..=MAX_PRODUCT)) = (roots, count) {
            let root = (0..roots).fold(base, |slot, _| self.apply(Operation::Sqrt, &[slot]));
            let mut result = root;
            for bit in (0..count.ilog2()).rev() {
                result = self.apply(Operation::Multiply, &[result, result]);
                if count >> bit & 1 == 1 {
                    result = self.apply(Operation::Multiply, &[result, root]);
                }
            }
            if exponent.low < 0.0 {
                let one = self.constant(Enclosure::point(1.0));
                result = self.apply(Operation::Divide, &[one, result]);
            }
            return if roots == 0 { Ok(result) } else { self.ordinary(operands, result) };
        }
        let size = self.formula("exp(y * log(abs(x)))", operands)?;
        let exponent = self.lower(&operands[1])?;
        let sign = self.apply(Operation::Parity, &[exponent]);
        let signed = self.apply(Operation::Multiply, &[size, sign]);
        let result = self.choose(base, LESS, 0.0, signed, size);
        self.ordinary(operands, result)
    }

    /// `function`, which is in `x` alone, at `operand`.
    fn curve(&mut self, function: Expr, operand: &Expr, wanted: Interval) -> Result<Slot> {
        let is_arithmetic = operand.nodes().all(
            |node| !matches!(node, Expr::Call(called, _) if !["div", "abs", "log"].contains(&called.name)),
        );
        let span = if is_arithmetic { self.span } else { MAX_SPAN };
        let pieces = curve::inner(&Reference::from_expression(function), span, wanted, self.cache)?;
        let operand = self.lower(operand)?;
        Ok(self.pieces(&pieces, operand))
    }

    fn pieces(&mut self, pieces: &[Piece], operand: Slot) -> Slot {
        let (detail, length) = (self.library.pieces.len() as u32, pieces.len() as u32);
        self.library.pieces.extend(pieces);
        self.push(Step { detail, length, ..step(Operation::Curve, &[operand]) })
    }

    /// The function's tail where it has one, and `head` elsewhere.
    fn join_tail(&mut self, name: &str, operand: &Expr, head: Slot) -> Result<Slot> {
        let Some(tail) = Tail::of(name) else { return Ok(head) };
        let depth = match (tail.has_negative, tail.has_positive) {
            (true, true) => "abs(x)",
            (true, false) => "-x",
            (false, _) => "x",
        };
        let depth = self.formula(depth, std::slice::from_ref(operand))?;
        let far = self.tail(name, operand)?;
        let finite = self.choose(depth, LESS, f64::INFINITY, far, head);
        Ok(self.choose(depth, GREATER | EQUAL, tail.start, finite, head))
    }

    /// An oscillating function, in a form that holds in its [`Tail`].
    fn tail(&mut self, name: &str, operand: &Expr) -> Result<Slot> {
        let x = std::slice::from_ref(operand);
        match name {
            "sin" => self.sine(operand, None),
            "cos" => self.sine(&formula("x + pi / 2", x)?, None),
            "tan" => self.formula("sin(x) / cos(x)", x),
            "spherical_bessel_j0" => self.formula("sin(x) / x", x),
            "bessel_j0" => self.bessel(0.0, "abs(x) + pi / 4", operand),
            "bessel_y0" => self.bessel(0.0, "abs(x) - pi / 4", operand),
            "bessel_y1" => self.bessel(1.0, "abs(x) - 3 * pi / 4", operand),
            "bessel_j1" => {
                let even = self.bessel(1.0, "abs(x) - pi / 4", operand)?;
                let (negated, x) = (self.apply(Operation::Negate, &[even]), self.lower(operand)?);
                Ok(self.choose(x, LESS, 0.0, negated, even))
            }
            "airy_ai" => self.airy(operand),
            "lgamma" => self.reflection("log(pi / abs(sin(pi * x)))", "-lgamma(x)", operand),
            "digamma" => {
                let value = self.reflection("-pi * cos(pi * x) / sin(pi * x)", "digamma(x)", operand)?;
                let (sine, pole) = (self.formula("sin(pi * x)", x)?, self.constant(Enclosure::NAN));
                Ok(self.choose(sine, EQUAL, 0.0, pole, value))
            }
            _ => Ok(self.constant(Enclosure::UNKNOWN)),
        }
    }

    fn wave(&mut self, operation: Operation, table: Vec<u64>, operands: [Slot; 2]) -> Slot {
        let detail = self.library.words.len() as u32;
        self.library.words.extend(table);
        self.push(Step { detail, ..step(operation, &operands) })
    }

    fn sine(&mut self, phase: &Expr, lag: Option<Slot>) -> Result<Slot> {
        let Linear { factor, variable, offset } = Linear::of(phase);
        let (Some(factor), Some(offset)) = (precise_value(&factor), precise_value(&offset)) else {
            return Ok(self.constant(Enclosure::UNKNOWN));
        };
        let lag = lag.map_or_else(|| self.lower(&Expr::Number(Rational::new())), Ok)?;
        let variable = self.lower(&variable)?;
        Ok(self.wave(Operation::Wave, wave::table(&factor, &offset), [variable, lag]))
    }

    /// The amplitude sqrt(`weight` * S) and the lag of a Bessel function, given the reciprocal of its argument.
    fn hankel(&mut self, order: f64, reciprocal: Slot, weight: Slot) -> (Slot, Slot) {
        let square = self.apply(Operation::Multiply, &[reciprocal, reciprocal]);
        let [modulus, lag] = hankel_series(order).map(|series| self.pieces(&[series], square));
        let energy = self.apply(Operation::Multiply, &[modulus, weight]);
        (self.apply(Operation::Sqrt, &[energy]), self.apply(Operation::Multiply, &[lag, reciprocal]))
    }

    fn bessel(&mut self, order: f64, phase: &str, operand: &Expr) -> Result<Slot> {
        let x = std::slice::from_ref(operand);
        let (reciprocal, weight) =
            (self.formula("1 / abs(x)", x)?, self.formula("2 / pi * (1 / abs(x))", x)?);
        let (amplitude, lag) = self.hankel(order, reciprocal, weight);
        let sine = self.sine(&formula(phase, x)?, Some(lag))?;
        Ok(self.apply(Operation::Multiply, &[amplitude, sine]))
    }

    /// Ai(-u) is a Bessel function of order 1/3 at (2/3) u^(3/2) (DLMF 9.6.6).
    fn airy(&mut self, operand: &Expr) -> Result<Slot> {
        let x = std::slice::from_ref(operand);
        let reciprocal = self.formula("1.5 / (-x * sqrt(-x))", x)?;
        let weight = self.formula("1 / pi / sqrt(-x)", x)?;
        let (amplitude, lag) = self.hankel(1.0 / 3.0, reciprocal, weight);
        let depth = self.formula("-x", x)?;
        let sine = self.wave(Operation::AiryWave, wave::airy_table(), [depth, lag]);
        Ok(self.apply(Operation::Multiply, &[amplitude, sine]))
    }

    /// `periodic` at the operand, plus `smooth` at 1 minus it (DLMF 5.5.3 and 5.5.4).
    fn reflection(&mut self, periodic: &str, smooth: &str, operand: &Expr) -> Result<Slot> {
        let x = std::slice::from_ref(operand);
        let periodic = self.formula(periodic, x)?;
        let smooth = formula(smooth, &[Expr::Variable(0)])?;
        let smooth = self.curve(smooth, &formula("1 - x", x)?, Interval::parse(Format::F64, "8..inf")?)?;
        Ok(self.apply(Operation::Add, &[periodic, smooth]))
    }
}

fn outcomes(comparison: Relation) -> u32 {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let orders = [(Some(Less), LESS), (Some(Equal), EQUAL), (Some(Greater), GREATER), (None, UNORDERED)];
    orders.into_iter().filter(|(order, _)| comparison.holds(*order)).map(|(_, outcome)| outcome).sum()
}
