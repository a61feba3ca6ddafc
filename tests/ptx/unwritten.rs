//! A value that was never written is a finding only where it counts. An input may not change.

use ulpscope::ptx::TrapKind;

use crate::snippet::{assert_each_part_is_needed, run};

crate::tests!(
    junk_is_found_wherever_it_starts_and_ends,
    junk_that_is_dropped_is_sound,
    a_finding_names_its_source,
    inputs_may_not_change
);

fn junk_is_found_wherever_it_starts_and_ends() {
    let sources = [
        "«mov.b32 y, 0;» setp.lt.u32 p, t, 63; @p mov.b32 y, 0",
        "«st.shared.b32 [own], 0;» ld.shared.b32 y, [own]",
        "st.shared.b16 [own+2], 0; «st.shared.b16 [own], 0;» ld.shared.b32 y, [own]",
        ".local .b32 cell; «st.local.b32 [cell], 0;» ld.local.b32 y, [cell]",
        "«st.b32 [at], 0;» ld.b32 y, [at]",
        "«st.b32 [at], 0;» atom.add.u32 y, [at], 0",
        "«mov.b32 z, 0;» st.shared.b32 [own], z; bar.sync 0; ld.shared.b32 z, [s]; shfl.sync.bfly.b32 y, z, 1, 31, -1",
        "setp.gt.u32 p, t, «100»59; @p ret; shfl.sync.down.b32 y, 0, 1, 31, -1",
    ];
    let ends = [
        "mul.f32 y, y, 0.0; st.b32 [at], y",
        "cvt.u64.u32 far, y; add.u64 far, far, in; ld.b32 z, [far]",
        "setp.eq.u32 q, y, 1; @q bra END; st.b32 [at], x; END: ret",
    ];
    for source in sources {
        for end in ends {
            assert_each_part_is_needed(2, TrapKind::Uninitialized, &format!("{source}; {end}"));
        }
    }
    // Shared memory starts afresh in each block.
    let stale = "setp.eq.u32 p, b, 0; @p st.shared.b32 [own], x; «st.shared.b32 [own], x;» ld.shared.b32 y, [own]; st.b32 [at], y";
    assert_each_part_is_needed(2, TrapKind::Uninitialized, stale);
}

fn junk_that_is_dropped_is_sound() {
    let junk = "setp.lt.u32 p, t, 40; @p st.shared.b32 [own], x; ld.shared.b32 y, [own]; cvt.u16.u32 h, y; cvt.u16.u32 g, x";
    for drop in [
        "ex2.approx.f32 y, y; «selp.b32 y, y, 0, p;»",
        "add.f32 y, y, y; «@!p mov.b32 y, 0;»",
        "«@!p ret;»",
        "«selp.b32 z, -1, 0, p; and.b32 y, y, z;»",
        "«selp.b32 z, 1, 0, p; mul.lo.u32 y, y, z;»",
        "mov.b32 y, {h, g}; add.f16x2 y, y, y; «shr.u32 y, y, 16;»",
        "cvt.rn.f16x2.f32 y, y, x; «prmt.b32 y, y, x, 0x4410;»",
        "mad.lo.u32 y, y, 256, t; «and.b32 y, y, 255;»",
        "setp.gt.u32 q, y, 9; «and.pred q, q, p;» vote.sync.ballot.b32 y, q, -1;",
        "setp.gt.u32 q, y, 9; @q add.u32 y, y, 1; «selp.b32 y, y, 0, p;»",
        "«shfl.sync.idx.b32 y, y, 3, 31, -1;»",
        "st.b32 [at], y; «mov.b32 y, 0;»",
    ] {
        assert_each_part_is_needed(1, TrapKind::Uninitialized, &format!("{junk}; {drop} st.b32 [at], y"));
    }
}

fn a_finding_names_its_source() {
    assert_eq!(
        run(1, "ld.shared.b32 y, [own+8];\n add.u32 y, y, x;\n st.b32 [at], y").unwrap_err().to_string(),
        "line 10, thread 0: `st.b32 [at], y` in thread 0 of block 0 stores a value that was never written, at byte 0 of \
        `out`, which has 4096 bytes. It is loaded at line 8, `ld.shared.b32 y, [own+8]`, from byte 8 of shared memory"
    );
}

fn inputs_may_not_change() {
    run(1, "st.b32 [in], x; red.add.u32 [in], 0").unwrap();
    for change in ["st.b32 [in], t", "st.b8 [in+3], 1", "red.add.u32 [in], 1"] {
        assert_eq!(run(1, change).unwrap_err().kind, TrapKind::Clobber, "{change}");
    }
}
