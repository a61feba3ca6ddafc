//! Arithmetic on sizes, as `--grid`, `--dim` and `--args` write it.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use crate::tensor::formula::Formula;

/// Short enough that parsing and evaluating cannot exhaust the stack.
const MAX_BYTES: usize = 400;

type Apply = fn(f64, f64) -> f64;

/// Each function of one or two arguments: its name, their number, and its value.
const FUNCTIONS: [(&str, usize, Apply); 9] = [
    ("ceil", 1, |x, _| x.ceil()),
    ("floor", 1, |x, _| x.floor()),
    ("min", 2, f64::min),
    ("max", 2, f64::max),
    ("cdiv", 2, |x, y| (x / y).ceil()),
    ("next_power_of_2", 1, |x, _| (x.ceil() as u64).checked_next_power_of_two().map_or(x, |up| up as f64)),
    ("log2", 1, |x, _| libm::log2(x)),
    ("sqrt", 1, |x, _| x.sqrt()),
    ("rsqrt", 1, |x, _| 1.0 / x.sqrt()),
];

/// Each operator between two operands, with how tightly it binds. Longer spellings come first.
const OPERATORS: [(&str, u8, Apply); 12] = [
    ("<=", 1, |x, y| f64::from(x <= y)),
    (">=", 1, |x, y| f64::from(x >= y)),
    ("==", 1, |x, y| f64::from(x == y)),
    ("<", 1, |x, y| f64::from(x < y)),
    (">", 1, |x, y| f64::from(x > y)),
    ("+", 2, |x, y| x + y),
    ("-", 2, |x, y| x - y),
    ("*", 3, |x, y| x * y),
    ("//", 3, WHOLE_QUOTIENT),
    ("/", 3, |x, y| x / y),
    ("%", 3, |x, y| x % y),
    ("^", 4, libm::pow),
];

const WHOLE_QUOTIENT: Apply = |x, y| (x / y).floor();

/// What `/` means. Inside `ceil` it is always exact.
#[derive(Clone, Copy, PartialEq)]
pub enum Division {
    /// As between integers in C.
    Whole,
    Exact,
}

#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    root: Node,
}

#[derive(Clone, Debug)]
enum Node {
    Number(f64),
    /// A place in the list of names.
    Name(usize),
    Apply(Apply, Vec<Node>),
    /// A condition, the value where it holds, and the value elsewhere.
    Where(Vec<Node>),
}

impl Expression {
    /// Reads an expression in `names`. A name such as `stride(x)` is matched whole.
    pub fn parse(text: &str, names: &[String], division: Division) -> Result<Self> {
        ensure!(text.len() <= MAX_BYTES, "an expression may have at most {MAX_BYTES} characters");
        let mut parser = Parser { rest: text, names };
        let root = parser.binary(0, division).and_then(|root| match parser.rest.trim() {
            "" => Ok(root),
            rest => bail!("expected an operator before `{rest}`"),
        });
        Ok(Expression {
            text: text.trim().to_owned(),
            root: root.with_context(|| format!("in `{}`", text.trim()))?,
        })
    }

    pub fn constant(number: usize) -> Self {
        Expression { text: number.to_string(), root: Node::Number(number as f64) }
    }

    /// The value, given that of each name.
    pub fn at(&self, values: &[f64]) -> f64 {
        self.root.at(values)
    }

    /// The value, if it is a whole number from zero up.
    pub fn count_at(&self, values: &[f64]) -> Option<usize> {
        let value = self.at(values);
        (value >= 0.0 && value.fract() == 0.0).then_some(value as usize)
    }

    /// The places of the names that it uses.
    pub fn names(&self) -> Vec<usize> {
        self.root
            .leaves()
            .filter_map(|leaf| if let Node::Name(name) = leaf { Some(*name) } else { None })
            .collect()
    }

    /// The numbers that it spells out.
    pub fn numbers(&self) -> Vec<f64> {
        self.root
            .leaves()
            .filter_map(|leaf| if let Node::Number(x) = leaf { Some(*x) } else { None })
            .collect()
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Node {
    fn at(&self, values: &[f64]) -> f64 {
        match self {
            Node::Number(number) => *number,
            Node::Name(name) => values[*name],
            Node::Apply(apply, operands) => {
                apply(operands[0].at(values), operands.get(1).map_or(0.0, |second| second.at(values)))
            }
            Node::Where(operands) => operands[if operands[0].at(values) != 0.0 { 1 } else { 2 }].at(values),
        }
    }

    fn leaves(&self) -> Box<dyn Iterator<Item = &Node> + '_> {
        match self {
            Node::Apply(_, operands) | Node::Where(operands) => {
                Box::new(operands.iter().flat_map(Node::leaves))
            }
            leaf => Box::new([leaf].into_iter()),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    names: &'a [String],
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }

    fn close(&mut self) -> Result<()> {
        ensure!(self.eat(")"), "a bracket is not closed");
        Ok(())
    }

    /// An operand, and the operators after it that bind more tightly than `outer`.
    fn binary(&mut self, outer: u8, division: Division) -> Result<Node> {
        let mut left = self.operand(division)?;
        loop {
            let next = OPERATORS.iter().find(|(symbol, ..)| self.rest.trim_start().starts_with(symbol));
            let Some(&(symbol, binding, apply)) = next.filter(|(_, binding, _)| *binding > outer) else {
                return Ok(left);
            };
            self.eat(symbol);
            let apply = if symbol == "/" && division == Division::Whole { WHOLE_QUOTIENT } else { apply };
            left = Node::Apply(apply, vec![left, self.binary(binding, division)?]);
        }
    }

    fn operand(&mut self, division: Division) -> Result<Node> {
        const PRODUCT: u8 = 3;
        if self.eat("-") {
            return Ok(Node::Apply(|x, _| -x, vec![self.binary(PRODUCT, division)?]));
        }
        if self.eat("(") {
            let inner = self.binary(0, division)?;
            return self.close().map(|()| inner);
        }
        if let Some(name) = self.names.iter().position(|name| name.ends_with(')') && self.eat(name)) {
            return Ok(Node::Name(name));
        }
        let word = self.word();
        ensure!(!word.is_empty(), "a number or a name is missing");
        if self.eat("(") {
            return self.call(word, division);
        }
        match (self.names.iter().position(|name| name == word), word.parse()) {
            (Some(name), _) => Ok(Node::Name(name)),
            (None, Ok(number)) => Ok(Node::Number(number)),
            (None, Err(_)) => {
                bail!("`{word}` is neither a number nor one of {}", self.names.iter().join(", "))
            }
        }
    }

    /// A name, or a number with its exponent.
    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let is_number = text.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        let ends = |&(at, c): &(usize, char)| {
            let signs_an_exponent = is_number && "+-".contains(c) && text[..at].ends_with(['e', 'E']);
            !(c.is_alphanumeric() || "_.".contains(c) || signs_an_exponent)
        };
        let word;
        (word, self.rest) = text.split_at(text.char_indices().find(ends).map_or(text.len(), |(at, _)| at));
        word
    }

    fn call(&mut self, name: &str, division: Division) -> Result<Node> {
        let division = if name == "ceil" { Division::Exact } else { division };
        let mut operands = vec![self.binary(0, division)?];
        while self.eat(",") {
            operands.push(self.binary(0, division)?);
        }
        self.close()?;
        let function = FUNCTIONS.iter().find(|(known, ..)| *known == name);
        let known = || FUNCTIONS.iter().map(|(known, ..)| known).join(", ");
        ensure!(function.is_some() || name == "where", "`{name}` is none of {}, where", known());
        let arity = function.map_or(3, |(_, arity, _)| *arity);
        ensure!(operands.len() == arity, "`{name}` takes {arity} argument(s), not {}", operands.len());
        Ok(match function {
            Some(&(.., apply)) => Node::Apply(apply, operands),
            None => Node::Where(operands),
        })
    }
}

/// The parts of `text` between those of its `separator`s that no bracket encloses.
pub fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0i32;
    let separates = move |c: char| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        c == separator && depth == 0
    };
    text.split(separates).map(str::trim).collect()
}

pub fn dim_names(formula: &Formula) -> Vec<String> {
    formula.dims.iter().map(|dim| dim.name.clone()).collect()
}

pub fn values_of(sizes: &[usize]) -> Vec<f64> {
    sizes.iter().map(|&size| size as f64).collect()
}

/// A real number that follows from the sizes, as attention's scale does from the depth.
#[derive(Clone, Debug)]
pub struct SizeFormula(Expression);

impl SizeFormula {
    /// Nothing unless `text` is an expression that names some dimension.
    pub fn parse(text: &str, formula: &Formula) -> Option<Self> {
        let expression = Expression::parse(text, &dim_names(formula), Division::Exact).ok()?;
        (!expression.names().is_empty()).then_some(SizeFormula(expression))
    }

    pub fn at(&self, sizes: &[usize]) -> f64 {
        self.0.at(&values_of(sizes))
    }
}
