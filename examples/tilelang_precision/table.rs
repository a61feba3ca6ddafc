//! TileLang's published precision table, and how each of its rows is measured again.

use std::path::Path;

use anyhow::{Context, Result};
use ulpscope::internals::device::Backend;
use ulpscope::internals::elementwise::compare::{Distribution, Options, compare};
use ulpscope::internals::elementwise::subject::Subject;
use ulpscope::internals::format::DEFAULT_SEED;
use ulpscope::internals::kernel::{Declaration, bundled, manifest};

const PUBLISHED: &str = include_str!("../../tests/fixtures/tilelang_precision.tsv");

/// The inputs behind each published row.
pub const INPUTS: u64 = 1_000_000;

/// How far a measured mean may lie from the published one, as a share of it.
pub const TOLERANCE: f64 = 0.05;

/// Each implementation in the table but TileLang's own, and the ending of its kernels' names.
pub const IMPLEMENTATIONS: [(&str, &str); 5] = [
    ("FP32 Precise", "f32"),
    ("CUDA Fast", "f32.fast"),
    ("PyTorch", "torch"),
    ("Triton", "triton"),
    ("Triton LibDevice", "libdevice"),
];

pub struct Row {
    pub operation: &'static str,
    pub kernel: String,
    /// The mean absolute error.
    pub published: f64,
}

/// The ten rows of one of the [`IMPLEMENTATIONS`].
pub fn rows((implementation, ending): (&str, &str)) -> Vec<Row> {
    let row = |line: &'static str| match line.split('\t').collect::<Vec<_>>()[..] {
        [operation, name, _, mean, ..] if name == implementation => {
            Some(Row { operation, kernel: format!("{operation}.{ending}"), published: mean.parse().ok()? })
        }
        _ => None,
    };
    PUBLISHED.lines().filter_map(row).collect()
}

/// The example's own kernels, then the bundled ones. Paths are relative to the repository's root.
pub fn declarations() -> Result<Vec<Declaration>> {
    let own = manifest::read(Path::new("examples/tilelang_precision/ulpscope.toml"))?;
    Ok([&own, bundled::all()].concat())
}

impl Row {
    fn ranges(&self) -> &[&str] {
        const SIGNED: &str = "-4..4";
        const POSITIVE: &str = "0.001..4";
        match self.operation {
            "div" => &[SIGNED, POSITIVE],
            "exp" | "sin" | "cos" | "tanh" => &[SIGNED],
            _ => &[POSITIVE],
        }
    }

    /// The mean absolute error on `count` inputs, spread as the table's are.
    pub fn measure(&self, declarations: &[Declaration], backend: &Backend, count: u64) -> Result<f64> {
        let declaration = declarations.iter().find(|found| found.name() == self.kernel);
        let subject = Subject::new(declaration.context("the row has no kernel")?.load()?, backend)?;
        let ranges = self.ranges().iter().map(|&range| range.to_owned()).collect();
        let options = Options { distribution: Distribution::Uniform, ranges, count, seed: DEFAULT_SEED };
        let row = compare(&[subject], &options)?.kernels.remove(0);
        row.mean_abs.filter(|_| row.unjudged + row.class_errors == 0).context("some results have no error")
    }
}
