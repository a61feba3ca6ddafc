//! Kernels whose arithmetic is right, in styles that are sound and in styles that are not.

use super::{Arrangement, Prober};
use crate::elementwise::check::{Effort, Options, check};
use crate::elementwise::subject::Subject;
use crate::fixtures::subject;
use crate::judge::Kind::{self, *};
use crate::results::Finding;

const MISSED: &str = "missed/missed.ptx";
const OWN: &str = "launches/launches.ptx";

fn exp(source: &str, entry: &str, more: &str) -> Subject {
    subject(&format!(
        "[[kernel]]\nsource = '{source}'\nentry = '{entry}'\nfunction = 'exp'\ndtype = 'f32'\n{more}"
    ))
}

fn findings(subject: &Subject) -> Vec<Finding> {
    check(subject, &Options { effort: Effort::Quick, ..Options::default() }).unwrap().outcome.findings
}

fn kinds(source: &str, entry: &str, more: &str) -> Vec<Kind> {
    findings(&exp(source, entry, more)).iter().map(|finding| finding.kind).collect()
}

const LONG: &str = "args = 'in,out,i64:n'";

#[test]
fn sound_styles_pass() {
    let cases = [
        (MISSED, "exchange_good", ""),
        (MISSED, "stride_good", ""),
        (MISSED, "long_index_good", LONG),
        (OWN, "int_stride_good", ""),
        (OWN, "long_stride_good", LONG),
        (OWN, "vectors_good", ""),
        (OWN, "vectors_good", "per_block = 1024"),
        (OWN, "vectors_need_alignment_good", LONG),
        (OWN, "vector_stride_good", ""),
        (OWN, "asserts_alignment_good", ""),
        (OWN, "unrolled_good", ""),
        (OWN, "backwards_good", LONG),
        (OWN, "last_block_is_masked_good", ""),
        (OWN, "shares_good", LONG),
        (OWN, "unaligned_rounds_otherwise_good", ""),
        (OWN, "counts_calls_good", ""),
    ];
    for (source, entry, more) in cases {
        let messages =
            Vec::from_iter(findings(&exp(source, entry, more)).into_iter().map(|finding| finding.message));
        assert!(messages.is_empty(), "{entry}: {messages:?}");
    }
}

#[test]
fn faults_in_memory_are_named() {
    let cases = [
        (MISSED, "exchange_without_barrier", Race),
        (MISSED, "clears_next_block", Race),
        (MISSED, "overwrites_input", Clobber),
        (MISSED, "scales_old_output", Uninitialized),
        (OWN, "rare_path_reads_junk", Uninitialized),
        (OWN, "stride_lacks_a_barrier", Race),
    ];
    for (source, entry, kind) in cases {
        let found = kinds(source, entry, "");
        assert!(found.contains(&kind), "{entry}: {found:?}");
    }
}

#[test]
fn faults_of_unusual_launches_are_found_and_replay_from_their_length() {
    let cases = [
        (MISSED, "keeps_state", "", Position),
        (MISSED, "stride_rereads_first", "", Position),
        (MISSED, "index_through_float", "", Unwritten),
        (MISSED, "block_wraps_at_65536", "", Unwritten),
        (MISSED, "int_index_long_length", LONG, OutOfBounds),
        (MISSED, "unaligned_path_is_wrong", "", Position),
        (OWN, "unsigned_index_long_length", LONG, Unwritten),
        (OWN, "int_loop_long_length", LONG, OutOfBounds),
        (OWN, "length_cut_to_32_bits", LONG, Unwritten),
        (OWN, "input_offset_wraps", "", Position),
        (OWN, "stride_skips", "", Unwritten),
        (OWN, "stride_overruns", "", OutOfBounds),
        (OWN, "unaligned_output_is_skipped", "", Unwritten),
        (OWN, "unaligned_is_inaccurate", "", Position),
        (OWN, "third_launch_is_wrong", "", Position),
    ];
    for (source, entry, more, kind) in cases {
        let subject = exp(source, entry, more);
        let found = findings(&subject);
        let finding = found.iter().find(|finding| finding.kind == kind);
        let finding = finding.unwrap_or_else(|| {
            panic!("{entry}: {:?}", Vec::from_iter(found.iter().map(|finding| &finding.message)))
        });
        let cases = [1.0, 40.5, -63.25].map(|x| [subject.kernel.inputs[0].nearest(x), 0, 0]).to_vec();
        // Which values it takes is for the finding to say. Three odd ones do at any length that holds them.
        let arrangement = Arrangement { cases, len: finding.length.unwrap().max(3) };
        let flaws = Prober::new(&subject).flaws(&arrangement).unwrap();
        assert!(flaws.iter().any(|flaw| flaw.fault.kind == kind), "{entry} does not replay");
    }
}

#[test]
fn a_contract_can_state_the_longest_launch() {
    assert_eq!(kinds(MISSED, "index_through_float", "max_length = 16777216"), []);
    assert_eq!(kinds(MISSED, "index_through_float", "max_length = 20000000"), [Unwritten]);
    assert_eq!(kinds(MISSED, "int_index_long_length", &format!("{LONG}\nmax_length = 2147483647")), []);
}
