//! Faults of the kinds that were reported against real libraries: `check` finds each, and its replay shows it.

use serde_json::Value;

use crate::support::{fixture, run};

/// The finding of `kind` in a check of one entry, after making sure that its replay command fails too.
fn finding(file: &str, entry: &str, function: &str, flags: &str, kind: &str) -> Value {
    let folder = fixture("field");
    let ran =
        run(&folder, &format!("check {file} --entry {entry} --function '{function}' {flags} --quick --json"));
    assert_eq!(ran.status, 1, "{entry}: {}", ran.stderr);
    let findings = ran.json()["kernels"][0]["findings"].as_array().unwrap().clone();
    let found = findings.iter().find(|finding| finding["kind"] == kind);
    let found = found.unwrap_or_else(|| panic!("{entry} has no `{kind}` among {findings:#?}")).clone();

    let replayed = run(&folder, &format!("{} --json", found["replay"].as_str().unwrap()));
    assert_eq!(replayed.status, 1, "{entry}: {}", replayed.stderr);
    assert!(
        replayed.json().as_array().unwrap().iter().any(|row| row["kind"] == kind),
        "{entry}: {}",
        replayed.stdout
    );
    found
}

fn each_fault_of(table: &str, file: &str) -> usize {
    let table = std::fs::read_to_string(fixture(table)).unwrap();
    let rows: Vec<Vec<&str>> = table.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    for row in &rows {
        finding(file, row[0], row[1], row[2], row[3]);
    }
    rows.len()
}

#[test]
fn every_field_fault_is_found_as_its_kind() {
    assert_eq!(each_fault_of("field/field.tsv", "field.ptx"), 19);
}

#[test]
fn compare_shows_that_each_mended_kernel_loses_its_finding() {
    let table = std::fs::read_to_string(fixture("field/field.tsv")).unwrap();
    for row in table.lines().skip(1) {
        let [entry, function, flags, kind, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let kernels = format!("field.ptx:{entry} mended.ptx:{entry} --function '{function}' {flags}");
        let json = run(&fixture("field"), &format!("compare {kernels} --count 1000 --json")).json();
        let has_it = |kernel: usize| {
            json["findings"][kernel].as_array().unwrap().iter().any(|found| found["kind"] == kind)
        };
        assert_eq!([has_it(0), has_it(1)], [true, false], "{entry}");
    }
}

#[test]
fn faults_in_narrow_regions_and_odd_launches_are_found() {
    assert_eq!(each_fault_of("field/hidden.tsv", "hidden.ptx"), 12);
}

#[test]
fn an_overflow_shrinks_to_a_short_number_and_has_its_exact_extent() {
    let found = finding("field.ptx", "cosh_early_overflow", "cosh", "--dtype f64", "overflow");
    assert_eq!(found["decimal"]["input"][0], "710");
    // The least x whose exponential overflows.
    assert_eq!(found["extent"][1]["low"], "709.7827128933841");
}

#[test]
fn a_launch_fault_shrinks_to_the_shortest_length() {
    for (entry, kind) in [
        ("sqrt_skips_last", "unwritten"),
        ("sqrt_tail_differs", "position"),
        ("sqrt_writes_past_end", "out_of_bounds"),
    ] {
        assert_eq!(finding("field.ptx", entry, "sqrt", "--dtype f32", kind)["length"], 1, "{entry}");
    }
}
