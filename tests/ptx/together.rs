//! Programs whose threads work together, on the executor and against the GPU.

use rayon::prelude::*;
use ulpscope::internals::device::gpu::Gpu;
use ulpscope::ptx::Fusing;

use crate::cooperation::{Cooperation, run_tracked};
use crate::gpu;
use crate::job::Job;
use crate::tiles::Tiling;

crate::tests!(tiles_arrive_swizzled_and_padded, gpu_agrees_on_barriers, gpu_agrees_on_tiles);

fn tiles_arrive_swizzled_and_padded() {
    for tiling in Tiling::all() {
        let job = tiling.job();
        let words = run_tracked(&job).unwrap_or_else(|trap| panic!("{tiling:?}: {trap}"));
        let tile = Vec::from_iter(words[..job.block].iter().flat_map(|&word| (word as u32).to_le_bytes()));
        assert_eq!(tile, tiling.tile(bytemuck::cast_slice(&job.input())), "{tiling:?}");
    }
}

fn assert_gpu_agrees(jobs: Vec<Job>) {
    let device = Gpu::shared().unwrap().unwrap();
    let compare = |job: &Job| {
        let wanted = gpu::run(&device.context, job).unwrap_or_else(|error| panic!("{}: {error}", job.name));
        job.mismatches(&job.run(&job.compile(Fusing::Assembler)).unwrap(), &wanted)
    };
    let mismatches: Vec<String> = jobs.par_iter().flat_map(compare).collect();
    assert!(mismatches.is_empty(), "the CPU differs from the GPU:\n{}", mismatches.join("\n"));
}

fn gpu_agrees_on_barriers() {
    assert_gpu_agrees(
        Cooperation::seeded(200)
            .zip(0..)
            .map(|(program, seed)| program.job(&format!("seed {seed}")))
            .collect(),
    );
}

fn gpu_agrees_on_tiles() {
    assert_gpu_agrees(Tiling::all().map(Tiling::job).collect());
}
