//! Kernels made of closures, and ways to compare sweeps.

use anyhow::Result;
use ulpscope::cache::Cache;
use ulpscope::device::{Batch, Device, RunError, Runner};
use ulpscope::format::Format;
use ulpscope::function::Reference;
use ulpscope::kernel::{Code, Kernel, Origin, Spec, bundled};
use ulpscope::outcome::Outcome;
use ulpscope::subject::Subject;
use ulpscope::sweep::{Options, Watch, sweep};

/// Takes the arguments and the launch's length. `None` leaves the result unwritten.
pub type Body = fn(&[f64], usize) -> Option<f64>;

struct Closure {
    inputs: Vec<Format>,
    output: Format,
    body: Body,
}

impl Runner for Closure {
    fn run(&self, batch: &Batch, output: &mut [u8]) -> Result<(), RunError> {
        let mut args = vec![0.0; self.inputs.len()];
        for index in 0..batch.len {
            for ((arg, format), column) in args.iter_mut().zip(&self.inputs).zip(batch.columns) {
                *arg = format.to_f64(format.load(column, index));
            }
            if let Some(result) = (self.body)(&args, batch.len) {
                self.output.store(output, index, self.output.nearest(result));
            }
        }
        Ok(())
    }

    fn device(&self) -> &'static str {
        "host"
    }

    fn hardware(&self) -> String {
        "a closure".into()
    }
}

/// `contract` is the text of a manifest's terms.
pub fn closure(
    function: &str,
    inputs: &[Format],
    output: Format,
    contract: &str,
    body: Body,
) -> Result<Subject> {
    let kernel = Kernel {
        name: function.into(),
        reference: Reference::parse(function)?,
        inputs: inputs.to_vec(),
        dtype: inputs[0],
        output,
        contract: toml::from_str::<Spec>(contract)?.contract(inputs, inputs[0])?,
        code: Code::Host,
        origin: Origin::default(),
    };
    Ok(Subject { kernel, runner: Box::new(Closure { inputs: inputs.to_vec(), output, body }) })
}

pub fn f32_closure(function: &str, contract: &str, body: Body) -> Result<Subject> {
    closure(function, &[Format::F32], Format::F32, contract, body)
}

pub fn bundled(name: &str, device: &Device) -> Result<Subject> {
    Subject::new(bundled::find(name)?[0].load()?, device)
}

pub fn options(range: &str) -> Options {
    Options { range: Some(range.into()), cache: Cache::none(), checks_first: false, ..Options::default() }
}

pub fn swept(subject: &Subject, options: &Options) -> Result<Outcome> {
    sweep(subject, options, &Watch::default())
}

/// The outcome as JSON, but for where it ran.
pub fn placeless(outcome: &Outcome) -> serde_json::Value {
    let outcome = Outcome { device: String::new(), hardware: String::new(), ..outcome.clone() };
    serde_json::to_value(outcome).expect("outcomes serialize")
}
