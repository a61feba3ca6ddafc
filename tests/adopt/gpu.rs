//! What only a GPU can show. The cubins are for Hopper.

use libtest_mimic::Trial;
use ulpscope::internals::device::gpu::Gpu;

use crate::{Project, trials};

pub fn trials() -> Vec<Trial> {
    let gpu = Gpu::shared().ok().flatten();
    let is_hopper = gpu.is_some_and(|gpu| gpu.context.compute_capability() == Ok((9, 0)));
    trials![is_hopper; a_cubin_gives_the_bits_of_its_ptx, a_lost_gpu_stops_no_other_kernel, the_assembler_is_heard].collect()
}

fn a_cubin_gives_the_bits_of_its_ptx() {
    let files = ["ptx", "cubin", "toml"].map(|ending| format!("tests/fixtures/adopt/signatures.{ending}"));
    let project = Project::with(&files.each_ref().map(String::as_str));
    project.run("check signatures.toml --quick --device cpu --accept", 0);
    project.write("signatures.toml", &project.read("signatures.toml").replace(".ptx", ".cubin"));
    let kernels = project.run("check signatures.toml --quick --device gpu --json", 0).kernels();
    assert!(kernels.iter().all(|kernel| kernel["snapshot"]["changed"] == false));
}

fn a_lost_gpu_stops_no_other_kernel() {
    let project = Project::with(&["tests/fixtures/adopt/unruly.cubin"]);
    let functions = "{ stray = 'x', traps = 'x', slow = 'x', sound = 'x' }";
    project.write(
        "ulpscope.toml",
        &format!("source = 'unruly.cubin'\nentry = '{{op}}'\ndtype = 'f32'\nfunction = {functions}"),
    );
    let kernels = project.run("check --quick --device gpu --json", 1).kernels();
    let kinds: Vec<_> = kernels.iter().map(|kernel| kernel["findings"][0]["kind"].as_str()).collect();
    assert_eq!(kinds, [Some("out_of_bounds"), Some("fault"), Some("timeout"), None]);
    assert_eq!(kernels[3]["verdict"], "pass");
}

fn the_assembler_is_heard() {
    let project = Project::with(&["examples/rust/src/softsign.ptx"]);
    project.write("softsign.ptx", &project.read("softsign.ptx").replace("abs.f32", "absolute.f32"));
    project.run("check softsign.ptx --function softsign --dtype f32 --device gpu", 2).says("absolute");
}
