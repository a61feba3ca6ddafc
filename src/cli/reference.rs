//! `ulpscope ref`.

use anyhow::{Result, ensure};
use clap::Args;
use rayon::prelude::*;

use super::exit::Exit;
use super::output;
use super::values::Values;
use crate::format::Format;
use crate::kernel::Args as Arguments;
use crate::oracle::Reference;
use crate::report::text;
use crate::results::Example;

#[derive(Args)]
pub struct Ref {
    /// A name from `ulpscope list`, or an expression in x, y and z
    function: String,
    #[command(flatten)]
    values: Values,
    /// The inputs' format
    #[arg(long, value_name = "T")]
    dtype: Format,
    /// The results' format [default: --dtype]
    #[arg(long, value_name = "T")]
    out_dtype: Option<Format>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

impl Ref {
    pub fn run(self) -> Result<Exit> {
        let reference = Reference::parse(self.function.trim())?;
        let out = self.out_dtype.unwrap_or(self.dtype);
        ensure!(out.is_float(), "results must be floats, not {out}: name their format with --out-dtype");
        let formats = vec![self.dtype; reference.arity().max(1)];
        let example = |case| {
            let truth = reference.truth(&Arguments::new(&formats, case)[..reference.arity()], out);
            Example::new(&formats, out, case, None, truth.ok().map(|truth| truth.want))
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
