//! Every bundled kernel against its contract and its snapshot, on the CPU and, where there is one, the GPU.

use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Trial};
use ulpscope::internals::device::{Backend, Choice};
use ulpscope::internals::elementwise::check::{Effort, Options, check};
use ulpscope::internals::elementwise::generate::Generator;
use ulpscope::internals::elementwise::subject::Subject;
use ulpscope::internals::format::{DEFAULT_SEED, Random};
use ulpscope::internals::kernel::{Declaration, bundled};
use ulpscope::internals::oracle::catalog;
use ulpscope::internals::report::text;
use ulpscope::internals::results::snapshot::{self, Observation};
use ulpscope::internals::tensor::conclude::conclude;
use ulpscope::internals::tensor::observe::observation;
use ulpscope::internals::tensor::search::{Tried, fixed_cases};
use ulpscope::internals::tensor::{self, is_operator};

const INPUTS_COMPARED_BETWEEN_DEVICES: usize = 1_000_000;

fn keeps_its_contract(subject: &Subject) -> Result<Observation> {
    let checked = check(subject, &Options { effort: Effort::Quick, ..Options::default() })?;
    let outcome = &checked.outcome;
    ensure!(outcome.passed() && outcome.unjudged == 0 && !outcome.inexact, "{}", text::outcome(outcome));
    let kernel = &subject.kernel;
    ensure!(
        outcome.exhaustive || kernel.inputs.len() > 1 || kernel.dtype.width() > 16,
        "not every input was checked"
    );
    Ok(checked.observation.expect("the default seed gives an observation"))
}

fn on_the_cpu(declaration: &Declaration) -> Result<()> {
    is_recorded(declaration, &keeps_its_contract(&Subject::new(declaration.load()?, &Backend::Cpu)?)?)
}

/// Only a snapshot's cases, which keeps this quick. The nightly job searches further.
fn observe_operator(declaration: &Declaration, backend: Backend) -> Result<Observation> {
    let subject = tensor::Subject::new(tensor::Kernel::load(declaration)?, &backend)?;
    let (summary, digest) = fixed_cases(&mut Tried::new(&subject), DEFAULT_SEED)?;
    let outcome = conclude(&subject, &summary, false)?.outcome;
    ensure!(outcome.passed() && !outcome.inexact, "{}", text::outcome(&outcome));
    Ok(observation(&subject, &summary, digest))
}

fn is_recorded(declaration: &Declaration, observation: &Observation) -> Result<()> {
    insta::with_settings!({snapshot_path => "../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(declaration.name(), observation.to_string());
    });
    ensure!(Observation::parse(&observation.to_string())? == *observation, "the snapshot does not read back");
    Ok(())
}

fn on_the_gpu(declaration: &Declaration) -> Result<()> {
    let gpu = Subject::new(declaration.load()?, &Backend::open(Choice::Gpu)?)?;
    let cpu = Subject::new(declaration.load()?, &Backend::Cpu)?;
    let cases = Generator::new(&gpu.kernel, None)?
        .random(&mut Random::new(1, "devices"), INPUTS_COMPARED_BETWEEN_DEVICES);
    for (case, on_gpu, on_cpu) in itertools::izip!(&cases, gpu.outputs(&cases)?, cpu.outputs(&cases)?) {
        ensure!(
            on_gpu.is_ok() && on_gpu == on_cpu,
            "at {:?}: GPU {on_gpu:x?}, CPU {on_cpu:x?}",
            gpu.kernel.words_of(case)
        );
    }
    is_as_recorded(declaration, &keeps_its_contract(&gpu)?)
}

fn is_as_recorded(declaration: &Declaration, observation: &Observation) -> Result<()> {
    let accepted = snapshot::load(declaration.origin.snapshots.as_ref().unwrap(), &declaration.name())?;
    let drift = accepted.map(|accepted| snapshot::between(&accepted, observation));
    ensure!(
        drift.as_ref().is_some_and(|drift| !drift.changed),
        "the GPU differs from the snapshot: {drift:?}"
    );
    Ok(())
}

fn every_function_has_four_kernels() -> Result<()> {
    for function in catalog() {
        ensure!(bundled::find(function.name)?.len() == 4, "{} lacks a format", function.name);
    }
    Ok(())
}

fn trial(name: String, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, move || test().map_err(|error| format!("{error:#}").into()))
}

fn main() {
    let has_gpu = Backend::open(Choice::Auto).is_ok_and(|backend| backend.gpu().is_some());
    let mut trials = vec![trial("every_function_has_four_kernels".into(), every_function_has_four_kernels)];
    let (operators, elementwise): (Vec<_>, Vec<_>) = bundled::all().iter().partition(|own| is_operator(own));
    for declaration in operators {
        let name = declaration.name();
        trials.push(trial(format!("cpu::{name}"), || {
            is_recorded(declaration, &observe_operator(declaration, Backend::Cpu)?)
        }));
        let on_the_gpu = || is_as_recorded(declaration, &observe_operator(declaration, Backend::Gpu)?);
        trials.push(trial(format!("gpu::{name}"), on_the_gpu).with_ignored_flag(!has_gpu));
    }
    for declaration in elementwise {
        trials.push(trial(format!("cpu::{}", declaration.name()), || on_the_cpu(declaration)));
        trials.push(
            trial(format!("gpu::{}", declaration.name()), || on_the_gpu(declaration))
                .with_ignored_flag(!has_gpu),
        );
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
