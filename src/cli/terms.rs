//! A contract's terms as flags.

use anyhow::{Context, Result, bail};
use clap::{ArgAction, Args};
use serde::Serialize;
use toml::{Table, Value};

#[derive(Args, Clone, Default, Serialize)]
pub struct TermFlags {
    /// A set of terms: `ml` is what a network needs, and `strict` the default. Other terms override it
    #[arg(long, value_name = "NAME", value_parser = ["strict", "ml"])]
    profile: Option<String>,
    /// The bound in ULP. Every bound is a number, or an expression in x, y and z [default: 4, less for casts]
    #[arg(long, value_name = "U", value_parser = limit)]
    pub max_ulp: Option<Value>,
    /// The most floats from a result to the correctly rounded one
    #[arg(long, value_name = "N", value_parser = limit)]
    max_steps: Option<Value>,
    /// The bound on the absolute error
    #[arg(long, value_name = "E", value_parser = limit)]
    max_abs: Option<Value>,
    /// The bound on the relative error
    #[arg(long, value_name = "E", value_parser = limit)]
    max_rel: Option<Value>,
    /// An absolute error up to this passes whatever the bounds say
    #[arg(long, value_name = "E", value_parser = limit)]
    or_abs: Option<Value>,
    /// A relative error up to this passes whatever the bounds say
    #[arg(long, value_name = "E", value_parser = limit)]
    or_rel: Option<Value>,
    /// CUTLASS's comparison with the correctly rounded value
    #[arg(long, value_name = "EPSILON,FLOOR", value_parser = relatively_equal)]
    relatively_equal: Option<Table>,
    /// Nothing is promised outside these ranges of x, or of the argument named before `=`
    #[arg(long, value_name = "[y=]LO..HI")]
    domain: Vec<String>,
    /// Subnormal inputs may be read as zero
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    flush_inputs: Option<bool>,
    /// Subnormal results may be written as zero
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    flush_outputs: Option<bool>,
    /// Whether the sign of a zero counts [default: true]
    #[arg(long, value_name = "BOOL", action = ArgAction::Set)]
    zero_sign: Option<bool>,
    /// The longest array that the kernel promises to take
    #[arg(long, value_name = "N")]
    max_length: Option<u64>,
    /// The sizes that an operator takes: heads=1, depth=1..32, depth=64|128, cols=8..65536:8 (multiples of 8), keys=queries
    #[arg(long, value_name = "NAME=SIZES")]
    dim: Vec<String>,
    /// The format that an operator may compute in [default: f32, or f64 for f64]
    #[arg(long, value_name = "T")]
    compute: Option<String>,
    /// How far an operator may move its inputs [default: rounded, to the compute format]
    #[arg(long, value_name = "HOW", value_parser = ["rounded", "tf32", "exact"])]
    operands: Option<String>,
    /// Text that some instruction must contain
    #[arg(long, value_name = "TEXT")]
    require_ptx: Vec<String>,
    /// Text that no instruction may contain
    #[arg(long, value_name = "TEXT")]
    forbid_ptx: Vec<String>,
    /// Other bounds for some inputs, as in a manifest: 'x = "-inf..-2", or_abs = 1e-7'
    #[arg(long, value_name = "KEYS", value_parser = inline_table)]
    region: Vec<Table>,
    /// A known deviation, as in a manifest: 'kind = "nan", x = "-inf", reason = "0 * inf"'
    #[arg(long, value_name = "KEYS", value_parser = inline_table)]
    known: Vec<Table>,
}

impl TermFlags {
    /// The terms that were given, as a manifest's keys.
    pub fn table(&self) -> Result<Table> {
        let mut table = Table::try_from(self)?;
        table.retain(|_, value| value.as_array().is_none_or(|list| !list.is_empty()));
        Ok(table)
    }
}

fn limit(text: &str) -> Result<Value> {
    Ok(text.trim().parse::<f64>().map_or_else(|_| text.trim().into(), Value::from))
}

fn relatively_equal(text: &str) -> Result<Table> {
    let Some((epsilon, floor)) = text.split_once(',') else {
        bail!("expected two numbers, such as 1e-3,1e-4")
    };
    match (epsilon.trim().parse::<f64>(), floor.trim().parse::<f64>()) {
        (Ok(epsilon), Ok(floor)) => Ok(toml::toml! { epsilon = epsilon nonzero_floor = floor }),
        _ => inline_table(text),
    }
}

fn inline_table(text: &str) -> Result<Table> {
    let keys = text.trim().strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(text);
    format!("{{{keys}}}")
        .parse::<Value>()
        .context("expected keys as TOML writes them")?
        .try_into()
        .map_err(Into::into)
}
