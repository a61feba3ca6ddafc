//! From a file to a gate that fails only on regressions: `init`, `--accept-known` and `--accept`.

use libtest_mimic::Trial;
use ulpscope::internals::kernel::{Spec, StoredPath, manifest};

use crate::{Project, trials};

pub fn trials() -> Vec<Trial> {
    trials![true;
        init_tells_look_alike_signatures_apart,
        init_never_overwrites,
        init_goes_by_results_and_not_by_names,
        init_finds_operators,
        accepted_faults_pass_until_they_get_worse,
        an_inline_list_of_deviations_grows,
    ]
    .collect()
}

fn init_tells_look_alike_signatures_apart() {
    let project = Project::with(&["tests/fixtures/adopt/signatures.ptx"]);
    project.run("init signatures.ptx", 0);
    let text = project.read("ulpscope.toml");
    let declared = manifest::parse(&text, &StoredPath::Disk(project.0.path().join("ulpscope.toml"))).unwrap();
    let args_of = |entry: &str| {
        let found = declared.iter().find(|kernel| kernel.spec.entry.as_deref() == Some(entry));
        found.unwrap_or_else(|| panic!("no {entry} in\n{text}")).spec.args.clone().unwrap()
    };
    let entries = ["usqrt_f64", "output_first_elu", "output_first_sqrt", "rows_div", "struct_sqrt"];
    assert_eq!(entries.map(args_of), ["candle", "hpt", "hpt", "vllm", "cubecl"]);
    assert!(declared.iter().all(|kernel| kernel.load().is_ok()));
    assert!(
        text.contains("dtype = [\"f32\", \"f64\"]  # guess") && text.contains("# entry = \"padded\""),
        "{text}"
    );
}

fn drafted(project: &Project, name: &str) -> Spec {
    let text = project.read("ulpscope.toml");
    let declared = manifest::parse(&text, &StoredPath::Disk(project.0.path().join("ulpscope.toml"))).unwrap();
    declared
        .into_iter()
        .find(|kernel| kernel.name() == name)
        .unwrap_or_else(|| panic!("no {name} in\n{text}"))
        .spec
}

fn init_goes_by_results_and_not_by_names() {
    let project = Project::with(&["kernels/activation/gelu_tanh.ptx"]);
    project.write("k.ptx", &project.read("gelu_tanh.ptx").replace("gelu_tanh_", "gelu_"));
    project.run("init k.ptx", 0);
    for name in ["gelu_f32", "gelu_f16", "gelu_bf16"] {
        assert_eq!(drafted(&project, name).function.unwrap(), "gelu_tanh");
    }
    assert!(!project.read("ulpscope.toml").contains("# unsure"));
    let project = Project::with(&["kernels/fast/exp.ptx"]);
    project.write("k.ptx", &project.read("exp.ptx").replace("ex2.approx.f32", "ex2.approx.ftz.f32"));
    project.run("init k.ptx", 0);
    assert!(project.read("ulpscope.toml").contains("# profile = \"ml\""));
}

fn init_finds_operators() {
    let project = Project::with(&["tests/fixtures/operators/tensor.ptx"]);
    project.run("init tensor.ptx", 0);
    for (name, function) in [
        ("softmax_good", "softmax"),
        ("rms_norm_good", "rms_norm"),
        ("cumsum_good", "cumsum"),
        ("matmul_good", "matmul"),
    ] {
        assert_eq!(drafted(&project, name).function.unwrap(), function);
    }
}

fn init_never_overwrites() {
    let project = Project::with(&["examples/rust/src/softsign.ptx"]);
    project.write("ulpscope.toml", "mine");
    project.run("init softsign.ptx", 2).says("exists already");
    assert_eq!(project.read("ulpscope.toml"), "mine");
}

fn accepted_faults_pass_until_they_get_worse() {
    let project = Project::with(&["examples/rust/src/softsign.ptx"]);
    project.run("init softsign.ptx", 0);
    let drafted = project.read("ulpscope.toml").replace("version = 1", "version = 1\nmax_ulp = 1");
    project.write("ulpscope.toml", &drafted);
    project.run("check --quick", 1).says("ulp:").says("nan:");

    project.run("check --quick --accept-known --accept", 0).says("recorded 2 known");
    let accepted = project.read("ulpscope.toml");
    assert!(accepted.starts_with(&drafted), "{accepted}");
    project.run("check --quick --seed 99", 0);
    project.run("sweep --range 0.001..1", 0);
    project.run("check --quick --accept-known", 0);
    assert_eq!(project.read("ulpscope.toml"), accepted);

    let ptx = project.read("softsign.ptx");
    project.write("softsign.ptx", &ptx.replace("div.rn", "div.rz"));
    project.run("check --quick", 1).says("worse");
    project.write("softsign.ptx", &ptx.replace("0f3F800000", "0f3F800010"));
    project.run("check --quick --seed 99", 1).says("ulp:");
}

fn an_inline_list_of_deviations_grows() {
    let project = Project::with(&["examples/rust/src/softsign.ptx"]);
    project.write(
        "ulpscope.toml",
        "source = 'softsign.ptx'\nfunction = 'softsign'\nknown = [] # mine\ndtype = 'f32'",
    );
    project.run("check --quick --accept-known", 0);
    assert!(project.read("ulpscope.toml").contains("# mine"));
    project.run("check --quick", 0).says("known");
}
