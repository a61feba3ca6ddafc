//! Kernels made of closures, and ways to compare sweeps.

use anyhow::{Result, ensure};
use itertools::Itertools;
use ulpscope::internals::device::{Backend, Device, Launch, RunError};
use ulpscope::internals::elementwise::generate::Generator;
use ulpscope::internals::elementwise::subject::Subject;
use ulpscope::internals::elementwise::summary::Summary;
use ulpscope::internals::elementwise::sweep::{Options, SHARE_TOLERANCE, ULP_TOLERANCE, Watch, sweep};
use ulpscope::internals::format::Format;
use ulpscope::internals::judge::Kind;
use ulpscope::internals::kernel::{Declaration, Spec, bundled};
use ulpscope::internals::results::Outcome;
use ulpscope::internals::store::cache::Cache;

/// Takes the arguments and the launch's length. `None` leaves the result unwritten.
pub type Body = fn(&[f64], usize) -> Option<f64>;

struct Closure(Body);

impl Device for Closure {
    fn launch(&self, launch: &mut Launch) -> Result<(), RunError> {
        let (output, inputs) = launch.buffers.split_last_mut().unwrap();
        let (len, mut args) = (output.elements(), vec![0.0; inputs.len()]);
        for index in 0..len {
            for (arg, input) in args.iter_mut().zip(&*inputs) {
                *arg = input.format.to_f64(input.get(index));
            }
            if let Some(result) = (self.0)(&args, len) {
                output.format.store(&mut output.bytes, index, output.format.nearest(result));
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
    let spec = Spec {
        function: Some(function.into()),
        dtype: Some(inputs[0].to_string()),
        out_dtype: Some(output.to_string()),
        ..toml::from_str(contract)?
    };
    Ok(Subject {
        kernel: Declaration::from_flags(spec, Vec::new()).load_host(inputs)?,
        device: Box::new(Closure(body)),
    })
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
