//! Domains, regions, known deviations, snapshots and the corpus.

use std::fs;
use std::path::Path;

use crate::support::run;
use crate::{folder, softmax};

fn write_manifest(folder: &Path, entry: &str, rest: &str) {
    let keys =
        "source = 'tensor.ptx'\nname = 'mine'\nfunction = 'softmax'\ndtype = 'f32'\nargs = 'x,out,i32:cols'";
    let text = format!("entry = '{entry}'\n{keys}\ngrid = 'rows'\nblock = 32\ndim = 'cols=1..64'\n{rest}");
    fs::write(folder.join("ulpscope.toml"), text).unwrap();
}

#[test]
fn a_domain_confines_the_search_and_eval_agrees() {
    let (folder, words) = (folder(), softmax("softmax_no_max"));
    assert_eq!(run(folder.path(), &format!("check {words} --domain x=-20..20 --quick")).status, 0);
    let eval = |domain| run(folder.path(), &format!("eval {words} {domain} 'x=[[200]]'")).status;
    assert_eq!([eval(""), eval("--domain x=-20..20")], [1, 0]);
}

#[test]
fn a_deviation_covers_only_its_values_sizes_and_error() {
    let folder = folder();
    let eval = |known: &str, x: &str| {
        write_manifest(
            folder.path(),
            "softmax_max_from_zero",
            &format!("[[known]]\nreason = 'underflow'\n{known}"),
        );
        run(folder.path(), &format!("eval ulpscope.toml 'x={x}'")).status
    };
    assert_eq!(eval("kind = 'nan'\nvalues = 'large'", "[[-200]]"), 0);
    assert_eq!(eval("kind = 'nan'\nvalues = 'masked'", "[[-200]]"), 1);
    assert_eq!(eval("kind = 'nan'\ndim = 'cols=2..'", "[[-200]]"), 1);
    assert_eq!(eval("kind = 'ulp'\nmax_ulp = 1e6", "[[-100,-99]]"), 0);
    assert_eq!(eval("kind = 'ulp'\nmax_ulp = 10", "[[-100,-99]]"), 1);
}

#[test]
fn accepting_one_fault_hides_no_other() {
    let folder = folder();
    let check = |flags: &str| run(folder.path(), &format!("check --quick {flags}"));
    write_manifest(folder.path(), "softmax_online_masked_start", "");
    assert_eq!(check("--save").status, 1);
    let corpus = fs::read_to_string(folder.path().join("corpus/mine.txt")).unwrap();
    assert!(corpus.contains("x=[[-inf,0]]  # nan"), "{corpus}");
    assert_eq!(check("--accept-known --accept").status, 0);
    assert_eq!([check("").status, check("--seed 77").status], [0, 0]);

    let accepted = fs::read_to_string(folder.path().join("ulpscope.toml")).unwrap();
    let with_entry = |entry| {
        fs::write(
            folder.path().join("ulpscope.toml"),
            accepted.replace("softmax_online_masked_start", entry),
        )
        .unwrap();
        check("--seed 1").stdout
    };
    assert!(with_entry("softmax_no_max").contains("FAIL mine  nan"));
    assert!(with_entry("softmax_online_good").contains("stale_deviation"));
}

#[test]
fn a_result_worse_than_its_snapshot_fails_within_the_contract() {
    let folder = folder();
    write_manifest(folder.path(), "softmax_good", "");
    assert_eq!(run(folder.path(), "check --quick --accept").status, 0);
    write_manifest(folder.path(), "softmax_online_good", "");
    let outcome = run(folder.path(), "check --quick --json").json()["kernels"][0].clone();
    assert!(outcome["verdict"] == "fail" && outcome["findings"].as_array().unwrap().is_empty(), "{outcome}");
}

#[test]
fn a_scalar_can_follow_from_the_sizes() {
    let words =
        "tensor.ptx --entry attention_good --function attention --dtype f32 --grid queries --block 32";
    let args = "--args 'q,k,v,out,i32:keys,i32:depth,f32:rsqrt(depth)' --dim heads=1 --dim depth=1..32";
    let check = |scale: &str| {
        run(folder().path(), &format!("check {words} {args} --domain '{scale}' --quick")).status
    };
    assert_eq!([check("scale=1/sqrt(depth)"), check("scale=1/depth"), check("scale=0..1")], [0, 1, 2]);
}
