//! `ulpscope list`.

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use serde_json::json;

use super::exit::Exit;
use super::output;
use crate::kernel::bundled;
use crate::oracle::catalog;
use crate::report::text;
use crate::tensor::catalog::{OPERATORS, Operator};
use crate::tensor::formula::Formula;

#[derive(Args)]
pub struct List {
    /// Print the lists as JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub fn run(self) -> Result<Exit> {
        let functions = catalog().iter().sorted_by_key(|function| function.name);
        if self.json {
            let functions = functions.map(|function| {
                json!({"name": function.name, "arity": function.arguments.len(), "definition": function.definition})
            });
            let kernels = bundled::all().iter().map(|kernel| {
                json!({"name": kernel.name(), "function": kernel.spec.function, "dtype": kernel.spec.dtype})
            });
            let operators = OPERATORS
                .iter()
                .map(|own| json!({"name": own.name, "definition": own.summary, "formula": own.formula}));
            let (functions, operators) = (functions.collect_vec(), operators.collect_vec());
            output::json(
                &json!({"functions": functions, "operators": operators, "kernels": kernels.collect_vec()}),
            )?;
        } else {
            output::print(table(
                "FUNCTION",
                functions.map(|function| (function.name, function.definition.to_owned())),
            ))?;
            let described = |own: &'static Operator| {
                Ok((own.name, format!("{}: {}", Formula::parse(own.name)?.signature(), own.summary)))
            };
            let operators = OPERATORS.iter().map(described).collect::<Result<Vec<_>>>()?;
            output::print(format!("\n{}", table("OPERATOR", operators.into_iter())))?;
        }
        Ok(Exit::Well)
    }
}

fn table(title: &str, defined: impl Iterator<Item = (&'static str, String)>) -> String {
    let rows = defined.map(|(name, definition)| {
        let endings =
            bundled::of_function(name).iter().map(|kernel| kernel.name().replacen(name, "", 1)).join(" ");
        vec![name.to_owned(), endings, definition]
    });
    let heading = [title, "BUNDLED KERNELS", "DEFINITION"].map(String::from).to_vec();
    text::table(&[heading].into_iter().chain(rows).collect_vec())
}
