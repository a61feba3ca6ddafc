//! Reads a formula's expressions: those of the elementwise language, over named tensors, with reductions.

use super::definition::Formula;
use super::graph::{Binary, Dims, NodeId, Op, Reduction, Step, Unary};
use crate::oracle::{
    Argument, Expr, Function, MAX_DEGREE, Mistake, Relation, Scanner, callable, differentiate, nearest_name,
};

const MAX_NESTING: usize = 100;

pub type Result<T> = std::result::Result<T, Mistake>;

pub fn mistake<T>(offset: usize, cause: String) -> Result<T> {
    Err(Mistake { offset, cause })
}

/// The functions that the graph has operations for, with how many arguments each takes.
const OPERATIONS: [(&str, usize, Op); 20] = [
    ("abs", 1, Op::Unary(Unary::Abs)),
    ("sqrt", 1, Op::Unary(Unary::Sqrt)),
    ("rsqrt", 1, Op::Unary(Unary::Rsqrt)),
    ("exp", 1, Op::Unary(Unary::Exp)),
    ("log", 1, Op::Unary(Unary::Log)),
    ("sigmoid", 1, Op::Unary(Unary::Sigmoid)),
    ("tanh", 1, Op::Unary(Unary::Tanh)),
    ("div", 2, Op::Binary(Binary::Divide)),
    ("max", 2, Op::Binary(Binary::Max)),
    ("min", 2, Op::Binary(Binary::Min)),
    ("floor", 1, Op::Step(Step::Floor)),
    ("ceil", 1, Op::Step(Step::Ceil)),
    ("trunc", 1, Op::Step(Step::Trunc)),
    ("rint", 1, Op::Step(Step::Rint)),
    ("round", 1, Op::Step(Step::Rint)),
    ("round_away", 1, Op::Step(Step::RoundAway)),
    ("sign", 1, Op::Step(Step::Sign)),
    ("binade", 1, Op::Step(Step::Binade)),
    ("narrow", 1, Op::Narrow),
    ("detach", 1, Op::Detach),
];

const OVER_DIMENSIONS: [&str; 8] = ["sum", "mean", "max", "min", "cumsum", "at", "index", "size"];

pub struct Parser<'a> {
    pub text: Scanner<'a>,
    pub formula: Formula,
    /// The inputs, and the terms that have been given names.
    pub names: Vec<(String, NodeId)>,
    pub nesting: usize,
}

impl Parser<'_> {
    pub fn sum(&mut self) -> Result<NodeId> {
        self.chain([("+", Binary::Add), ("-", Binary::Subtract)], |parser| {
            parser.chain([("*", Binary::Multiply), ("/", Binary::Divide)], Parser::signed)
        })
    }

    fn chain(
        &mut self,
        operators: [(&str, Binary); 2],
        operand: fn(&mut Self) -> Result<NodeId>,
    ) -> Result<NodeId> {
        let mut left = operand(self)?;
        while let Some((_, operator)) = operators.into_iter().find(|(symbol, _)| self.text.take(symbol)) {
            let right = operand(self)?;
            left = self.formula.graph.binary(operator, left, right);
        }
        self.text.here(self.formula.graph.check_size().map(|()| left))
    }

    fn signed(&mut self) -> Result<NodeId> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return self.text.here(Err(format!("a formula may nest at most {MAX_NESTING} deep")));
        }
        let value = if self.text.take("-") {
            self.signed().map(|operand| self.formula.graph.unary(Unary::Negate, operand))
        } else if self.text.take("+") {
            self.signed()
        } else {
            let (start, base) = (self.text.offset, self.atom()?);
            match self.text.take("^") || self.text.take("**") {
                true => self.signed().and_then(|power| self.apply("pow", 0, &[base, power], start)),
                false => Ok(base),
            }
        };
        self.nesting -= 1;
        value
    }

    fn atom(&mut self) -> Result<NodeId> {
        if let Some(number) = self.text.number()? {
            return Ok(self.formula.graph.number(number));
        }
        if self.text.take("(") {
            return self.sum().and_then(|inner| self.text.expect(")").map(|()| inner));
        }
        let (start, name) = (self.text.offset, self.text.name());
        if name.is_empty() {
            return self.text.expected("a number, a name or `(`");
        }
        if self.text.take("[") {
            return self.over_dimensions(name, start);
        }
        let primes = std::iter::from_fn(|| self.text.take("'").then_some(())).count();
        if primes == 0 && !self.text.rest().starts_with('(') {
            return self.named(name, start);
        }
        self.text.expect("(")?;
        match name {
            "where" if primes == 0 => self.conditional(),
            "largest" if primes == 0 => self.largest(),
            "code" => mistake(start, "`code(...)` can only be the whole value of an output".into()),
            _ => self.arguments().and_then(|args| self.apply(name, primes, &args, start)),
        }
    }

    fn named(&mut self, name: &str, start: usize) -> Result<NodeId> {
        if let Some((_, id)) = self.names.iter().find(|(known, _)| known == name) {
            return Ok(*id);
        }
        let op = match name {
            "pi" => Op::Call(Expr::Pi),
            "inf" => Op::Infinity,
            "undefined" | "nan" => Op::Undefined,
            _ if self.formula.dim_named(name).is_some() => {
                return mistake(
                    start,
                    format!("`{name}` is a dimension; write `size[{name}]` or `index[{name}]`"),
                );
            }
            _ if self.formula.outputs.iter().any(|output| output.name == name) => {
                return mistake(start, format!("the output `{name}` is a code, or has no value yet"));
            }
            _ => {
                let nearest = nearest_name(name, self.names.iter().map(|(known, _)| known.as_str()));
                return mistake(
                    start,
                    format!("unknown name `{name}`; did you mean `{}`?", nearest.unwrap_or_default()),
                );
            }
        };
        Ok(self.formula.graph.add(op, &[]))
    }

    /// What follows the `(` of a call.
    fn arguments(&mut self) -> Result<Vec<NodeId>> {
        let mut args = vec![self.sum()?];
        while self.text.take(",") {
            args.push(self.sum()?);
        }
        self.text.expect(")").map(|()| args)
    }

    fn apply(&mut self, name: &str, primes: usize, args: &[NodeId], start: usize) -> Result<NodeId> {
        let operation = OPERATIONS.into_iter().find(|(known, ..)| *known == name && primes == 0);
        let function = Function::named(name);
        let Some(count) =
            operation.as_ref().map(|known| known.1).or(function.map(|known| known.arguments.len()))
        else {
            return mistake(start, unknown_function(name));
        };
        if args.len() != count {
            return mistake(start, wrong_count(name, count, args.len()));
        }
        let graph = &mut self.formula.graph;
        let whole_number = |id: NodeId| match &graph.nodes[id].op {
            Op::Number(number) if number.is_integer() => number.numer().to_u32(),
            _ => None,
        };
        let Some(function) = function.filter(|_| operation.is_none()) else {
            return Ok(graph.add(operation.map_or(Op::Undefined, |known| known.2), args));
        };
        let mut degrees = args.iter().zip(function.arguments).filter(|(_, role)| **role == Argument::Degree);
        if degrees.any(|(&arg, _)| whole_number(arg).is_none_or(|degree| degree > MAX_DEGREE)) {
            return mistake(
                start,
                format!("the degree of `{name}` must be an integer from 0 to {MAX_DEGREE}"),
            );
        }
        let last = whole_number(args[count - 1]).unwrap_or(0);
        Ok(match (name, primes, args) {
            ("pow", 0, &[base, _]) if (1..=4).contains(&last) => {
                (1..last).fold(base, |product, _| graph.binary(Binary::Multiply, product, base))
            }
            ("fmod" | "remainder", 0, &[x, y]) => {
                let ratio = graph.binary(Binary::Divide, x, y);
                let times =
                    graph.add(Op::Step(if name == "fmod" { Step::Trunc } else { Step::Floor }), &[ratio]);
                let whole = graph.binary(Binary::Multiply, times, y);
                graph.binary(Binary::Subtract, x, whole)
            }
            ("reciprocal", 0, &[x]) => {
                let one = graph.number(1);
                graph.binary(Binary::Divide, one, x)
            }
            ("relu", 0, &[x]) => {
                let zero = graph.number(0);
                graph.add(Op::Where(Relation::LessOrEqual), &[x, zero, zero, x])
            }
            ("clamp", 0, &[x, low, high]) => {
                let raised = graph.binary(Binary::Max, x, low);
                graph.binary(Binary::Min, raised, high)
            }
            _ => {
                let body = (0..primes).try_fold(Expr::call(function), |body, _| differentiate(&body, 0));
                graph.call(body.or_else(|cause| mistake(start, cause))?, args)
            }
        })
    }

    fn conditional(&mut self) -> Result<NodeId> {
        let left = self.sum()?;
        let (relation, right) = match self.text.rest().starts_with(',') {
            true => (Relation::NotEqual, self.formula.graph.number(0)),
            false => (self.text.relation()?, self.sum()?),
        };
        self.text.expect(",")?;
        match self.arguments()?[..] {
            [then, otherwise] => {
                Ok(self.formula.graph.add(Op::Where(relation), &[left, right, then, otherwise]))
            }
            _ => self.text.here(Err("`where` takes a comparison and two choices".into())),
        }
    }

    fn largest(&mut self) -> Result<NodeId> {
        let (start, name) = (self.text.offset, self.text.name());
        match self.formula.outputs.iter().position(|output| output.name == name) {
            Some(output) => self.text.expect(")").map(|()| self.formula.graph.add(Op::Largest(output), &[])),
            None => mistake(start, "`largest` takes the name of an output".into()),
        }
    }

    /// What follows a `[`.
    fn dimensions(&mut self) -> Result<Dims> {
        let mut dims = Dims::default();
        while dims.is_empty() || self.text.take(",") {
            let (start, name) = (self.text.offset, self.text.name());
            let Some(dim) = self.formula.dim_named(name) else {
                let known = self.formula.dim_names(0..self.formula.dims.len());
                return mistake(start, format!("unknown dimension `{name}`; the formula has [{known}]"));
            };
            dims = dims | Dims::one(dim);
        }
        self.text.expect("]").map(|()| dims)
    }

    fn over_dimensions(&mut self, name: &str, start: usize) -> Result<NodeId> {
        if !OVER_DIMENSIONS.contains(&name) {
            let cause = match self.names.iter().any(|(known, _)| known == name) {
                true => format!("write `{name}` with no brackets; `at[dim]({name}, i)` takes one position"),
                false => format!("unknown reduction `{name}`; use one of {}", OVER_DIMENSIONS.join(", ")),
            };
            return mistake(start, cause);
        }
        let over = self.dimensions()?;
        let dim = over.iter().next().unwrap_or_default();
        if over != Dims::one(dim) && !matches!(name, "sum" | "mean" | "max" | "min") {
            return mistake(start, format!("`{name}` takes one dimension"));
        }
        match name {
            "index" => return Ok(self.formula.graph.add(Op::Index(dim), &[])),
            "size" => return Ok(self.formula.graph.add(Op::Size(dim), &[])),
            _ => self.text.expect("(")?,
        }
        let (args, count) = (self.arguments()?, if name == "at" { 2 } else { 1 });
        if args.len() != count {
            return mistake(start, wrong_count(name, count, args.len()));
        }
        let missing = over - self.formula.graph.dims(args[0]);
        if !missing.is_empty() {
            let missing = self.formula.dim_names(missing.iter());
            return mistake(start, format!("what `{name}` is given does not vary along `{missing}`"));
        }
        let graph = &mut self.formula.graph;
        Ok(match name {
            "at" => graph.add(Op::At(dim), &args),
            "cumsum" => graph.add(Op::Cumsum { dim, is_reversed: false }, &args),
            "sum" => graph.add(Op::Reduce(Reduction::Sum, over), &args),
            "max" => graph.add(Op::Reduce(Reduction::Max, over), &args),
            "mean" => {
                let sum = graph.add(Op::Reduce(Reduction::Sum, over), &args);
                graph.by_sizes(sum, Binary::Divide, over)
            }
            _ => {
                let negated = graph.unary(Unary::Negate, args[0]);
                let top = graph.add(Op::Reduce(Reduction::Max, over), &[negated]);
                graph.unary(Unary::Negate, top)
            }
        })
    }
}

fn wrong_count(name: &str, due: usize, given: usize) -> String {
    let hint = if due == 2 && given == 1 && OVER_DIMENSIONS.contains(&name) && name != "at" {
        format!("; a reduction is written `{name}[dim](...)`")
    } else {
        String::new()
    };
    format!("`{name}` takes {due} argument{}, not {given}{hint}", if due == 1 { "" } else { "s" })
}

fn unknown_function(name: &str) -> String {
    if OVER_DIMENSIONS.contains(&name) {
        return format!("`{name}` needs its dimension, as in `{name}[cols]`");
    }
    let names = callable().map(|function| function.name).chain(OPERATIONS.map(|(name, ..)| name));
    let nearest = nearest_name(name, names.chain(["where", "largest"])).unwrap_or_default();
    format!("unknown function `{name}`; did you mean `{nearest}`?")
}
