//! A bad formula, shape, grid or tensor gets status 2 and a message that names the cause.

use std::fs;

use crate::support::run;
use crate::{folder, softmax};

#[test]
fn a_bad_description_is_named() {
    let (folder, file) = (folder(), "check tensor.ptx --entry softmax_good --dtype f32");
    let args = "--function softmax --args x,out,i32:cols";
    for (flags, cause) in [
        ("--function 'x[rows] -> out[rows]: sum[cols](x)'", "cols"),
        ("--function softmax --grid rows", "--args is missing"),
        ("--function softmax --args x,out --grid rows", "2 items for 3 parameters"),
        ("--function softmax --args x,y,i32:cols --grid rows", "in the argument `y`"),
        ("--function softmax --args null,out,i32:cols --grid rows", "no item passes `x`"),
        ("--function softmax --args 'x,out,i32:stride(z)' --grid rows", "stride(z)"),
        (args, "--grid is missing"),
        (&format!("{args} --grid 'ceil(rows'"), "a bracket is not closed"),
        (&format!("{args} --grid row"), "`row` is neither"),
        (&format!("{args} --grid 1"), "not told `rows`"),
        (&format!("{args} --grid rows/0"), "no count"),
        (&format!("{args} --grid rows --block 2048"), "no sizes make a launch"),
        (&format!("{args} --grid rows --dim depth=3"), "no dimension `depth`"),
        (&format!("{args} --grid rows --dim cols=9..3"), "no size from 1"),
        (&format!("{args} --grid rows --dim cols=200000000"), "must be held at once"),
        (&format!("{args} --grid rows --domain y=0..1"), "`y` is none of x"),
    ] {
        let ran = run(folder.path(), &format!("{file} {flags}"));
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{flags}: {}", ran.stderr);
    }
}

#[test]
fn a_bad_tensor_is_named() {
    let (folder, words) = (folder(), softmax("softmax_good"));
    fs::write(folder.path().join("cut.safetensors"), b"\xff\0\0\0\0\0\0\0{").unwrap();
    for (line, cause) in [
        (format!("{words} 'x=[[1,2],[3]]'"), "rows differ"),
        (format!("{words} 'x=[1,2]'"), "not [rows,cols]"),
        (format!("{words} 'x=[[1*99999999999]]'"), "at most"),
        (format!("{words} 'x=[[1,2'"), "not closed"),
        (format!("{words} 1 2"), "NAME=VALUES"),
        (format!("{words} --dim cols=4 'x=[[1]]'"), "`cols`"),
        (format!("{words} --inputs cut.safetensors"), "not a safetensors file"),
        ("rms_norm.f32 'x=[[1]]' 'weight=[1]'".into(), "`eps` is missing"),
        ("rms_norm.f32 'x=[[1]]' 'weight=[1,2]' eps=0".into(), "`weight` has 2"),
        ("cross_entropy.f32 'x=[[1]]' 'target=[1]'".into(), "no position"),
    ] {
        let ran = run(folder.path(), &format!("eval {line}"));
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{line}: {}", ran.stderr);
    }
}
