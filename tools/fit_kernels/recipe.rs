//! What a `// fit_kernels` comment asks for, and the oracle's values that it leads to.

use anyhow::{Context, Result, ensure};
use clap::Parser;
use rayon::prelude::*;
use rug::Float;
use rug::float::Constant;
use ulpscope::internals::oracle::Reference;

use crate::airy_bi::airy_bi;
use crate::minimax::Sample;
use crate::{PRECISION, Real};

const NODES: u32 = 128;
const MAX_DEGREE: usize = 48;
const SAMPLE_BITS: u32 = 160;

#[derive(Parser)]
#[command(name = "// fit_kernels")]
pub struct Recipe {
    /// The C++ function to generate.
    pub name: String,
    /// The function to fit: an expression in x, and in y if --y is given.
    #[arg(long, allow_hyphen_values = true, value_parser = Reference::parse)]
    of: Reference,
    /// What the error is relative to, if not the function itself.
    #[arg(long, allow_hyphen_values = true, value_parser = Reference::parse)]
    against: Option<Reference>,
    /// A change of variable: the x of --of as an expression in the polynomial's argument.
    #[arg(long, allow_hyphen_values = true, value_parser = Reference::parse, default_value = "x")]
    at: Reference,
    /// The value of y: an expression in the x of --of, or `airy_bi`.
    #[arg(long, allow_hyphen_values = true, value_parser = parse_companion)]
    y: Option<Companion>,
    /// The range of the polynomial's argument, as LO..HI.
    #[arg(long, allow_hyphen_values = true, value_parser = parse_range)]
    on: (f64, f64),
    /// The range for double, if it differs.
    #[arg(long, allow_hyphen_values = true, value_parser = parse_range)]
    f64_on: Option<(f64, f64)>,
    /// The polynomial is in powers of its argument less this.
    #[arg(long, allow_hyphen_values = true, default_value_t = 0.0)]
    pub center: f32,
    /// How many of the first coefficients are two-term numbers.
    #[arg(long, default_value_t = 0)]
    pub split: usize,
    /// The degrees for float and double, as N,M.
    #[arg(long, value_parser = parse_degrees)]
    degrees: (usize, usize),
}

#[derive(Clone)]
enum Companion {
    Expression(Reference),
    AiryBi,
}

impl Recipe {
    pub fn degree(&self, real: Real) -> usize {
        match real {
            Real::Float => self.degrees.0,
            Real::Double => self.degrees.1,
        }
    }

    /// The function at Chebyshev nodes. They leave out the ends, where it is often only a limit.
    pub fn samples(&self, real: Real) -> Result<Vec<Sample>> {
        let (lo, hi) = match real {
            Real::Float => self.on,
            Real::Double => self.f64_on.unwrap_or(self.on),
        };
        let at_node = |index: u32| {
            let angle: Float = Float::with_val(PRECISION, Constant::Pi) * (2 * index + 1) / (2 * NODES);
            let node: Float = (angle.cos() * (hi - lo) + (hi + lo)) / 2;
            self.sample(&node).with_context(|| format!("at {}", node.to_f64()))
        };
        (0..NODES).into_par_iter().map(at_node).collect()
    }

    fn sample(&self, node: &Float) -> Result<Sample> {
        let mut arguments = vec![evaluate(&self.at, std::slice::from_ref(node))?];
        match &self.y {
            Some(Companion::Expression(y)) => arguments.push(evaluate(y, &arguments)?),
            Some(Companion::AiryBi) => arguments.push(airy_bi(&arguments[0])),
            None => {}
        }
        let value = evaluate(&self.of, &arguments)?;
        let scale =
            self.against.as_ref().map_or(Ok(value.clone()), |against| evaluate(against, &arguments))?;
        ensure!(!scale.is_zero(), "no error is relative to zero: give --against");
        Ok(Sample { argument: node.clone() - self.center, value, scale })
    }
}

fn evaluate(expression: &Reference, arguments: &[Float]) -> Result<Float> {
    let arguments =
        arguments.get(..expression.arity()).with_context(|| format!("{expression} has an unset variable"))?;
    let value = expression.approximate(arguments, SAMPLE_BITS).with_context(|| expression.to_string())?;
    ensure!(value.is_finite(), "{expression} is {value}");
    Ok(Float::with_val(PRECISION, value))
}

fn parse_companion(text: &str) -> Result<Companion> {
    Ok(if text == "airy_bi" { Companion::AiryBi } else { Companion::Expression(Reference::parse(text)?) })
}

fn parse_range(text: &str) -> Result<(f64, f64)> {
    let (lo, hi) = text.split_once("..").context("expected LO..HI")?;
    let (lo, hi): (f64, f64) = (lo.parse()?, hi.parse()?);
    ensure!(lo < hi && (hi - lo).is_finite(), "the range must be finite and not empty");
    Ok((lo, hi))
}

fn parse_degrees(text: &str) -> Result<(usize, usize)> {
    let (float, double) = text.split_once(',').context("expected N,M")?;
    let (float, double): (usize, usize) = (float.parse()?, double.parse()?);
    ensure!(float.max(double) <= MAX_DEGREE, "a degree is at most {MAX_DEGREE}");
    Ok((float, double))
}
