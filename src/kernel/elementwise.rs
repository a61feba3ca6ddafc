//! An elementwise kernel, loaded: its function, formats, contract, code and signature.

use std::ops::Deref;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::geometry::signature_of;
use super::{Code, Cuda, Declaration, External, Origin, Signature, external};
use crate::format::{Case, Format, MAX_ARITY, Value};
use crate::judge::contract::Contract;
use crate::judge::contract::default_bounds;
use crate::judge::contract::terms::Key;
use crate::oracle::{Argument, Reference};

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub reference: Reference,
    /// The format of each of the function's arguments.
    pub inputs: Vec<Format>,
    /// The format that `--dtype` names.
    pub dtype: Format,
    pub output: Format,
    pub contract: Contract,
    pub code: Code,
    pub signature: Signature,
    pub origin: Origin,
}

/// A case's arguments, each with its format.
pub struct Args {
    values: [Value; MAX_ARITY],
    arity: usize,
}

impl Args {
    pub fn new(formats: &[Format], case: &Case) -> Self {
        let value =
            |index: usize| Value { format: *formats.get(index).unwrap_or(&Format::F64), bits: case[index] };
        Args { values: std::array::from_fn(value), arity: formats.len() }
    }
}

impl Deref for Args {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.values[..self.arity]
    }
}

impl Kernel {
    pub fn args(&self, case: &Case) -> Args {
        Args::new(&self.inputs, case)
    }

    /// A case as a command line or a corpus writes it.
    pub fn words_of(&self, case: &Case) -> Vec<String> {
        self.args(case).iter().map(|arg| arg.format.replay(arg.bits)).collect()
    }

    /// Whether argument `index` has one value for a whole launch.
    pub fn is_by_value(&self, index: usize) -> bool {
        self.signature.by_value.get(index) == Some(&true)
    }

    /// The highest degree among a case's arguments, or zero. It is what a recurrence's cost grows with.
    pub fn degree(&self, case: &Case) -> u32 {
        let degrees =
            (0..self.reference.arity()).filter(|&index| self.reference.argument(index) == Argument::Degree);
        degrees.map(|index| self.inputs[index].to_f64(case[index]) as u32).max().unwrap_or(0)
    }

    /// The part of `case` that a whole launch shares.
    pub fn launch_key(&self, case: &Case) -> Case {
        std::array::from_fn(|index| if self.is_by_value(index) { case[index] } else { 0 })
    }

    /// The kernel accepts only lengths that are a multiple of this.
    pub fn multiple_of(&self) -> usize {
        self.signature.multiple_of
    }

    /// Lengths that are a multiple of this leave no block partly filled, which any kernel should handle.
    pub fn whole_blocks(&self) -> usize {
        let per_block = self.signature.per_block;
        (1..).map(|blocks| blocks * per_block).find(|len| len % self.multiple_of() == 0).unwrap_or(per_block)
    }
}

impl Declaration {
    pub fn load(&self) -> Result<Kernel> {
        self.load_with(|reference, dtype, output| {
            if self.is_external()? {
                let signature = external::signature(&self.spec, dtype, reference)?;
                let external = External { is_elementwise: true, ..External::load(&self.spec, &self.folder)? };
                return Ok((Code::External(Arc::new(external)), signature));
            }
            let cuda = Cuda::load(self)?;
            let signature = signature_of(&cuda, &self.spec, reference.arity().max(1), dtype, output)?;
            Ok((Code::Cuda(Arc::new(cuda)), signature))
        })
    }

    /// Loads a kernel whose device the caller brings, and whose arguments have these formats.
    pub fn load_host(&self, inputs: &[Format]) -> Result<Kernel> {
        self.load_with(|reference, dtype, _| {
            let arity = reference.arity().max(1);
            ensure!(arity == inputs.len(), "{reference} takes {arity} argument(s), not {}", inputs.len());
            let list = inputs.iter().map(|format| format!("{format}:in,")).join("") + "out";
            Ok((Code::Host, Signature::parse(&list, dtype)?))
        })
    }

    /// `code` is given the function, the dtype and the results' format.
    fn load_with(
        &self,
        code: impl FnOnce(&Reference, Format, Format) -> Result<(Code, Signature)>,
    ) -> Result<Kernel> {
        let load = || {
            let reference = Reference::parse(self.function()?).context(Key::named("function"))?;
            let (dtype, output) = self.formats()?;
            let (code, signature) = code(&reference, dtype, output)?;
            Ok(Kernel {
                name: self.name(),
                contract: self.spec.contract(
                    &signature.inputs,
                    dtype,
                    &default_bounds(&reference, output),
                )?,
                reference,
                inputs: signature.inputs.clone(),
                dtype,
                output,
                code,
                signature,
                origin: self.origin.clone(),
            })
        };
        load().map_err(|error| self.locate(error))
    }
}
