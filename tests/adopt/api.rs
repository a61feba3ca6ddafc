//! `Check`, as a crate's own tests use it.

use libtest_mimic::Trial;
use ulpscope::half::bf16;
use ulpscope::{Check, Format, Kind};

use crate::{Project, trials};

const PTX: &str = include_str!("../../examples/rust/src/softsign.ptx");

pub fn trials() -> Vec<Trial> {
    trials![true;
        a_closure_and_its_ptx_have_one_snapshot,
        formats_come_from_the_types,
        a_closure_that_skips_its_tail_fails,
        a_manifest_is_held_to_its_snapshot,
        mistakes_are_errors,
        the_fuzzer_finds_a_fault,
    ]
    .collect()
}

fn map<In: Copy, Out>(function: fn(In) -> Out) -> impl Fn(&[In], &mut [Out]) {
    move |x, out| out.iter_mut().zip(x).for_each(|(out, &x)| *out = function(x))
}

fn a_closure_and_its_ptx_have_one_snapshot() {
    let snapshot = |check: Check| check.domain("-1e38..1e38").max_ulp(2.0).quick().assert().to_string();
    let of_closure = snapshot(Check::unary("softsign", map(|x: f32| x / (1.0 + x.abs()))));
    assert_eq!(snapshot(Check::ptx("softsign", Format::F32, PTX)), of_closure);
    assert_ne!(
        snapshot(Check::unary("softsign", map(|x: f32| (x as f64 / (1.0 + x.abs() as f64)) as f32))),
        of_closure
    );
}

fn formats_come_from_the_types() {
    let report = Check::unary("x", map(|x: i16| bf16::from_f32(x.into()))).max_ulp(0.5).assert();
    assert!(report.outcomes[0].exhaustive && report.to_string().contains("i16 -> bf16"));
    let divide = |x: &[f64], y: &[f64], out: &mut [f64]| (0..x.len()).for_each(|i| out[i] = x[i] / y[i]);
    Check::binary("div", divide).max_ulp(0.5).quick().assert();
}

fn a_closure_that_skips_its_tail_fails() {
    let in_fours = |x: &[f32], out: &mut [f32]| {
        out.chunks_exact_mut(4).zip(x.chunks_exact(4)).for_each(|(out, x)| out.copy_from_slice(x))
    };
    let report = Check::unary("x", in_fours).quick().run().unwrap();
    assert!(!report.passed());
    assert_eq!(report.outcomes[0].findings[0].kind, Kind::Unwritten);
}

fn a_manifest_is_held_to_its_snapshot() {
    let project = Project::with(&["examples/rust/src/softsign.ptx"]);
    project.write(
        "ulpscope.toml",
        "source = 'softsign.ptx'\nfunction = 'softsign'\ndtype = 'f32'\ndomain = '0..1'",
    );
    project.run("check --quick --accept", 0);
    let check = || Check::manifest(project.0.path().join("ulpscope.toml")).quick();
    check().assert();
    project.write("softsign.ptx", &PTX.replace("div.rn", "div.rz"));
    let report = check().run().unwrap();
    assert!(report.outcomes[0].findings.is_empty() && !report.passed());
}

fn mistakes_are_errors() {
    let error = |check: Check| format!("{:#}", check.run().err().unwrap());
    assert!(error(Check::ptx("softsign", Format::F32, PTX).with("max_ulps = 1")).contains("max_ulps"));
    assert!(error(Check::unary("pow", map(|x: f32| x))).contains("takes 2 argument(s), not 1"));
    assert!(error(Check::manifest("ulpscope.toml").max_ulp(1.0)).contains("belong in that file"));
}

fn the_fuzzer_finds_a_fault() {
    let bytes: Vec<u8> = (0..4096u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    let fuzz = |function| Check::unary("-x", map::<f32, f32>(function)).fuzzer().unwrap().run(&bytes, &[]);
    fuzz(|x| -x).unwrap();
    assert!(fuzz(|x| -x.abs()).unwrap_err().to_string().contains("FAIL"));
}
