//! Refits the polynomials of CUDA sources against the oracle, in place.
//!
//!     cargo run --example fit_kernels -- kernels/special/ndtri.cu
//!
//! A paragraph that starts with a `// fit_kernels NAME ...` comment is a table. The comment says
//! what to fit (see `Recipe`), and the rest of the paragraph is generated from it.

mod airy_bi;
mod minimax;
mod recipe;
mod render;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;

use recipe::Recipe;

/// Bits of all arithmetic. The normal equations of degree 40 lose about 250 of them.
const PRECISION: u32 = 512;

/// A C++ type that gets an overload of each polynomial.
#[derive(Clone, Copy)]
enum Real {
    Float,
    Double,
}

impl Real {
    fn significand_bits(self) -> u32 {
        match self {
            Real::Float => f32::MANTISSA_DIGITS,
            Real::Double => f64::MANTISSA_DIGITS,
        }
    }
}

/// Refits the polynomials under each `// fit_kernels` comment, and prints their errors in units of
/// 2^-24 and 2^-53.
#[derive(Parser)]
struct Arguments {
    #[arg(required = true)]
    sources: Vec<PathBuf>,
}

fn main() -> Result<()> {
    Arguments::parse().sources.iter().try_for_each(|path| refit_file(path))
}

fn refit_file(path: &Path) -> Result<()> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut paragraphs = Vec::new();
    let mut line = 1;
    for paragraph in text.trim_end().split("\n\n") {
        paragraphs.push(refit_paragraph(paragraph).with_context(|| format!("{}:{line}", path.display()))?);
        line += paragraph.split('\n').count() + 1;
    }
    fs::write(path, paragraphs.join("\n\n") + "\n")
        .with_context(|| format!("cannot write {}", path.display()))
}

fn refit_paragraph(paragraph: &str) -> Result<String> {
    if !paragraph.starts_with("// fit_kernels ") {
        return Ok(paragraph.to_owned());
    }
    let mut lines: Vec<_> =
        paragraph.lines().take_while(|line| line.starts_with("//")).map(String::from).collect();
    ensure!(
        paragraph.lines().skip(lines.len()).all(render::is_generated),
        "other code would be overwritten: put a blank line between it and the table"
    );
    let command: String = lines.iter().map(|line| line.trim_start_matches('/')).collect();
    let recipe = Recipe::try_parse_from(shlex::split(&command).context("a quote is not closed")?)?;

    let mut errors = Vec::new();
    for real in [Real::Float, Real::Double] {
        ensure!(recipe.split <= recipe.degree(real), "--split must not exceed a degree");
        let fit =
            minimax::fit(&recipe.samples(real)?, recipe.degree(real), recipe.split, real.significand_bits());
        errors.push(format!("{:6.2}", fit.error));
        lines.push(render::function(&recipe, real, &fit.coefficients));
    }
    println!("{:24}{}", recipe.name, errors.concat());
    Ok(lines.join("\n"))
}
