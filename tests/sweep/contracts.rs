//! The screen's judge mirrors the real one, on the CPU and again on the GPU. Random contracts hold them together.

use anyhow::{Context, Result};
use libtest_mimic::Trial;
use ulpscope::internals::device::{Backend, Choice};
use ulpscope::internals::elementwise::subject::Subject;
use ulpscope::internals::format::Random;
use ulpscope::internals::kernel::{Kernel, Spec};

use crate::support::{assert_agrees_with_mpfr, bundled};

const CONTRACTS_EACH: usize = 6;

/// Kernels, and a little over 2^16 inputs of each at which results flush, overflow, vanish or change binade.
const SUBJECTS: [(&str, f64, f64); 13] = [
    ("exp.f32.fast", -87.6, -87.0),
    ("exp.f32.fast", 88.3, 88.9),
    ("exp.f32", -87.9, -87.3),
    ("exp.f32", -104.2, -103.6),
    ("log.f32.fast", 0.998, 1.005),
    ("sqrt.f32.fast", -5e-41, 5e-41),
    ("reciprocal.f32.fast", 8.48e37, 8.53e37),
    ("sin.f32.fast", 3.13, 3.15),
    ("sin.f32.fast", 1e10, 1.007e10),
    ("tanh.f32", 9.0, 9.08),
    ("sqrt.f32", 3.99, 4.02),
    ("div.bf16", 1.0, 1.01),
    ("elu.f16", -0.5005, -0.5),
];

fn pick<'a>(random: &mut Random, choices: &[&'a str]) -> &'a str {
    choices[random.below(choices.len())]
}

/// One or two bounds, and sometimes `or_abs`.
fn bounds(random: &mut Random) -> String {
    let terms: [(&str, &[&str]); 5] = [
        ("max_ulp", &["0.3", "0.5", "1", "2.5", "300", "'0.5 + abs(x) / 64'"]),
        ("max_steps", &["0", "1", "3", "'abs(x) / 8'"]),
        ("max_abs", &["1e-46", "1e-44", "1e-39", "1e-8", "1e-7", "1e-3", "1e31"]),
        ("max_rel", &["2e-8", "1e-7", "1e-5", "1e-3", "0.6"]),
        (
            "relatively_equal",
            &["{ epsilon = 1e-7, nonzero_floor = 1e-38 }", "{ epsilon = 1e-3, nonzero_floor = 1e-4 }"],
        ),
    ];
    let chosen = [random.below(terms.len()), random.below(2 * terms.len())];
    let mut text = String::new();
    for (_, (key, values)) in terms.iter().enumerate().filter(|(index, _)| chosen.contains(index)) {
        text += &format!("{key} = {}\n", pick(random, values));
    }
    text + pick(
        random,
        &["", "", "or_abs = 1e-44\n", "or_abs = 5e-8\n", "or_rel = 1e-6\n", "or_abs = '2^-24 * abs(x)'\n"],
    )
}

fn contract(random: &mut Random, low: f64, high: f64) -> String {
    let mut text = bounds(random);
    for policy in ["flush_inputs", "flush_outputs", "zero_sign"] {
        text += &format!("{policy} = {}\n", random.below(2) == 0);
    }
    let [domain, region, known] = [(); 3].map(|()| {
        let cut = low + (high - low) * random.below(100) as f64 / 100.0;
        let side = if random.below(2) == 0 { format!("'..{cut:e}'") } else { format!("'{cut:e}..'") };
        (random.below(3) == 0).then_some(side)
    });
    if let Some(side) = domain {
        text += &format!("domain = {side}\n");
    }
    if let Some(side) = region {
        text += &format!("[[region]]\nx = {side}\n{}", bounds(random));
    }
    if let Some(side) = known {
        let kind = pick(random, &["'ulp'", "'ulp'\nmax_ulp = 1.5", "'flush'", "'overflow'"]);
        text += &format!("[[known]]\nx = {side}\nreason = 'drawn'\nkind = {kind}\n");
    }
    text
}

fn agrees(choice: Choice, (name, low, high): (&str, f64, f64)) -> Result<()> {
    let range = format!("{low:e}..{high:e}");
    let Subject { mut kernel, mut device } = bundled(name, &Backend::open(choice)?)?;
    let mut random = Random::new(0, &format!("{name} {range}"));
    for _ in 0..CONTRACTS_EACH {
        let text = contract(&mut random, low, high);
        let contract =
            toml::from_str::<Spec>(&text)?.contract(&kernel.inputs, kernel.dtype, &kernel.contract.bounds)?;
        let subject = Subject { kernel: Kernel { contract, ..kernel }, device };
        assert_agrees_with_mpfr(&subject, &range).context(text)?;
        Subject { kernel, device } = subject;
    }
    Ok(())
}

pub fn trials(has_gpu: bool) -> impl Iterator<Item = Trial> {
    itertools::iproduct!([Choice::Cpu, Choice::Gpu], SUBJECTS).map(move |(choice, subject)| {
        let name = format!("random_contracts::{choice}::{}::from_{:e}", subject.0, subject.1);
        Trial::test(name, move || Ok(agrees(choice, subject).map_err(|error| format!("{error:#}"))?))
            .with_ignored_flag(choice == Choice::Gpu && !has_gpu)
    })
}
