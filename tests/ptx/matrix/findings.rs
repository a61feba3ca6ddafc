//! What matrix instructions do with unwritten values and unordered memory, and the forms that are refused.

use ulpscope::ptx::{Buffer, Fusing, Launch, Module, Program, TrapKind, Variables};

use super::parts;
use crate::snippet::{self, assert_each_part_is_needed};

crate::tests!(
    junk_spoils_only_its_row_or_column,
    rows_are_ordered_within_a_warp_only,
    a_warpgroup_reads_until_it_is_waited_for,
    forms_that_an_h100_lacks_are_refused_by_name,
    the_fuzzers_seed_runs_to_its_end,
);

fn junk_spoils_only_its_row_or_column() {
    let multiply = "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32";
    // Thread 5 has a part of row 1 of A, or of column 1 of B. Only a thread for which `q` holds stores.
    let junk = "setp.ne.u32 p, t, 5; @p mov.b32 other, x";
    let in_row = format!("{junk}; {multiply} {{y, z, w, x}}, {{other, x}}, {{x}}, {{0, 0, 0, 0}}");
    let in_column = format!("{junk}; {multiply} {{y, z, w, x}}, {{x, x}}, {{other}}, {{0, 0, 0, 0}}");
    let store_unless = |bits: u32, spoiled: u32, value: &str| {
        format!("and.b32 i, t, {bits}; setp.ne.u32 q, i, {spoiled}; «@q» st.b32 [at], {value}")
    };
    for body in [
        format!("{in_row}; st.b32 [at], w; {}", store_unless(0x3c, 4, "y")),
        format!("{in_column}; st.b32 [at], y; {}", store_unless(0x23, 0, "z")),
        // Its two elements, in row 1, become column 1 of rows 2 and 3.
        format!("{junk}; movmatrix.sync.aligned.m8n8.trans.b16 y, other; {}", store_unless(0x3b, 8, "y")),
    ] {
        assert_each_part_is_needed(1, TrapKind::Uninitialized, &body);
    }
}

fn rows_are_ordered_within_a_warp_only() {
    let row_of = |thread: &str| format!("mov.u32 other, s; mad.lo.u32 other, {thread}, 16, other");
    let store = format!(
        "{}; st.shared.v4.b32 [other], {{0, 0, 0, 0}}; bar.sync 0; st.shared.b32 [other], x",
        row_of("t")
    );
    let load = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {y}, [other]";
    let body =
        format!("{store}; {load}; xor.b32 z, t, 32; {}; «bar.sync 0;» {load}; st.b32 [at], y", row_of("z"));
    let words = assert_each_part_is_needed(1, TrapKind::Race, &body);
    assert_eq!(words[..5], [33, 0, 0, 0, 34]);
}

fn a_warpgroup_reads_until_it_is_waited_for() {
    let finding = |before: &str, after: &str| {
        let body = format!(
            "st.shared.b32 [own], x; {before}; mov.u32 y, s; shr.u32 y, y, 4; or.b32 y, y, 0x80000; cvt.u64.u32 far, y; \
             wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {{z, w}}, {{x, x, x, x}}, far, 0, 1, 1, 0; \
             wgmma.commit_group.sync.aligned; {after}; st.shared.b32 [own], t; wgmma.wait_group.sync.aligned 0; st.b32 [at], z"
        );
        let outcome = snippet::launch(&snippet::compile("", &body), &mut Variables::default(), |launch| {
            launch.block[0] = 128
        });
        outcome.err().map(|trap| trap.kind)
    };
    let (written, read) = ("fence.proxy.async; bar.sync 0", "wgmma.wait_group.sync.aligned 0; bar.sync 0");
    assert_eq!(finding(written, read), None);
    assert_eq!(finding("fence.proxy.async", read), Some(TrapKind::Race));
    assert_eq!(finding(written, "bar.sync 0"), Some(TrapKind::Race));
}

fn forms_that_an_h100_lacks_are_refused_by_name() {
    let cases = [
        ("mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", "sparse products"),
        ("mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32", "not a form"),
        ("mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e2m1.f32", "not a form"),
        ("mma.sync.aligned.m16n8k16.row.col.f16.bf16.bf16.f16", "not a form"),
        ("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", "number of operands"),
        ("wmma.load.a.sync.aligned.row.m16n16k8.f16", "not a form"),
        ("wgmma.mma_async.sync.aligned.m64n12k16.f32.f16.f16", "not a form"),
        ("ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8", "not a form"),
        ("tcgen05.mma.cta_group::1.kind::f16", "unknown"),
    ];
    for (name, cause) in cases {
        let mut job = parts::job(name, 1);
        job.line(format!("{name} %t, %t"));
        let module = Module::parse(&job.ptx()).unwrap();
        let message = Program::compile(&module, "test", Fusing::Assembler).err().expect(name).message;
        assert!(message.contains(name) && message.contains(cause), "{message}");
    }
}

fn the_fuzzers_seed_runs_to_its_end() {
    let module = Module::parse(include_str!("../../fixtures/ptx/matrix_seed.ptx")).unwrap();
    let program = Program::compile(&module, "seed", Fusing::Assembler).unwrap();
    let params = [0, 1].map(|buffer| snippet::address(buffer).to_le_bytes().to_vec());
    let mut bytes = [[0x3c; 2048], [0; 2048]];
    let buffers =
        bytes.iter_mut().enumerate().map(|(index, bytes)| Buffer { address: snippet::address(index), bytes });
    let launch = Launch { grid: 1, block: 128, shared_bytes: 0, params: &params, fuel: 2000 };
    program.launch(&launch, &mut Vec::from_iter(buffers)).unwrap();
    assert_ne!(bytes[1], [0; 2048]);
}
