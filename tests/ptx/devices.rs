//! The executor against the GPU, against what a GPU once returned, and against itself one thread at a time.

use arbitrary::Unstructured;
use arbtest::arbtest;
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use rayon::prelude::*;
use ulpscope::internals::device::gpu::Gpu;
use ulpscope::ptx::Fusing;

use crate::job::Job;
use crate::recording::{self, Recording, digest};
use crate::{forms, gpu, matrix, programs, sequence};

crate::tests!(gpu_gives_the_same_bits, recorded_gpu_results_match, batches_agree_with_single_threads);

const RECORDING: &str = include_str!("../fixtures/ptx/gpu_digests.tsv");
const SEQUENCES: u64 = 600;

fn jobs() -> Vec<Job> {
    let seeded = |seed| {
        let mut bytes = [0; 2048];
        SplitMix64::seed_from_u64(seed).fill_bytes(&mut bytes);
        sequence::job(&format!("sequence {seed}"), 512, &mut Unstructured::new(&bytes)).unwrap()
    };
    let sequences = (0..SEQUENCES).map(seeded);
    forms::jobs().into_iter().chain(programs::jobs()).chain(sequences).chain(matrix::jobs()).collect()
}

/// The job's results, unless the executor says that it cannot be sure of them.
fn on_cpu(job: &Job) -> Option<Vec<u64>> {
    let program = job.compile(Fusing::Assembler);
    program.uncertain_fusing().is_empty().then(|| job.normalize(job.run(&program).unwrap()))
}

fn gpu_gives_the_same_bits() {
    let device = Gpu::shared().unwrap().unwrap();
    let compare = |job: Job| {
        let output = gpu::run(&device.context, &job).unwrap_or_else(|error| panic!("{}: {error}", job.name));
        let output = job.normalize(output);
        let row = recording::row(&job.ptx(), &digest(bytemuck::cast_slice(&output)));
        (row, on_cpu(&job).map(|own| job.mismatches(&own, &output)).unwrap_or_default())
    };
    let (rows, mismatches): (String, Vec<_>) = jobs().into_par_iter().map(compare).unzip();
    recording::save(&device, "of its results", &rows);
    let mismatches = mismatches.concat();
    assert!(mismatches.is_empty(), "the CPU differs from the GPU:\n{}", mismatches.join("\n"));
}

fn recorded_gpu_results_match() {
    let recording = Recording::new(RECORDING);
    let jobs = jobs();
    let compare = |job: &Job| {
        let want = recording.outcome(&job.name, &job.ptx());
        Some((job.name.clone(), digest(bytemuck::cast_slice(&on_cpu(job)?)) == want))
    };
    let outcomes: Vec<_> = jobs.par_iter().filter_map(compare).collect();
    let wrong: Vec<_> = outcomes.iter().filter(|(_, matches)| !matches).map(|(name, _)| name).collect();
    assert!(wrong.is_empty(), "these differ from the GPU's results: {wrong:#?}");
    assert!(4 * outcomes.len() > 3 * jobs.len(), "only {} of {} were certain", outcomes.len(), jobs.len());
}

fn batches_agree_with_single_threads() {
    arbtest(|random| {
        sequence::job("random", 256, random)?.assert_threads_are_independent();
        Ok(())
    })
    .size_min(1024)
    .budget_ms(500);
}
