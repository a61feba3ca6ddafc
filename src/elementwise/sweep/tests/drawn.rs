//! Bundled kernels under random contracts. The tests that need a GPU use this file too.

use anyhow::Result;

use crate::internals::device::Backend;
use crate::internals::elementwise::subject::Subject;
use crate::internals::elementwise::sweep::{Options, Watch, sweep};
use crate::internals::format::Random;
use crate::internals::judge::contract::{Bounds, Cap, Scope};
use crate::internals::kernel::{Kernel, Spec, bundled};
use crate::internals::results::Outcome;
use crate::internals::store::cache::Cache;

/// Kernels, and a little over 2^16 inputs of each at which results flush, overflow, vanish or change binade.
pub const SUBJECTS: [(&str, [f64; 2]); 13] = [
    ("exp.f32.fast", [-87.6, -87.0]),
    ("exp.f32.fast", [88.3, 88.9]),
    ("exp.f32", [-87.9, -87.3]),
    ("exp.f32", [-104.2, -103.6]),
    ("log.f32.fast", [0.998, 1.005]),
    ("sqrt.f32.fast", [-5e-41, 5e-41]),
    ("reciprocal.f32.fast", [8.48e37, 8.53e37]),
    ("sin.f32.fast", [3.13, 3.15]),
    ("sin.f32.fast", [1e10, 1.007e10]),
    ("tanh.f32", [9.0, 9.08]),
    ("sqrt.f32", [3.99, 4.02]),
    ("div.bf16", [1.0, 1.01]),
    ("elu.f16", [-0.5005, -0.5]),
];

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
    let [domain, region, known] = [3, 3, 2].map(|odds| {
        let cut = low + (high - low) * random.below(100) as f64 / 100.0;
        let side = if random.below(2) == 0 { format!("'..{cut:e}'") } else { format!("'{cut:e}..'") };
        (random.below(odds) == 0).then_some(side)
    });
    if let Some(side) = domain {
        text += &format!("domain = {side}\n");
    }
    if let Some(side) = region {
        text += &format!("[[region]]\nx = {side}\n{}", bounds(random));
    }
    if let Some(side) = known {
        let kind =
            pick(random, &["'ulp'", "'ulp'", "'nan'", "'ulp'\nmax_ulp = 1.5", "'flush'", "'overflow'"]);
        text += &format!("[[known]]\nx = {side}\nreason = 'drawn'\nkind = {kind}\n");
    }
    text
}

/// Gives the kernel a contract whose regions and caps end between `low` and `high`, and returns its text.
pub fn draw_contract(kernel: &mut Kernel, [low, high]: [f64; 2], random: &mut Random) -> Result<String> {
    let mut text = contract(random, low, high);
    kernel.contract =
        toml::from_str::<Spec>(&text)?.contract(&kernel.inputs, kernel.dtype, &Bounds::ulp(4.0))?;
    for known in &mut kernel.contract.known {
        let cap = |_| {
            let mut ends = [(); 2].map(|()| low + (high - low) * random.below(100) as f64 / 100.0);
            ends.sort_by(f64::total_cmp);
            let scope = Scope::parse(&kernel.inputs, [&[format!("{:e}..{:e}", ends[0], ends[1])], &[], &[]])?;
            let (max_ulp, max_abs) =
                ([0.45, 2.0, 1e4, f64::INFINITY][random.below(4)], [1e-7, f64::INFINITY][random.below(2)]);
            Ok(Cap { scope, max_ulp, max_abs })
        };
        known.caps = (0..text.len() % 6).map(cap).collect::<Result<Vec<_>>>()?.into();
        text += &format!("# caps: {:?}", &*known.caps);
    }
    Ok(text)
}
