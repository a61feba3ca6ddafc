//! What the two PTX targets share: the tests' generators of programs, and seeds made from them.

use std::path::PathBuf;

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../../tests/ptx"]
pub mod generator {
    pub mod cooperation;
    pub mod forms;
    pub mod job;
    pub mod operands;
    pub mod programs;
    pub mod sequence;
    pub mod tiles;
}

const EMITTED: [&str; 3] = [
    include_str!("../../../tests/fixtures/ptx/matrix_seed.ptx"),
    include_str!("../../../tests/fixtures/triton/triton_sigmoid_f16.ptx"),
    include_str!("../../../tests/fixtures/numba/numba_softplus_precise_f32.ptx"),
];

/// Writes PTX with every kind of statement and instruction into libFuzzer's corpus.
pub fn seed() {
    let Some(corpus) = std::env::args_os().skip(1).map(PathBuf::from).find(|path| path.is_dir()) else {
        return;
    };
    let small = |(name, forms): (&str, Vec<_>)| generator::forms::job(name, &forms[forms.len() - 1..], 16);
    let jobs = generator::forms::families().into_iter().map(small).chain(generator::programs::jobs());
    let jobs = jobs.chain(generator::cooperation::Cooperation::seeded(24).map(|program| program.job("seed")));
    let jobs = jobs.chain(generator::tiles::Tiling::all().step_by(5).map(|tiling| tiling.job()));
    for (number, text) in jobs.map(|job| job.ptx()).chain(EMITTED.map(String::from)).enumerate() {
        std::fs::write(corpus.join(format!("seed-{number}")), text).expect("the corpus is writable");
    }
}
