//! A sweep on the GPU gives the result that it gives on the CPU. The other tests of sweeps are beside the code.

#[path = "../src/elementwise/sweep/tests/drawn.rs"]
mod drawn;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use libtest_mimic::{Arguments, Trial};
use ulpscope::internals;
use ulpscope::internals::device::{Backend, Choice};
use ulpscope::internals::elementwise::sweep::Options;
use ulpscope::internals::format::Random;

use drawn::{SUBJECTS, bundled, draw_contract, options, placeless, swept};

const CONTRACTS_EACH: usize = 6;

/// Whole binades, with each kind of program step.
const WIDE: [(&str, &str); 10] = [
    ("ndtri.f32", "0.1..1.1"),
    ("exp.f32.fast", "-200..-60"),
    ("sin.f32.fast", "2..40"),
    ("tan.f32", "1e30..2e30"),
    ("airy_ai.f32", "-1.1e30..-1e30"),
    ("lgamma.f32", "-9..-7"),
    ("bessel_y1.f32", "30..40"),
    ("sqrt.f32", "1..3.9999998"),
    ("pow.f16", "-1.1..-0.9"),
    ("atan2.bf16", "-1e-38..1e-38"),
];

/// With no contracts to draw, the kernel keeps its own.
fn agree(name: &str, range: &str, drawn_within: Option<[f64; 2]>) -> Result<()> {
    let (mut on_cpu, mut on_gpu) =
        (bundled(name, &Backend::Cpu)?, bundled(name, &Backend::open(Choice::Gpu)?)?);
    let mut random = Random::new(0, range);
    for _ in 0..drawn_within.map_or(1, |_| CONTRACTS_EACH) {
        let text =
            drawn_within.map(|ends| draw_contract(&mut on_cpu.kernel, ends, &mut random)).transpose()?;
        on_gpu.kernel.contract = on_cpu.kernel.contract.clone();
        let [cpu, gpu] =
            [&on_cpu, &on_gpu].map(|subject| swept(subject, &options(range)).map(|own| placeless(&own)));
        let (cpu, gpu) = (cpu?, gpu.context("on the GPU")?);
        ensure!(cpu == gpu, "under {text:?} the CPU gives {cpu}, and the GPU {gpu}");
    }
    Ok(())
}

fn a_search_nears_the_known_worst_case() -> Result<()> {
    let options = Options { search_time: Duration::from_secs(1), ..options("-700..700") };
    let outcome = swept(&bundled("exp.f64", &Backend::open(Choice::Gpu)?)?, &options)?;
    ensure!(outcome.passed() && outcome.max_ulp > 0.85, "it reached {} ULP", outcome.max_ulp);
    Ok(())
}

fn main() {
    let has_gpu = Backend::Auto.gpu().is_some();
    let trial = |name: String, test: Box<dyn FnOnce() -> Result<()> + Send>| {
        Trial::test(name, || Ok(test().map_err(|error| format!("{error:#}"))?)).with_ignored_flag(!has_gpu)
    };
    let wide = WIDE.map(|(name, range)| {
        trial(format!("same_result::{name}"), Box::new(move || agree(name, range, None)))
    });
    let drawn = SUBJECTS.map(|(name, [low, high])| {
        let test = move || agree(name, &format!("{low:e}..{high:e}"), Some([low, high]));
        trial(format!("random_contracts::{name}::from_{low:e}"), Box::new(test))
    });
    let search =
        trial("a_search_nears_the_known_worst_case".into(), Box::new(a_search_nears_the_known_worst_case));
    libtest_mimic::run(&Arguments::from_args(), wide.into_iter().chain(drawn).chain([search]).collect())
        .exit();
}
