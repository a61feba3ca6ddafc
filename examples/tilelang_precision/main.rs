//! Measures TileLang's published precision table again, and prints both mean absolute errors as Markdown.
//!
//!     cargo run --release --example tilelang_precision [IMPLEMENTATION...]
//!
//! The CUDA rows need no GPU. An implementation that cannot be loaded, for want of a GPU or of its Python
//! package, is listed as not run.

mod table;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use ulpscope::internals::device::{Backend, Choice};
use ulpscope::internals::report::markdown;

use table::{IMPLEMENTATIONS, INPUTS, TOLERANCE};

fn main() -> Result<ExitCode> {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let names = IMPLEMENTATIONS.map(|(name, _)| name);
    ensure!(wanted.iter().all(|name| names.contains(&name.as_str())), "choose among {names:?}");
    let declarations = table::declarations()?;
    let header = ["Operation", "Implementation", "Published", "Measured", "Difference"];
    let (mut lines, mut missed) = (vec![header.map(String::from).to_vec()], 0);
    for implementation @ (name, ending) in IMPLEMENTATIONS {
        if !wanted.is_empty() && !wanted.iter().any(|wanted| wanted == name) {
            continue;
        }
        // On the CPU a Python package runs other code than the table measured.
        let opened = Backend::open(if ending.starts_with("f32") { Choice::Auto } else { Choice::Gpu });
        let measured = opened.and_then(|backend| {
            let measure = |row: table::Row| Ok((row.measure(&declarations, &backend, INPUTS)?, row));
            table::rows(implementation).into_iter().map(measure).collect::<Result<Vec<_>>>()
        });
        for (mean, row) in
            measured.inspect_err(|error| eprintln!("{name} was not run: {error:#}")).unwrap_or_default()
        {
            let difference = mean / row.published - 1.0;
            missed += usize::from(difference.abs() > TOLERANCE);
            let figures = [
                format!("{:.3e}", row.published),
                format!("{mean:.3e}"),
                format!("{:+.1}%", 100.0 * difference),
            ];
            lines.push([row.operation, name].map(String::from).into_iter().chain(figures).collect());
        }
    }
    let (run, percent) = (lines.len() - 1, 100.0 * TOLERANCE);
    println!(
        "{}\n{} of the {run} rows that ran are within {percent}%.",
        markdown::table(&lines, 2),
        run - missed
    );
    Ok(if missed == 0 && run > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
