//! `ref`, `eval`, `compare`, `report`, `sweep`, `merge` and the Rust API.

use std::fs;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::json;
use ulpscope::{Check, Format, Kind, Tensors};

use crate::support::run;
use crate::{folder, softmax};

#[test]
fn ref_rounds_the_truth_once_and_says_where_there_is_none() {
    let ran = run(folder().path(), "ref softmax --dtype f16 'x=[[0*3],[-inf*3]]' --json");
    let third = f64::from(half::f16::from_f64(1.0 / 3.0));
    assert_eq!(ran.json()[0]["outputs"]["out"]["want"], json!([[third, third, third], [null, null, null]]));
}

#[test]
fn eval_reads_and_saves_safetensors_whatever_the_verdict() {
    let folder = folder();
    let x: Vec<u8> = [200f32, 0.0, 0.0, 0.0].into_iter().flat_map(f32::to_le_bytes).collect();
    let file =
        safetensors::serialize([("x", TensorView::new(Dtype::F32, vec![2, 2], &x).unwrap())], None).unwrap();
    fs::write(folder.path().join("in.safetensors"), &file).unwrap();
    let eval = |entry, to| {
        run(folder.path(), &format!("eval {} --inputs in.safetensors --save {to}", softmax(entry))).status
    };
    assert_eq!([eval("softmax_good", "out.safetensors"), eval("softmax_no_max", "out.safetensors")], [0, 1]);

    let saved = fs::read(folder.path().join("out.safetensors")).unwrap();
    let out = SafeTensors::deserialize(&saved).unwrap().tensor("out").unwrap();
    let values: Vec<f32> = out.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect();
    assert!(out.shape() == [2, 2] && values[0].is_nan() && values[2..] == [0.5, 0.5], "{values:?}");

    assert_eq!([eval("softmax_good", "./in.safetensors"), eval("softmax_good", "tensor.ptx")], [2, 2]);
    assert_eq!(fs::read(folder.path().join("in.safetensors")).unwrap(), file);
}

#[test]
fn compare_sets_kernels_side_by_side() {
    let flags = "--function sum --dtype f32 --args x,out,i32:cols --grid rows";
    let found = run(
        folder().path(),
        &format!("compare tensor.ptx:sum_good tensor.ptx:sum_long_rows_drop_tail {flags} --json"),
    )
    .json();
    let worst = |row: usize| found["kernels"][row]["max_ulp"].as_f64().unwrap();
    assert!(
        worst(0) < 1.0 && worst(1) > 100.0 && found["differences"][0]["differ"].as_u64() > Some(0),
        "{found}"
    );
}

#[test]
fn a_report_from_saved_results_has_the_plots() {
    let folder = folder();
    let ran = run(folder.path(), &format!("check {} --quick --json", softmax("softmax_no_max")));
    fs::write(folder.path().join("saved.json"), ran.stdout).unwrap();
    assert_eq!(run(folder.path(), "report saved.json").status, 1);
    let page = fs::read_to_string(folder.path().join("report.html")).unwrap();
    for part in ["size, from this power of two", "by family of inputs", "The worst case"] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn shards_merge_only_when_all_are_there() {
    let folder = folder();
    let shard = |number: usize| {
        let ran = run(
            folder.path(),
            &format!("sweep amax.f32 --dim rows=1..2 --seconds 0 --shard {number}/2 --json"),
        );
        fs::write(folder.path().join(format!("{number}.json")), &ran.stdout).unwrap();
        ran.json()["kernels"][0]["inputs"].as_u64().unwrap()
    };
    let inputs = [shard(1), shard(2)];
    assert_ne!(inputs[0], inputs[1]);
    assert_eq!(
        run(folder.path(), "merge 2.json 1.json --json").json()["kernels"][0]["inputs"],
        inputs[0] + inputs[1]
    );
    assert_eq!(run(folder.path(), "merge 1.json 1.json").status, 2);
}

fn rms_norm(eps_of: fn(f32) -> f32) -> Check {
    let compute = move |tensors: &mut Tensors| {
        let (x, weight, cols) = (tensors.get::<f32>("x"), tensors.get::<f32>("weight"), tensors.size("cols"));
        let eps = eps_of(tensors.scalar("eps") as f32);
        let rows = x.chunks(cols).flat_map(|row| {
            let root = (row.iter().map(|x| x * x).sum::<f32>() / cols as f32 + eps).sqrt();
            row.iter().zip(&weight).map(move |(x, weight)| x / root * weight)
        });
        tensors.set("out", &rows.collect::<Vec<_>>());
    };
    Check::operator("rms_norm", Format::F32, compute).dim("cols=1..100").dim("rows=1..9").quick()
}

#[test]
fn a_closure_is_checked_and_fuzzed() {
    assert!(rms_norm(|eps| eps).assert().to_string().contains("function = \"rms_norm\""));
    let report = rms_norm(|_| 1e-5).run().unwrap();
    assert!(report.outcomes[0].findings.iter().any(|finding| finding.kind == Kind::Ulp));

    let failures = |check: Check| {
        let fuzzer = check.fuzzer().unwrap();
        (0..40u8)
            .filter(|&seed| {
                fuzzer
                    .run(&(0..90u8).map(|at| (at ^ seed).wrapping_mul(167)).collect::<Vec<_>>(), &[])
                    .is_err()
            })
            .count()
    };
    assert!(failures(rms_norm(|eps| eps)) == 0 && failures(rms_norm(|_| 1.0)) > 0);
}
