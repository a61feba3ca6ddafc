//! What is accepted stays bounded, and a pass is earned.

use std::fs;

use tempfile::TempDir;

use crate::support::{Ran, fixture, run, run_with};

/// A manifest for one entry of gate.ptx, whose faults have been accepted.
struct Gate(TempDir);

impl Gate {
    fn unaccepted(entry: &str, function: &str) -> Gate {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(fixture("gate/gate.ptx"), folder.path().join("gate.ptx")).unwrap();
        let manifest = format!(
            "source = 'gate.ptx'\nname = 'k'\nentry = '{entry}'\nfunction = '{function}'\ndtype = 'f32'\n"
        );
        fs::write(folder.path().join("ulpscope.toml"), manifest).unwrap();
        Gate(folder)
    }

    fn new(entry: &str, function: &str) -> Gate {
        let gate = Gate::unaccepted(entry, function);
        gate.passes("check --accept-known --accept");
        gate.passes("check --seed 77");
        gate
    }

    fn edit(&self, change: impl Fn(&str) -> String) {
        let path = self.0.path().join("ulpscope.toml");
        fs::write(&path, change(&fs::read_to_string(&path).unwrap())).unwrap();
    }

    fn becomes(&self, entry: &str) {
        let line = |line: &str| {
            if line.starts_with("entry") { format!("entry = '{entry}'\n") } else { format!("{line}\n") }
        };
        self.edit(|text| text.lines().map(line).collect());
    }

    #[track_caller]
    fn passes(&self, line: &str) -> Ran {
        let ran = run(self.0.path(), line);
        assert_eq!(ran.status, 0, "{line}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    #[track_caller]
    fn fails(&self, line: &str, kind: &str) {
        let ran = run(self.0.path(), &format!("{line} --json"));
        assert_eq!(ran.status, 1, "{line}\n{}", ran.stderr);
        let json = ran.json();
        let findings =
            json.get("kernels").map_or(&json, |kernels| &kernels[0]["findings"]).as_array().unwrap();
        assert!(findings.iter().any(|finding| finding["kind"] == kind), "{line}: {findings:#?}");
    }
}

#[test]
fn nothing_may_get_much_worse_than_it_was_nearby() {
    let gate = Gate::new("expm1_cancels", "expm1");
    gate.passes("sweep --range 0.0009..0.011");
    for (entry, input) in [("expm1_returns_1000", "0.01015"), ("expm1_loses_more", "0.001005")] {
        gate.becomes(entry);
        gate.fails("check --seed 5", "ulp");
        gate.fails("sweep --range 0.0009..0.011", "ulp");
        gate.fails(&format!("eval ulpscope.toml {input}"), "ulp");
    }
    // Accepting a snapshot excuses nothing.
    gate.fails("check --accept", "ulp");
    gate.fails("check", "ulp");
    gate.passes("check --accept-known --accept");
    gate.becomes("expm1_returns_1000");
    gate.fails("check --seed 5", "ulp");
    gate.becomes("expm1_mended");
    gate.fails("check", "stale_deviation");
}

#[test]
fn every_argument_is_confined() {
    let gate = Gate::new("hypot_squares", "hypot");
    gate.becomes("hypot_overflows_early");
    gate.fails("eval ulpscope.toml 100.5 105", "overflow");
    gate.fails("check --seed 5", "overflow");
}

#[test]
fn a_result_that_moves_may_not_move_further() {
    let gate = Gate::new("last_is_one_off", "sqrt");
    assert!(gate.passes("check").stdout.contains("known     position"));
    gate.becomes("last_is_garbage");
    gate.fails("check", "position");
}

#[test]
fn one_unwritten_element_excuses_no_more() {
    let gate = Gate::new("skips_last", "sqrt");
    assert_eq!(gate.passes("check --json").json()["kernels"][0]["unjudged"], 0);
    for entry in ["stops_at_256", "stops_at_65536"] {
        gate.becomes(entry);
        gate.fails("check --seed 5", "unwritten");
        gate.fails("sweep --range 1..2", "unwritten");
    }
}

#[test]
fn a_missing_guard_excuses_only_partial_blocks() {
    let gate = Gate::new("unguarded", "sqrt");
    gate.becomes("unguarded_and_shifted");
    gate.fails("check --seed 5", "out_of_bounds");
}

#[test]
fn an_accepted_trap_ends_where_the_trap_does() {
    let gate = Gate::new("traps_below_zero", "abs(x)");
    assert!(fs::read_to_string(gate.0.path().join("ulpscope.toml")).unwrap().contains("-inf..-1.0000001"));
    gate.becomes("traps_at_seven_too");
    gate.fails("check --seed 5", "fault");
}

#[test]
fn accepting_a_snapshot_limits_a_deviation_that_a_person_wrote() {
    let gate = Gate::unaccepted("expm1_cancels", "expm1");
    gate.edit(|text| {
        format!(
            "{text}zero_sign = false\nflush_outputs = true\n[[known]]\nkind = 'ulp'\nreason = 'cancels'\n"
        )
    });
    assert!(gate.passes("check").stdout.contains("no limits"));
    gate.passes("check --accept");
    gate.becomes("expm1_loses_more");
    gate.fails("check --seed 5", "ulp");
}

#[test]
fn ci_fails_without_the_snapshots() {
    let gate = Gate::unaccepted("expm1_mended", "expm1");
    let in_ci = |line| run_with(gate.0.path(), line, &[("CI", "true")]).status;
    assert_eq!([in_ci("check --quick --markdown s.md"), in_ci("sweep --range 1..1.01")], [1, 1]);
    assert!(fs::read_to_string(gate.0.path().join("s.md")).unwrap().contains("snapshot is missing"));
    gate.edit(|text| format!("{text}snapshots = false\n"));
    assert_eq!(in_ci("check --quick"), 0);

    let gate = Gate::new("last_is_one_off", "sqrt");
    fs::remove_file(gate.0.path().join("snapshots/k.limits.toml")).unwrap();
    assert_eq!(run_with(gate.0.path(), "check --quick", &[("CI", "true")]).status, 1);
}

#[test]
fn a_run_that_judges_nothing_promised_does_not_pass() {
    let gate = Gate::unaccepted("expm1_mended", "exp");
    for command in ["check", "sweep"] {
        let ran = run(gate.0.path(), &format!("{command} --domain 0..1 --range 2..3"));
        assert!(
            ran.status == 1 && ran.stdout.contains("nothing that the contract promises"),
            "{}",
            ran.stdout
        );
    }
    let ran = run(tempfile::tempdir().unwrap().path(), "check");
    assert!(ran.status == 2 && ran.stderr.contains("--bundled"));
}

#[test]
fn entries_that_no_kernel_names_are_listed() {
    let gate = Gate::unaccepted("expm1_mended", "expm1");
    let json = gate.passes("check --quick --json").json();
    let entries = json["uncovered"][0]["entries"].as_array().unwrap();
    assert!(entries.contains(&"skips_last".into()) && !entries.contains(&"expm1_mended".into()));
    assert!(gate.passes("check --quick").stdout.contains("uncovered"));
}

#[test]
fn every_term_is_a_flag_that_replays() {
    let folder = fixture("gate");
    let check = |terms: &str| {
        run(
            &folder,
            &format!(
                "check gate.ptx --entry expm1_cancels --function expm1 --dtype f32 --quick --json {terms}"
            ),
        )
    };
    for terms in [
        "--profile ml",
        "--domain 1..2 --domain 3..4",
        "--or-abs '2^-22' --zero-sign false",
        "--zero-sign=false --region 'x = \"-1..1\", max_abs = 1e-6'",
        "--domain 0.01..1 --known 'kind = \"ulp\", reason = \"cancels\"'",
        "--domain 0.01..1 --max-rel 1e-4",
        "--domain 0.01..1 --relatively-equal 1e-4,0",
    ] {
        assert_eq!(check(terms).status, 0, "{terms}");
    }
    for terms in [
        "--domain 1..2 --max-ulp=-0",
        "--domain x=1..2 --max-steps 0 --or-abs=-0.0",
        "--profile ml --or-abs 0 --flush-outputs",
    ] {
        let ran = check(terms);
        let replay = ran.json()["kernels"][0]["findings"][0]["replay"].as_str().unwrap().to_owned();
        assert_eq!((ran.status, run(&folder, &replay).status), (1, 1), "{replay}");
    }
    assert_eq!(check("--profile ml --forbid-ptx ex2").status, 1);
}

#[test]
fn a_manifest_can_hold_a_deviation_for_each_of_many_kernels() {
    let gate = Gate::unaccepted("expm1_cancels", "expm1");
    let kernel = |n| format!("[[kernel]]\nname = '-{n}'\n");
    let known = |n| format!("[[known]]\nkernel = '-{n}'\nkind = 'ulp'\nreason = '{}'\n", "why ".repeat(40));
    gate.edit(|text| {
        text.to_owned() + &(0..2000).map(kernel).chain((1..2000).map(known)).collect::<String>()
    });
    gate.passes("eval ulpscope.toml --kernel=-1999 1e-5");
    let ran = run(gate.0.path(), "check --kernel=-0 --quick --json");
    let replay = ran.json()["kernels"][0]["findings"][0]["replay"].as_str().unwrap().to_owned();
    assert_eq!(run(gate.0.path(), &replay).status, 1, "{replay}");
}
