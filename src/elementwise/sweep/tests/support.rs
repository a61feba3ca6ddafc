//! Kernels made of closures, and ways to compare sweeps.

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::super::{SHARE_TOLERANCE, ULP_TOLERANCE};
use crate::internals::device::{Device, Launch, RunError};
use crate::internals::elementwise::generate::Generator;
use crate::internals::elementwise::subject::Subject;
use crate::internals::elementwise::summary::Summary;
use crate::internals::format::Format;
use crate::internals::judge::Kind;
use crate::internals::kernel::{Declaration, Spec};
use crate::internals::results::Outcome;

/// What a kernel does for one element: it stops the launch, leaves the result unwritten, or writes it.
pub type Effect = Result<Option<f64>, Kind>;

/// It takes the arguments, the element's index and the launch's length.
struct Closure<F>(F);

impl<F: Fn(&[f64], usize, usize) -> Effect + Send + Sync + 'static> Device for Closure<F> {
    fn launch(&self, launch: &mut Launch) -> Result<(), RunError> {
        let (output, inputs) = launch.buffers.split_last_mut().unwrap();
        let (len, mut args) = (output.elements(), vec![0.0; inputs.len()]);
        for index in 0..len {
            for (arg, input) in args.iter_mut().zip(&*inputs) {
                *arg = input.format.to_f64(input.get(index));
            }
            if let Some(result) =
                (self.0)(&args, index, len).map_err(|kind| RunError::misbehaved(kind, "on purpose"))?
            {
                let place = output.place(index);
                output.format.store(&mut output.bytes, place, output.format.nearest(result));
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

    fn fingerprint(&self) -> Option<String> {
        Some(format!("{:?}", std::any::TypeId::of::<F>()))
    }
}

/// `contract` is the text of a manifest's terms.
pub fn closure(
    function: &str,
    inputs: &[Format],
    output: Format,
    contract: &str,
    body: impl Fn(&[f64], usize, usize) -> Effect + Send + Sync + 'static,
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

pub fn unruly(
    function: &str,
    contract: &str,
    body: impl Fn(f64, usize, usize) -> Effect + Send + Sync + 'static,
) -> Result<Subject> {
    closure(function, &[Format::F32], Format::F32, contract, move |x, index, len| body(x[0], index, len))
}

pub fn unary(
    function: &str,
    contract: &str,
    body: impl Fn(f64) -> f64 + Send + Sync + 'static,
) -> Result<Subject> {
    unruly(function, contract, move |x, _, _| Ok(Some(body(x))))
}

/// A number from -1 to 1 that looks random.
pub fn noise(x: f64) -> f64 {
    let mixed =
        x.to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(17).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed as i64 as f64 / i64::MAX as f64
}

pub fn kinds(outcome: &Outcome) -> Vec<Kind> {
    outcome.findings.iter().map(|finding| finding.kind).collect()
}

/// What `eval` says of each input in the range.
pub fn each_judged(subject: &Subject, range: &str) -> Result<Summary> {
    let cases = Generator::new(&subject.kernel, Some(range))?.all(1 << 20).expect("few inputs");
    ensure!(cases.len() > 1 << 16, "{} inputs are too few to be screened", cases.len());
    Ok(Summary::of(subject, &cases, &subject.trials(&cases)?))
}

/// Fails unless a screened sweep says what MPFR says when it judges each input.
pub fn assert_agrees_with_mpfr(subject: &Subject, outcome: &Outcome, exact: &Summary) -> Result<()> {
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
    Ok(())
}
