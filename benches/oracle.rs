//! Microseconds that the oracle takes for a value, on one core: the median, mean and worst of each function.
//!
//! `cargo bench --bench oracle` covers the catalog. References given after `--` take its place.

#[path = "../src/oracle/tests/inputs.rs"]
mod inputs;

use std::hint::black_box;
use std::time::Instant;

use itertools::Itertools;
// The shared file names these two as `crate::format` and `crate::oracle`.
use format::{Format, Value};
use oracle::{Reference, catalog};
use ulpscope::internals::{format, oracle};

const CASES: usize = 2000;

struct Times {
    median: f64,
    mean: f64,
    worst: f64,
    worst_input: String,
    undecided: usize,
}

/// The lesser of two runs, which leaves out interruptions and the filling of tables.
fn microseconds(reference: &Reference, args: &[Value], format: Format) -> (f64, bool) {
    let run = || {
        let start = Instant::now();
        let decided = black_box(reference.truth(black_box(args), format)).is_ok();
        (start.elapsed().as_secs_f64() * 1e6, decided)
    };
    let ((first, decided), (second, _)) = (run(), run());
    (first.min(second), decided)
}

fn measure(reference: &Reference, format: Format) -> Times {
    let cases = inputs::cases(reference, format, CASES);
    let mut runs: Vec<_> = cases.iter().map(|args| (microseconds(reference, args, format), args)).collect();
    runs.sort_by(|((a, _), _), ((b, _), _)| a.total_cmp(b));
    let ((worst, _), worst_args) = runs[CASES - 1];
    Times {
        median: runs[CASES / 2].0.0,
        mean: runs.iter().map(|((time, _), _)| time).sum::<f64>() / CASES as f64,
        worst,
        worst_input: worst_args.iter().map(|arg| arg.format.decimal(arg.bits)).join(" "),
        undecided: runs.iter().filter(|((_, decided), _)| !decided).count(),
    }
}

fn main() -> anyhow::Result<()> {
    let mut names: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if names.is_empty() {
        names.extend(catalog().iter().map(|function| function.name.to_owned()));
    }
    let headings = inputs::FORMATS.map(|format| format!("{format:>5} median   mean  worst"));
    println!("{:30} {}  slowest input", "microseconds", headings.join(" "));
    let mut all = Vec::new();
    for name in names {
        let reference = Reference::parse(&name)?;
        let times = inputs::FORMATS.map(|format| measure(&reference, format));
        let cells =
            times.iter().map(|t| format!("{:12.1} {:6.1} {:6.0}", t.median, t.mean, t.worst)).join(" ");
        let slowest = times.iter().max_by(|a, b| a.worst.total_cmp(&b.worst)).map_or("", |t| &t.worst_input);
        let undecided: usize = times.iter().map(|t| t.undecided).sum();
        let note = if undecided > 0 { format!("  ({undecided} undecided)") } else { String::new() };
        println!("{reference:30} {cells}  {slowest}{note}");
        all.extend(times);
    }
    all.sort_by(|a, b| a.median.total_cmp(&b.median));
    let worst = all.iter().map(|times| times.worst).fold(0.0, f64::max);
    let (typical, highest) = (all[all.len() / 2].median, all[all.len() - 1].median);
    println!("\nmedian of medians {typical:.1}, highest median {highest:.1}, worst {worst:.0}");
    Ok(())
}
