//! Reads a formula's tensors and statements.
//!
//! ```text
//! formula   = tensor ("," tensor)* "->" tensor ("," tensor)* ":" statement (";" statement)* ";"?
//! tensor    = (format ":")? name ("[" dim ("," dim)* "]")? ("in" (dim | number ".." number))?
//! statement = "size" "[" dim "]" "=" factor ("*" factor)* | (name "=")? ("code" "(" sum ")" | sum)
//! ```

use anyhow::ensure;

use super::definition::{Dimension, Formula, Product, Role, Tensor};
use super::graph::{Graph, MAX_DIMS, NodeId, Op};
use super::term::{Parser, Result, mistake};
use crate::format::Format;
use crate::oracle::Scanner;

const MAX_LENGTH: usize = 8192;
const MAX_TENSORS: usize = 16;

/// The values that scalars with these names have in practice.
const USUAL_RANGES: [(&str, Role); 2] =
    [("eps", Role::Within(1e-12, 1e-3)), ("scale", Role::Within(0.0, 1.0))];

const RESERVED: [&str; 6] = ["pi", "inf", "nan", "undefined", "index", "size"];

pub fn formula(text: &str) -> anyhow::Result<Formula> {
    ensure!(text.len() <= MAX_LENGTH, "a formula may have at most {MAX_LENGTH} characters");
    ensure!(
        text.contains("->"),
        "a formula begins with its inputs and outputs, as in `x[rows,cols] -> out[rows]: sum[cols](x)`"
    );
    let formula = Formula {
        text: text.into(),
        dims: Vec::new(),
        inputs: Vec::new(),
        outputs: Vec::new(),
        graph: Graph::default(),
        roots: Vec::new(),
    };
    let mut parser = Parser { text: Scanner::new(text), formula, names: Vec::new(), nesting: 0 };
    let mut roots = parser.whole().map_err(|mistake| mistake.within(text))?;
    let mut formula = parser.formula;
    formula.graph.prune(&mut roots);
    formula.roots = roots;
    formula.infer_roles();
    Ok(formula)
}

impl<'a> Parser<'a> {
    fn whole(&mut self) -> Result<Vec<NodeId>> {
        loop {
            let mut input = self.tensor()?;
            input.role = self.range(&input)?;
            let id = self.formula.graph.input(self.formula.inputs.len(), input.dim_set());
            self.names.push((input.name.clone(), id));
            self.formula.inputs.push(input);
            if !self.text.take(",") {
                break;
            }
        }
        self.text.expect("->")?;
        while self.formula.outputs.is_empty() || self.text.take(",") {
            let output = self.tensor()?;
            self.formula.outputs.push(output);
        }
        self.text.expect(":")?;
        let mut roots = vec![None; self.formula.outputs.len()];
        while !self.text.rest().is_empty() {
            self.statement(&mut roots)?;
            if !self.text.take(";") && !self.text.rest().is_empty() {
                return self.text.expected("an operator or `;`");
            }
        }
        let unset = |output: &Tensor| format!("the output `{}` is given no value", output.name);
        let roots =
            roots.iter().zip(&self.formula.outputs).map(|(root, output)| root.ok_or_else(|| unset(output)));
        self.text.here(roots.collect())
    }

    /// A name that is not a number, and where it starts.
    fn word(&mut self, what: &str) -> Result<(&'a str, usize)> {
        if !self.text.rest().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return self.text.expected(what);
        }
        let start = self.text.offset;
        Ok((self.text.name(), start))
    }

    fn check_is_new(&self, name: &str, start: usize) -> Result<()> {
        if RESERVED.contains(&name) {
            return mistake(start, format!("`{name}` has a meaning of its own; choose another name"));
        }
        let mut taken =
            self.names.iter().map(|(name, _)| name).chain(self.formula.outputs.iter().map(|out| &out.name));
        if taken.any(|taken| taken == name) || self.formula.dim_named(name).is_some() {
            return mistake(start, format!("the name `{name}` is already taken"));
        }
        Ok(())
    }

    fn tensor(&mut self) -> Result<Tensor> {
        let (mut name, mut start) = self.word("a tensor's name")?;
        let format = name.parse::<Format>().ok().filter(|_| self.text.take(":"));
        if format.is_some() {
            (name, start) = self.word("a tensor's name")?;
        }
        if self.formula.inputs.len() + self.formula.outputs.len() == MAX_TENSORS {
            return mistake(start, format!("a formula may have at most {MAX_TENSORS} tensors"));
        }
        let dims = self.declared_dims()?;
        self.check_is_new(name, start)?;
        Ok(Tensor { name: name.into(), dims, format, role: Role::Real })
    }

    fn declared_dims(&mut self) -> Result<Vec<usize>> {
        let mut dims = Vec::new();
        if self.text.take("[") && !self.text.take("]") {
            while dims.is_empty() || self.text.take(",") {
                let dim = self.declared_dim()?;
                if dims.contains(&dim) {
                    return self.text.here(Err("a tensor's dimensions each need a name of their own".into()));
                }
                dims.push(dim);
            }
            self.text.expect("]")?;
        }
        Ok(dims)
    }

    /// A dimension, which may be new.
    fn declared_dim(&mut self) -> Result<usize> {
        let (name, start) = self.word("a dimension's name")?;
        if let Some(dim) = self.formula.dim_named(name) {
            return Ok(dim);
        }
        self.check_is_new(name, start)?;
        if self.formula.dims.len() == MAX_DIMS {
            return mistake(start, format!("a formula may have at most {MAX_DIMS} dimensions"));
        }
        self.formula.dims.push(Dimension { name: name.into(), product: None, preset: None });
        Ok(self.formula.dims.len() - 1)
    }

    fn range(&mut self, input: &Tensor) -> Result<Role> {
        if !self.text.take("in ") {
            let usual = USUAL_RANGES.iter().find(|(name, _)| *name == input.name && input.dims.is_empty());
            return Ok(usual.map_or(Role::Real, |(_, role)| *role));
        }
        let rest = self.text.rest();
        let written = rest.split(',').next().and_then(|part| part.split("->").next()).unwrap_or(rest);
        let Some((low, high)) = written.split_once("..") else { return self.declared_dim().map(Role::Index) };
        match [low, high].map(|end| end.trim().parse::<f64>()) {
            [Ok(low), Ok(high)] if low <= high && low.is_finite() && high.is_finite() => {
                self.text.offset += written.len();
                Ok(Role::Within(low, high))
            }
            _ => self.text.here(Err("a range is two finite numbers in order, as in `-1..1`".into())),
        }
    }

    fn statement(&mut self, roots: &mut [Option<NodeId>]) -> Result<()> {
        let is_assignment = self.text.rest().split_once('=').is_some_and(|(left, right)| {
            !right.starts_with('=')
                && left.chars().all(|c| c.is_alphanumeric() || c.is_whitespace() || "_[]".contains(c))
        });
        let start = self.text.offset;
        let name = match is_assignment {
            true if self.text.take("size[") => return self.size(),
            true => {
                self.word("a name").and_then(|(name, _)| self.text.expect("=").map(|()| name.to_owned()))?
            }
            false => match roots.iter().position(Option::is_none) {
                Some(output) => self.formula.outputs[output].name.clone(),
                None => return mistake(start, "every output has its value already".into()),
            },
        };
        let output = self.formula.outputs.iter().position(|output| output.name == name);
        let Some(output) = output.filter(|&output| roots[output].is_none()) else {
            self.check_is_new(&name, start)?;
            return self.sum().map(|value| self.names.push((name, value)));
        };
        let is_code = self.text.take("code(");
        let value = self.sum()?;
        let extra = self.formula.graph.dims(value) - self.formula.outputs[output].dim_set();
        if !extra.is_empty() {
            let extra = self.formula.dim_names(extra.iter());
            return mistake(
                start,
                format!("`{name}` lacks `{extra}`, along which its value varies; reduce over it"),
            );
        }
        roots[output] = Some(value);
        if is_code {
            self.formula.outputs[output].role = Role::Code;
            return self.text.expect(")");
        }
        self.names.push((name, self.formula.graph.add(Op::Saved(output), &[value])));
        Ok(())
    }

    /// What follows `size[` in a statement.
    fn size(&mut self) -> Result<()> {
        let (start, dim) = (self.text.offset, self.declared_dim()?);
        self.text.expect("]")?;
        self.text.expect("=")?;
        let mut product = Product { factor: 1, dims: Vec::new() };
        loop {
            if self.text.take("size[") {
                product.dims.push(self.declared_dim()?);
                self.text.expect("]")?;
            } else {
                let number = self.text.number()?.filter(|number| number.is_integer() && *number > 0);
                let factor = number.and_then(|number| number.numer().to_usize()?.checked_mul(product.factor));
                let Some(factor) = factor else {
                    return mistake(start, "a size is a product of whole numbers and of other sizes".into());
                };
                product.factor = factor;
            }
            if !self.text.take("*") {
                break;
            }
        }
        let dims = &mut self.formula.dims;
        let is_factor = dims.iter().flat_map(|other| &other.product).any(|other| other.dims.contains(&dim));
        let is_chained = product.dims.iter().any(|&part| part == dim || dims[part].product.is_some());
        if dims[dim].product.is_some() || dims[dim].preset.is_some() {
            return mistake(start, "this size is given twice".into());
        } else if product.dims.is_empty() {
            dims[dim].preset = Some(product.factor);
        } else if is_factor || is_chained {
            return mistake(start, "a size that follows from others cannot be a factor of one".into());
        } else {
            dims[dim].product = Some(product);
        }
        Ok(())
    }
}
