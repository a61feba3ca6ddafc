//! `ulpscope ref`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use rayon::prelude::*;

use super::exit::Exit;
use super::values::Values;
use super::{output, tensor_file};
use crate::format::Format;
use crate::kernel::Args as Arguments;
use crate::oracle::Reference;
use crate::report::text;
use crate::results::Example;
use crate::tensor::evaluate;
use crate::tensor::formula::Formula;

#[derive(Args)]
pub struct Ref {
    /// A name from `ulpscope list`, an expression in x, y and z, or a formula over tensors
    function: String,
    #[command(flatten)]
    values: Values,
    /// The inputs' format
    #[arg(long, value_name = "T")]
    dtype: Format,
    /// The results' format [default: --dtype]
    #[arg(long, value_name = "T")]
    out_dtype: Option<Format>,
    /// Write an operator's outputs to a safetensors file
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

impl Ref {
    fn of_operator(&self) -> Result<Exit> {
        let file = self.values.inputs.as_deref();
        self.save.as_ref().map(|path| tensor_file::claim(path, file)).transpose()?;
        let reference = evaluate::Reference::new(&self.function, self.dtype, self.out_dtype)?;
        let (example, outputs) = reference.truth(&reference.reader().case(&self.values.words, file)?)?;
        self.save.as_ref().map(|path| tensor_file::save(path, &outputs)).transpose()?;
        match self.json {
            true => output::json(&[example])?,
            false => output::print(text::tensor_example(&example))?,
        }
        Ok(Exit::Well)
    }

    pub fn run(self) -> Result<Exit> {
        if Formula::is_named_by(&self.function) {
            return self.of_operator();
        }
        ensure!(self.save.is_none(), "--save is for an operator over tensors");
        let reference = Reference::parse(self.function.trim())?;
        let out = self.out_dtype.unwrap_or(self.dtype);
        let formats = vec![self.dtype; reference.arity().max(1)];
        let example = |case| {
            let truth = reference.truth(&Arguments::new(&formats, case)[..reference.arity()], out);
            let mut example =
                Example::new(&formats, out, case, None, truth.as_ref().ok().map(|truth| truth.want));
            if truth.is_ok_and(|truth| truth.any_result) {
                (example.want, example.decimal.want) = (Some("any".into()), Some("any".into()));
            }
            example
        };
        let cases = self.values.cases(&reference, &formats)?;
        let examples: Vec<Example> = cases.par_iter().map(example).collect();
        if self.json {
            output::json(&examples)?;
        } else {
            let remark = |example: &Example| if example.want.is_none() { "undecided" } else { "" }.to_owned();
            output::print(text::examples(examples.iter().map(|example| (example, remark(example)))))?;
        }
        let undecided = examples.iter().filter(|example| example.want.is_none()).count();
        ensure!(undecided == 0, "the oracle could not decide the rounding of {undecided} value(s)");
        Ok(Exit::Well)
    }
}
