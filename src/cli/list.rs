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
            output::json(&json!({"functions": functions.collect_vec(), "kernels": kernels.collect_vec()}))?;
        } else {
            let rows = functions.map(|function| {
                let endings = bundled::of_function(function.name)
                    .iter()
                    .map(|kernel| kernel.name().replacen(function.name, "", 1))
                    .join(" ");
                vec![function.name.to_owned(), endings, function.definition.to_owned()]
            });
            let heading = ["FUNCTION", "BUNDLED KERNELS", "DEFINITION"].map(String::from).to_vec();
            output::print(text::table(&[heading].into_iter().chain(rows).collect_vec()))?;
        }
        Ok(Exit::Well)
    }
}
