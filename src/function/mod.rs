//! The truth. Only the interface so far: the evaluator follows.

mod expr;
pub use expr::{Comparison, Expr, Operator, VARIABLES};

use crate::format::{Format, Value};

pub const MAX_DEGREE: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Real,
    Degree,
    Parameter,
}

#[derive(Debug, PartialEq)]
pub struct Function {
    pub name: &'static str,
    pub arguments: &'static [Argument],
    pub definition: &'static str,
}

pub fn catalog() -> &'static [Function] {
    &[]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the oracle could not decide the rounding")]
pub struct Undecided;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Truth {
    pub want: u64,
    pub hi: f64,
    pub lo: f64,
    pub exponent: i32,
    pub any_zero_sign: bool,
}

#[derive(Clone, Debug)]
pub struct Reference(Expr);

impl Reference {
    pub fn parse(text: &str) -> anyhow::Result<Reference> {
        anyhow::bail!("the oracle has not landed yet: {text}")
    }
    pub fn from_expression(expression: Expr) -> Reference {
        Reference(expression)
    }
    pub fn arity(&self) -> usize {
        1
    }
    pub fn argument(&self, _index: usize) -> Argument {
        Argument::Real
    }
    pub fn validate(&self, _args: &[Value]) -> anyhow::Result<()> {
        Ok(())
    }
    pub fn truth(&self, _args: &[Value], _out: Format) -> Result<Truth, Undecided> {
        Err(Undecided)
    }
    pub fn approximate(&self, _args: &[rug::Float], _precision: u32) -> Result<rug::Float, Undecided> {
        Err(Undecided)
    }
    pub fn landmarks(&self, _index: usize) -> Vec<f64> {
        Vec::new()
    }
    pub fn expression(&self) -> &Expr {
        &self.0
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
