//! Python operators, and programs that speak the protocol.

use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use libtest_mimic::Trial;
use serde_json::Value;
use ulpscope::internals::kernel::compile::python;

use crate::{Project, fixtures, run, trials};

pub fn has_numpy() -> bool {
    Command::new(python()).args(["-c", "import numpy"]).output().is_ok_and(|ran| ran.status.success())
}

pub fn trials() -> Vec<Trial> {
    let with_numpy = trials![has_numpy();
        shards_of_changed_code_are_not_merged,
        nothing_outlives_a_run_that_is_killed,
        a_name_is_enough,
        a_finding_replays,
        nothing_is_converted_or_broadcast,
        a_parameter_is_a_number,
        an_operator_that_cannot_run_is_an_error,
        noise_changes_nothing,
        a_crash_is_a_finding,
        a_hang_is_a_finding,
        an_exception_is_a_finding,
        a_short_result_is_a_finding,
        a_manifest_shares_one_process,
    ];
    with_numpy
        .chain(trials![true; the_example_program_is_checked, a_program_that_is_no_server_is_an_error])
        .collect()
}

fn only_finding(operator: &str, flags: &str) -> Value {
    let line = format!("check --python operators.py:{operator} --function sqrt --quick --json {flags}");
    let kernels = run(&fixtures(), &line, 1).kernels();
    let [finding] = kernels[0]["findings"].as_array().unwrap().as_slice() else { panic!("{kernels:?}") };
    finding.clone()
}

fn a_name_is_enough() {
    let ran = run(&fixtures(), "check --python np.sqrt --dtype f16 --max-ulp 0.5 --json", 0);
    let kernel = &ran.says("taken for sqrt").kernels()[0];
    assert_eq!((&kernel["inputs"], &kernel["device"]), (&65536.into(), &"cpu".into()));
}

fn a_finding_replays() {
    let line = "check --python 'lambda x: np.exp(x) - 1' --function expm1 --range 1e-9..1 --quick --json";
    let finding = &run(&fixtures(), line, 1).kernels()[0]["findings"][0];
    assert_eq!(finding["kind"], "ulp");
    run(&fixtures(), finding["replay"].as_str().unwrap(), 1).says("FAIL ulp");
}

fn nothing_is_converted_or_broadcast() {
    let promoting = "eval --python 'lambda x: x.astype(float)' --function x 1";
    run(&fixtures(), promoting, 2).says("returned float64, not float32");
    run(&fixtures(), &format!("{promoting} --out-dtype f64"), 0);
    run(&fixtures(), "eval --python 'lambda x: x[:1]' --function x 1", 2).says("shape (1,)");
    run(&fixtures(), "eval --python 'lambda x: list(x)' --function x 1", 2).says("not an array");
}

fn a_parameter_is_a_number() {
    let elu = "lambda x, alpha: np.where(x > 0, x, float(alpha) * np.expm1(x))";
    run(&fixtures(), &format!("eval 'python:{elu}' --function elu --dtype f64 -inf 3 -inf 5"), 0)
        .says("got -5 ");
}

fn an_operator_that_cannot_run_is_an_error() {
    run(&fixtures(), "check --python operators.py:broken --function x", 2).says("x.no_such_method()");
    run(&fixtures(), "check --python operators.py:absent --function x", 2).says("`absent` is not defined");
    run(&fixtures(), "check --python 'lambda x:' --function x", 2).says("SyntaxError");
}

fn noise_changes_nothing() {
    let ran = run(&fixtures(), "check --python operators.py:noisy --function sqrt --quick --json", 0);
    assert_eq!((ran.kernels().len(), ran.stderr.as_str()), (1, ""));
}

fn a_crash_is_a_finding() {
    let finding = only_finding("crashes", "--dtype f16 --range 3.99..4.01");
    assert_eq!((&finding["kind"], &finding["input"][0]), (&"fault".into(), &"0x1p+2".into()));
    assert!(finding["message"].as_str().unwrap().contains("exit status: 7"), "{finding}");
}

fn a_hang_is_a_finding() {
    let line = "eval --python operators.py:hangs --function sqrt --timeout 3 4 9";
    run(&fixtures(), line, 1).says("FAIL timeout").says("got 3 ");
}

fn an_exception_is_a_finding() {
    let finding = only_finding("raises", "");
    assert_eq!(finding["message"], "ValueError: a negative number");
    assert_eq!(finding["decimal"]["input"][0], "-1");
}

fn a_short_result_is_a_finding() {
    let finding = only_finding("drops_a_tail", "");
    assert_eq!((&finding["kind"], &finding["length"]), (&"fault".into(), &1.into()));
}

fn a_manifest_shares_one_process() {
    let project = Project::with(&[]);
    project.write("ops.py", "from numpy import sqrt, reciprocal\nopen('starts', 'a').write('.')");
    project.write(
        "ulpscope.toml",
        "python = 'ops.py:{op}'\nfunction = ['sqrt', 'reciprocal']\ndtype = ['f32', 'f64']",
    );
    project.run("eval ulpscope.toml 4", 0).says("ops.py:reciprocal.f64");
    assert_eq!(project.read("starts"), ".");
}

fn shards_of_changed_code_are_not_merged() {
    let project = Project::with(&[]);
    project.write("ops.py", "import numpy\nfrom helper import root\ndef sqrt(x): return root(x)");
    let shard = |number: usize, helper: &str| {
        project.write("helper.py", helper);
        let line = format!("sweep --python ops.py:sqrt --range 1..1.1 --shard {number}/2 --json");
        project.write(&format!("{number}.json"), &project.run(&line, 0).stdout);
    };
    shard(1, "from numpy import sqrt as root");
    shard(2, "from numpy import sqrt as root");
    project.run("merge 1.json 2.json", 0);
    shard(2, "import numpy\ndef root(x): return numpy.sqrt(x.astype(float)).astype(x.dtype)");
    project.run("merge 1.json 2.json", 2).says("differ in the code");
}

const SLEEPER: &str = "import os, subprocess
def sqrt(x):
    sleeper = subprocess.Popen(['sleep', '60'])
    print(os.getpid(), sleeper.pid, file=open('draft', 'w'), flush=True)
    os.rename('draft', 'pids')
    sleeper.wait()";

fn soon(holds: impl Fn() -> bool) -> bool {
    (0..600).inspect(|_| sleep(Duration::from_millis(50))).any(|_| holds())
}

fn nothing_outlives_a_run_that_is_killed() {
    let project = Project::with(&[]);
    project.write("ops.py", SLEEPER);
    let mut command = Command::new(env!("CARGO_BIN_EXE_ulpscope"));
    let mut check =
        command.args(["check", "--python", "ops.py:sqrt"]).current_dir(&project.0).spawn().unwrap();
    let has_started = soon(|| project.0.path().join("pids").exists());
    check.kill().unwrap();
    check.wait().unwrap();
    assert!(has_started);
    let is_gone = |pid: &str| {
        fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |state| state.contains(" Z "))
    };
    assert!(soon(|| project.read("pids").split_whitespace().all(is_gone)));
}

fn the_example_program_is_checked() {
    let project = Project::with(&["examples/command/libm.c"]);
    let mut compiler = Command::new("cc");
    assert!(
        compiler.args(["libm.c", "-o", "libm", "-lm"]).current_dir(&project.0).status().unwrap().success()
    );
    project.run("check --command ./libm --function erf --dtype f32 --quick", 0).says("on host");
    project.run("check --command ./libm --function expm1 --entry erf --dtype f32 --quick", 1);
    project.run("check --command ./libm --function erf --dtype f64", 2).says("only f32");
}

fn a_program_that_is_no_server_is_an_error() {
    let check = |command: &str| {
        run(&fixtures(), &format!("check --command '{command}' --function x --dtype f32 --timeout 1"), 2)
    };
    check("no-such-program").says("cannot find");
    check("echo hello").says("ended").says("hello");
    check("cat").says("no answer");
    check("yes @ulpscope done 1").says("answered request 2");
}
