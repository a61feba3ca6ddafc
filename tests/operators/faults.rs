//! `check` gives each faulty kernel the finding that is due, and passes the sound ones.

use std::fs;

use itertools::Itertools;
use serde_json::json;

use crate::support::{fixture, run};
use crate::{folder, softmax};

fn gives_what_is_due(file: &str, flags: &str, is_chosen: impl Fn(&str) -> bool) {
    let (folder, table) = (folder(), fs::read_to_string(fixture(&format!("operators/{file}.tsv"))).unwrap());
    let rows = table.lines().skip(1).filter(|line| is_chosen(line));
    for (entry, function, dtype, args, grid, block, dims, due) in
        rows.map(|line| line.split('\t').collect_tuple().unwrap())
    {
        let dims: String = dims.split_whitespace().map(|limit| format!(" --dim {limit}")).collect();
        let words =
            format!("{file}.ptx --entry {entry} --function {function} --dtype {dtype} --args '{args}'");
        let ran = run(
            folder.path(),
            &format!("check {words} --grid '{grid}' --block {block}{dims} {flags} --json"),
        );
        assert_eq!(ran.status, i32::from(due != "none"), "{entry}: {}", ran.stderr);
        if due != "none" {
            let findings = ran.json()["kernels"][0]["findings"].as_array().unwrap().clone();
            let finding = findings.iter().find(|finding| due.split('|').any(|kind| finding["kind"] == kind));
            let replay =
                finding.unwrap_or_else(|| panic!("{entry} has no {due}"))["replay"].as_str().unwrap();
            assert_eq!(run(folder.path(), replay).status, 1, "{replay}");
        }
    }
}

#[test]
fn a_quick_check_tells_the_faulty_from_the_sound() {
    gives_what_is_due("tensor", "--quick", |_| true);
}

#[test]
fn strides_packing_and_results_in_place_reach_the_kernel() {
    let starts = ["strided", "in_place", "softmax_clobbers", "sum_by", "packed", "records"];
    gives_what_is_due("layouts", "--quick", |line| starts.iter().any(|start| line.starts_with(start)));
}

#[test]
#[ignore = "takes minutes"]
fn a_full_check_finds_faults_that_few_sizes_show() {
    gives_what_is_due("layouts", "", |_| true);
}

#[test]
fn a_finding_shrinks_to_what_a_person_can_read() {
    let ran = run(
        folder().path(),
        &format!("check {} --quick --seed 5 --json", softmax("softmax_online_masked_start")),
    );
    let finding = &ran.json()["kernels"][0]["findings"][0];
    assert_eq!(finding["dims"], json!({"rows": 1, "cols": 2}));
    assert_eq!(finding["tensors"], json!({"x": [["-inf", 0.0]]}));
    assert_eq!(finding["outputs"]["out"], json!({"got": [["nan", "nan"]], "want": [[0.0, 1.0]]}));
}

#[test]
fn no_size_is_drawn_that_makes_the_launch_illegal() {
    let ran = run(
        folder().path(),
        &format!("check {} --block 'ceil(cols/32)*32' --quick --json", softmax("softmax_good")),
    );
    let outcome = &ran.json()["kernels"][0];
    let sizes = outcome["operator"]["by_size"]["cols"]
        .as_object()
        .unwrap()
        .keys()
        .map(|size| size.parse::<u32>().unwrap());
    assert_eq!((ran.status, sizes.max()), (0, Some(1024)));
}

#[test]
fn a_run_that_judged_nothing_does_not_pass() {
    // The variance of one value is 0/0.
    let words = "tensor.ptx --entry sum_good --function var --dtype f32 --args x,out,i32:cols --grid rows --dim cols=1";
    let ran = run(folder().path(), &format!("check {words} --domain -1..1 --quick"));
    assert!(ran.status == 1 && ran.stdout.contains("nothing that the contract promises"), "{}", ran.stdout);
}
