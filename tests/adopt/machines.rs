//! Machines other than the one that is modelled, with a mock of their driver.

use std::fs;
use std::process::Command;

use libtest_mimic::Trial;
use ulpscope::internals::kernel::compile::{Compiler, compilers};

use crate::{Project, Ran, fixtures, processes, run_with, trials};

const OUT_OF_MEMORY: u32 = 2;
const STUB_LIBRARY: u32 = 34;

pub fn trials() -> Vec<Trial> {
    let has_nvcc = compilers().any(|compiler| matches!(compiler, Compiler::Nvcc { .. }));
    let has_nvrtc = compilers().any(|compiler| matches!(compiler, Compiler::Nvrtc { .. }));
    trials![true;
        an_old_gpu_leaves_the_work_to_the_cpu,
        an_old_driver_gets_ptx_that_it_knows,
        a_stub_does_not_hide_the_driver,
        only_a_modelled_gpu_is_left_unopened,
    ]
    .chain(trials![processes::has_numpy(); a_full_gpu_stops_nothing_that_can_do_without])
    .chain(trials![has_nvcc; a_source_is_built_for_the_gpu_at_hand])
    .chain(trials![has_nvrtc; nvrtc_takes_over_from_an_nvcc_that_cannot_run])
    // A toolkit in its usual place comes first.
    .chain(trials![!fs::exists("/usr/local/cuda").unwrap(); nvcc_is_found_under_the_chosen_python])
    .collect()
}

/// A folder whose `libcuda.so.1` is the mock.
struct Machine(Project);

impl Machine {
    fn new(architecture: u32, version: u32, context: u32) -> Self {
        let machine = Machine(Project::with(&["examples/rust/src/softsign.ptx"]));
        machine.build("libcuda.so.1", [architecture, version, 0, context]);
        machine
    }

    fn build(&self, file: &str, values: [u32; 4]) {
        let names = ["ARCHITECTURE", "VERSION", "INIT", "CONTEXT"];
        let mut compiler = Command::new("cc");
        compiler.args(names.iter().zip(values).map(|(name, value)| format!("-D{name}={value}")));
        compiler
            .args(["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", file])
            .arg(fixtures().join("driver.c"));
        assert!(compiler.current_dir(&self.0.0).status().unwrap().success());
    }

    #[track_caller]
    fn run(&self, line: &str, status: i32) -> Ran {
        let folder = self.0.0.path();
        let variables = [("LD_LIBRARY_PATH", folder.to_str().unwrap()), ("CUDA_VISIBLE_DEVICES", "0")];
        run_with(folder, line, status, &variables)
    }
}

fn an_old_gpu_leaves_the_work_to_the_cpu() {
    let machine = Machine::new(70, 12_020, 0);
    machine
        .run("check tanh.f32.fast --quick", 0)
        .says("on cpu")
        .says("ran on the CPU device, since Mock rejects");
    machine.run("sweep tanh.f32.fast --range 1..1.1", 0).says("on cpu");
    machine.run("check tanh.f32.fast --quick --device gpu", 2).says("Mock rejects");
}

fn an_old_driver_gets_ptx_that_it_knows() {
    let machine = Machine::new(80, 12_020, 0);
    let newest = machine
        .0
        .read("softsign.ptx")
        .lines()
        .map(|line| if line.starts_with(".version") { ".version 9.0" } else { line })
        .collect::<Vec<_>>()
        .join("\n");
    machine.0.write("softsign.ptx", &format!("\n{newest}"));
    machine.run("eval softsign.ptx --function softsign --dtype f32 1", 0).says("loaded PTX 8.2");
}

fn a_stub_does_not_hide_the_driver() {
    let machine = Machine::new(80, 13_000, 0);
    machine.build("libcuda.so", [80, 13_000, STUB_LIBRARY, 0]);
    machine.run("eval sqrt.f32 4", 0).says("loaded PTX");
}

fn only_a_modelled_gpu_is_left_unopened() {
    for (architecture, is_opened) in [(90, false), (89, true)] {
        let ran = Machine::new(architecture, 13_000, 0).run("check sqrt.f32 --quick", 0);
        assert_eq!(ran.stderr.contains("loaded PTX"), is_opened, "{}", ran.stderr);
    }
}

fn a_full_gpu_stops_nothing_that_can_do_without() {
    let machine = Machine::new(80, 13_000, OUT_OF_MEMORY);
    machine.run("check --python np.sqrt --quick", 0);
    machine.run("check sqrt.f32 --quick", 0).says("since the GPU cannot be started");
}

const COPY: &str = "extern \"C\" __global__ void k(const float* x, float* out, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = x[i];
}";
const EVAL_COPY: &str = "eval k.cu --function x --dtype f32 1";

fn a_source_is_built_for_the_gpu_at_hand() {
    let machine = Machine::new(75, 13_000, 0);
    machine.0.write("k.cu", COPY);
    machine.run(EVAL_COPY, 0).says("for sm_75");
}

fn script(project: &Project, file: &str, body: &str) -> String {
    let path = project.0.path().join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    // A file that this process has had open for writing may be busy while other tests start programs.
    let write = format!("printf '#!/bin/sh\\n%s\\n' \"$1\" > {file} && chmod +x {file}");
    assert!(
        Command::new("sh")
            .args(["-c", &write, "sh", body])
            .current_dir(&project.0)
            .status()
            .unwrap()
            .success()
    );
    path.display().to_string()
}

fn nvrtc_takes_over_from_an_nvcc_that_cannot_run() {
    let project = Project::with(&[]);
    project.write("k.cu", COPY);
    let nvcc = script(&project, "bin/nvcc", "echo 'gcc: No such file or directory'; exit 1");
    let path = format!("{}:{}", nvcc.trim_end_matches("/nvcc"), std::env::var("PATH").unwrap());
    run_with(project.0.path(), &format!("{EVAL_COPY} --device cpu"), 0, &[("PATH", &path)]);
}

fn nvcc_is_found_under_the_chosen_python() {
    let project = Project::with(&[]);
    project.write("k.cu", COPY);
    script(&project, "packages/nvidia/cu13/bin/nvcc", "echo 'the nvcc of this Python'; exit 1");
    let python = script(&project, "python", &format!("echo {}/packages", project.0.path().display()));
    let variables =
        [("ULPSCOPE_PYTHON", python.as_str()), ("PATH", ""), ("CUDA_HOME", ""), ("CUDA_PATH", "")];
    run_with(project.0.path(), &format!("{EVAL_COPY} --device cpu"), 2, &variables)
        .says("nvcc of this Python");
}
