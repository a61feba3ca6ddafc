//! Kernels made of closures, and ways to compare sweeps.

use anyhow::{Result, ensure};
use itertools::Itertools;
use ulpscope::internals::device::{Backend, Batch, Device, RunError};
use ulpscope::internals::elementwise::generate::Generator;
use ulpscope::internals::elementwise::subject::Subject;
use ulpscope::internals::elementwise::summary::Summary;
use ulpscope::internals::elementwise::sweep::{Options, SHARE_TOLERANCE, ULP_TOLERANCE, Watch, sweep};
use ulpscope::internals::format::Format;
use ulpscope::internals::judge::Kind;
use ulpscope::internals::kernel::{Code, Kernel, Origin, Spec, bundled};
use ulpscope::internals::oracle::Reference;
use ulpscope::internals::results::Outcome;
use ulpscope::internals::store::cache::Cache;

/// Takes the arguments and the launch's length. `None` leaves the result unwritten.
pub type Body = fn(&[f64], usize) -> Option<f64>;

struct Closure {
    inputs: Vec<Format>,
    output: Format,
    body: Body,
}

impl Device for Closure {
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

    fn name(&self) -> &'static str {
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
    Ok(Subject { kernel, device: Box::new(Closure { inputs: inputs.to_vec(), output, body }) })
}

pub fn f32_closure(function: &str, contract: &str, body: Body) -> Result<Subject> {
    closure(function, &[Format::F32], Format::F32, contract, body)
}

pub fn bundled(name: &str, backend: &Backend) -> Result<Subject> {
    Subject::new(bundled::find(name)?[0].load()?, backend)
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

/// Fails unless a screened sweep says what MPFR says when it judges each input. Gives the kinds found.
pub fn assert_agrees_with_mpfr(subject: &Subject, range: &str) -> Result<Vec<Kind>> {
    let outcome = swept(subject, &options(range))?;
    let cases = Generator::new(&subject.kernel, Some(range))?.all(1 << 18).expect("few inputs");
    ensure!(cases.len() > 1 << 16, "{} inputs are too few to be screened", cases.len());
    let exact = Summary::of(subject, &cases, &subject.trials(&cases)?);

    let found = outcome.findings.iter().filter(|finding| finding.kind != Kind::StaleDeviation);
    let screened_counts = (
        [outcome.inputs, outcome.class_errors, outcome.histogram.iter().map(|bucket| bucket.count).sum()],
        found.map(|finding| (finding.kind, finding.count)).collect_vec(),
        outcome.known_deviations.iter().map(|group| group.count).collect_vec(),
    );
    let exact_counts = (
        [exact.inputs, exact.class_error_count(), exact.histogram.iter().sum()],
        exact.broken.iter().map(|(kind, tally)| (*kind, tally.count)).collect_vec(),
        exact.known.values().map(|tally| tally.count).collect_vec(),
    );
    ensure!(outcome.exhaustive, "the sweep left {} inputs unjudged", outcome.unjudged);
    ensure!(
        screened_counts == exact_counts,
        "the sweep counts {screened_counts:?}, and MPFR {exact_counts:?}"
    );

    let mut errors = vec![(outcome.mean_ulp, exact.mean_ulp()), (outcome.max_ulp, exact.max_ulp())];
    // Small integers share a cell, which has one worst input.
    if subject.kernel.inputs[0].is_float() {
        let peaks = outcome.binades.iter().zip_eq(exact.binades.values());
        errors.extend(peaks.map(|(screened, exact)| (screened.ulp, exact.measure.ulp)));
    }
    for (screened, exact) in errors {
        let tolerance = ULP_TOLERANCE.max(SHARE_TOLERANCE * exact);
        ensure!((screened - exact).abs() <= tolerance, "the sweep measures {screened} ULP, and MPFR {exact}");
    }
    Ok(exact.broken.into_keys().collect())
}
