//! One small edit to a bundled kernel's PTX breaks its contract, and `check` says so.

use crate::device::Backend;
use crate::elementwise::check::{Effort, Options, check};
use crate::elementwise::subject::Subject;
use crate::judge::Kind;
use crate::kernel::{StoredPath, bundled, embedded};

/// The kinds of finding after `old` becomes `new` in a bundled kernel's PTX.
fn findings_after(name: &str, old: &str, new: &str) -> Vec<Kind> {
    let mut declaration = bundled::find(name).unwrap().remove(0);
    let source = declaration.spec.source.clone().unwrap();
    let ptx = embedded::file(&declaration.folder.folder().join(&source)).unwrap();
    assert!(ptx.contains(old), "{name} has no `{old}`");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(source), ptx.replace(old, new)).unwrap();
    declaration.folder = StoredPath::Disk(folder.path().to_owned());

    let subject = Subject::new(declaration.load().unwrap(), &Backend::Cpu).unwrap();
    let checked = check(&subject, &Options { effort: Effort::Quick, ..Options::default() }).unwrap();
    checked.outcome.findings.iter().map(|finding| finding.kind).collect()
}

fn constant(x: f32) -> String {
    format!("0f{:08X}", x.to_bits())
}

#[test]
fn an_edit_that_changes_nothing_is_no_finding() {
    assert_eq!(findings_after("ndtri.f32", ".visible", " .visible"), []);
}

#[test]
fn a_coefficient_changed_in_its_fourth_digit_is_caught() {
    assert_eq!(findings_after("ndtri.f32", &constant(5.681274e-3), &constant(5.682274e-3)), [Kind::Ulp]);
}

#[test]
fn a_moved_boundary_is_caught() {
    assert_eq!(findings_after("ndtri.f32", &constant(0.0025), &constant(0.001)), [Kind::Ulp]);
}

#[test]
fn a_dropped_nan_check_is_caught() {
    // The clamp of large arguments lets NaN through only because its comparison is an ordered one.
    assert_eq!(findings_after("i0.f32", "setp.gt.f32", "setp.gtu.f32"), [Kind::Nan]);
}
