//! Host functions of a .cu file, and the flags that it is built with.

use libtest_mimic::Trial;
use ulpscope::internals::kernel::compile::{Compiler, compilers};

use crate::{Project, Ran, fixtures, run, trials};

pub fn trials() -> Vec<Trial> {
    let has_nvcc = compilers().any(|compiler| matches!(compiler, Compiler::Nvcc { .. }));
    trials![has_nvcc;
        several_launches_share_scratch_and_variables,
        the_arguments_must_fit_the_function,
        faults_of_the_host_code_are_findings,
        a_missing_runtime_call_is_named,
        a_launcher_takes_tensors,
        the_assemblers_flags_give_the_real_bits,
        flags_come_from_the_projects_database,
        lines_are_said_to_be_the_ptxs,
        presets_fit_their_libraries,
    ]
    .collect()
}

#[track_caller]
fn check(launcher: &str, more: &str, status: i32) -> Ran {
    run(&fixtures(), &format!("check launchers.cu --launcher '{launcher}' --quick {more}"), status)
}

const SQRT: &str = "--function sqrt --dtype f32";

fn several_launches_share_scratch_and_variables() {
    check("two_steps", &format!("{SQRT} --max-ulp 0.5"), 0);
}

fn the_arguments_must_fit_the_function() {
    check("templated<__half>", "--function sqrt --dtype f16", 0);
    check("templated<__half>", SQRT, 2).says("item 1 cannot be a *f16");
    check("templated<__half>", "--function sqrt --dtype f16 --args in,out", 2).says("(*f16, *f16, i32)");
}

fn faults_of_the_host_code_are_findings() {
    check("rounds_its_grid_down", SQRT, 1).says("unwritten").says("CUDA would refuse");
    check("wants_much_shared_memory", SQRT, 1).says("cudaFuncSetAttribute");
    check("skips_a_step", SQRT, 1).says("uninitialized");
    check("copies_too_much", SQRT, 1).says("out_of_bounds");
    check("reads_device_memory", SQRT, 1).says("SIGSEGV");
}

fn a_missing_runtime_call_is_named() {
    check("wants_a_graph", SQRT, 2).says("cudaGraphCreate");
}

fn a_launcher_takes_tensors() {
    let sum = "--function sum --dtype f32 --args x,out,i32:rows,i32:cols";
    check("row_sums", sum, 0);
    check("forgets_to_clear", sum, 1).says("uninitialized");
}

const ONE_LESS_SQUARE: &str = "__global__ void k(const float* x, float* out, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = 1 - x[i] * x[i];
}
void host(const float* x, float* out, int n) { k<<<(n + 255) / 256, 256>>>(x, out, n); }";

fn the_assemblers_flags_give_the_real_bits() {
    let project = Project::with(&[]);
    project.write("k.cu", ONE_LESS_SQUARE);
    for kernel in ["k.cu", "k.cu --launcher host"] {
        let line = format!("eval {kernel} --function 1-x*x --dtype f32 --max-ulp 0.5 0.9999");
        project.run(&line, 0);
        project.run(&format!("{line} --flags '-Xptxas --fmad=false'"), 1);
    }
}

fn flags_come_from_the_projects_database() {
    let project = Project::with(&[]);
    project.write("k.cu", ONE_LESS_SQUARE);
    let command =
        "nvcc --fmad=false -gencode=arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80 -c k.cu";
    let database = serde_json::json!([{ "directory": project.0.path(), "file": "k.cu", "command": command }]);
    project.write("compile_commands.json", &database.to_string());
    let line = "check k.cu --function 1-x*x --dtype f32 --range 0.5..1 --quick";
    project.run(line, 1).says("compile_commands.json");
    project.run(&format!("{line} --flags -O3"), 0);
}

fn lines_are_said_to_be_the_ptxs() {
    let project = Project::with(&[]);
    project.write("k.cu", &ONE_LESS_SQUARE.replace("if (i < n)", ""));
    project.run("check k.cu --function 1-x*x --dtype f32 --quick", 1).says("the PTX of k.cu:");
}

fn presets_fit_their_libraries() {
    let project = Project::with(&["tests/fixtures/adopt/presets.cu"]);
    let check = |entry: &str, preset: &str, function: &str, status| {
        let kernel =
            format!("presets.cu --entry {entry} --args {preset} --function '{function}' --dtype f16");
        project.run(&format!("check {kernel} --quick --zero-sign false --flush-outputs"), status)
    };
    check("rows_with_strides", "ggml", "x*y", 0);
    check("one_stride_for_both", "ggml", "x*y", 1);
    check("scaled_by_a_float", "ggml", "x*y", 0);
    check("gated_with_a_limit", "vllm", "x*y", 0);
    check("through_shared_memory", "triton", "x", 0);
}
