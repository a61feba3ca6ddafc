//! Faults at zeros, in tables, behind narrow branches and at the ties of a conversion are found under any seed.

use itertools::Itertools;

use crate::support::{fixture, run};

/// Checks an entry. `due` is a kind of finding, `any` or `none`.
fn assert_finds(folder: &str, [entry, function, flags, due]: [&str; 4], seed: usize) {
    let line =
        format!("check {folder}.ptx --entry {entry} --function '{function}' {flags} --seed {seed} --json");
    let ran = run(&fixture(folder), &line);
    assert_eq!(ran.status, i32::from(due != "none"), "{line}: {}", ran.stderr);
    let findings = ran.json()["kernels"][0]["findings"].as_array().unwrap().clone();
    let kinds = findings.iter().map(|finding| finding["kind"].as_str().unwrap()).collect_vec();
    assert!(
        kinds.contains(&due) || due == if kinds.is_empty() { "none" } else { "any" },
        "{line}: {kinds:?}"
    );
}

fn rows(table: &str) -> Vec<Vec<String>> {
    let table = std::fs::read_to_string(fixture(table)).unwrap();
    table.lines().skip(1).map(|row| row.split('\t').map(String::from).collect()).collect()
}

#[test]
fn each_kernel_made_for_the_search_gives_what_is_due() {
    for (seed, row) in rows("search/search.tsv").iter().enumerate() {
        assert_finds("search", [&row[0], &row[1], &row[2], &row[3]], seed);
    }
}

#[test]
fn wrong_values_that_sampling_misses_are_found() {
    let rows = rows("missed/cases.tsv")
        .into_iter()
        .skip_while(|row| row[0] != "sin_two_term_reduction")
        .collect_vec();
    assert_eq!(rows.len(), 12);
    for (seed, row) in rows.iter().enumerate() {
        assert_finds("missed", [&row[0], &row[1], &format!("--dtype {} {}", row[2], row[3]), &row[4]], seed);
    }
}

#[test]
fn a_branch_that_the_search_drove_to_is_not_reported_as_unreached() {
    let ran =
        run(&fixture("search"), "check search.ptx --entry box_of_three --function x*y+z --dtype f32 --json");
    let unreached = &ran.json()["kernels"][0]["unreached_branches"];
    assert!(ran.status == 1 && unreached.as_array().is_none_or(Vec::is_empty), "{unreached}");
}
