//! Each way of ordering accesses is honoured, and missed when it is left out.

use ulpscope::ptx::TrapKind;

use crate::cooperation::Cooperation;
use crate::snippet::{assert_each_part_is_needed, run};

crate::tests!(
    barriers_order_shared_memory,
    a_barrier_orders_only_those_who_meet_there,
    equal_writes_and_atomics_are_sound,
    blocks_race_in_either_order,
    a_racing_load_counts_only_if_it_is_used,
    fences_and_flags_order_blocks,
    locks_are_taken_in_turn,
    a_copy_is_not_there_until_it_is_waited_for,
    an_mbarrier_hands_data_over,
    a_race_names_both_lines_and_threads,
    random_programs_need_each_of_their_barriers,
);

fn needs(blocks: u32, body: &str) -> Vec<u32> {
    assert_each_part_is_needed(blocks, TrapKind::Race, body)
}

fn races(blocks: u32, body: &str) {
    assert_eq!(run(blocks, body).map(drop).map_err(|trap| trap.kind), Err(TrapKind::Race), "{body}");
}

fn barriers_order_shared_memory() {
    for (distance, barrier) in [(128, "bar.sync 0"), (4, "bar.warp.sync -1"), (4, "bar.sync 3, 64")] {
        let exchange = format!(
            "xor.b32 other, own, {distance}; st.shared.b32 [own], x; «{barrier};» ld.shared.b32 y, [other];
            «{barrier};» st.shared.b32 [own], y; st.b32 [at], y"
        );
        assert_eq!(needs(2, &exchange)[64], 65 + distance / 4);
    }
    // Two halves of a word are apart, and then read as one.
    needs(
        1,
        "shr.u32 other, own, 1; st.shared.b16 [other], x; «bar.sync 0;» and.b32 other, other, 124; ld.shared.b32 y, [other]",
    );
    // A volatile count that decides what runs is no flag, unless a loop waits for it.
    needs(
        1,
        "mov.b32 w, 0; setp.eq.u32 p, t, 0; TILE: @p st.volatile.shared.b32 [s], w; «bar.sync 0;»
        ld.volatile.shared.b32 y, [s]; setp.lt.u32 q, t, y; @q st.b32 [at], y; «bar.sync 0;»
        add.u32 w, w, 1; setp.lt.u32 q, w, 3; @q bra TILE",
    );
    // The last of many readers is the writer itself.
    needs(
        1,
        "st.shared.b32 [own], x; bar.sync 0; ld.shared.b32 y, [s]; «bar.sync 0;» setp.eq.u32 p, t, 63; @p st.shared.b32 [s], x",
    );
    needs(
        1,
        "st.volatile.shared.b32 [own], x; «bar.warp.sync -1;» xor.b32 other, own, 4; ld.volatile.shared.b32 y, [other]; st.b32 [at], y",
    );
}

fn a_barrier_orders_only_those_who_meet_there() {
    let exchange = |distance: u32, barrier: &str| {
        format!(
            "xor.b32 other, own, {distance}; st.shared.b32 [own], x; {barrier}; ld.shared.b32 y, [other]; st.b32 [at], y"
        )
    };
    let by_warps = "shr.u32 w, t, 5; bar.sync w, 32";
    let by_halves = "and.b32 w, t, 16; shl.b32 w, 0xffff, w; bar.warp.sync w";
    for (near, far, barrier) in [(64, 128, by_warps), (32, 64, by_halves), (64, 128, "bar.warp.sync -1")] {
        assert_eq!(run(1, &exchange(near, barrier)).unwrap()[0], 1 + near / 4);
        races(1, &exchange(far, barrier));
    }
    // The consumer comes first in the code. What the producer does after it arrives is not ordered.
    let pipe = |after: &str| {
        format!(
            "setp.ge.u32 p, t, 32; @p bra PRODUCE; bar.sync 1, 64; ld.shared.b32 y, [own+128]; st.b32 [at], y; ret;
            PRODUCE: st.shared.b32 [own], x; bar.arrive 1, 64; {after}"
        )
    };
    assert_eq!(run(1, &pipe("")).unwrap()[1], 34);
    races(1, &pipe("st.shared.b32 [own], t"));
    let apart = "xor.b32 other, own, 4; and.b32 w, t, 1; setp.eq.u32 p, w, 0; @p bra EVEN;
        st.shared.b32 [own], x; bar.warp.sync -1; ld.shared.b32 y, [other]; ret;
        EVEN: st.shared.b32 [own], t; bar.warp.sync -1; ld.shared.b32 y, [other]; st.b32 [at], y";
    assert_eq!(run(1, apart).unwrap()[2], 4);
}

fn equal_writes_and_atomics_are_sound() {
    assert_eq!(
        run(3, "st.shared.b32 [s], b; ld.shared.b32 y, [s]; st.b32 [at], y; st.b32 [flags], 7").unwrap()[130],
        2
    );
    races(1, "st.shared.b32 [s], t");
    races(2, "st.b32 [flags], b");
    // One of the equal writes must be before a read, and all of them before another write.
    needs(1, "setp.lt.u32 p, t, 32; @p st.shared.b32 [s], b; «bar.sync 0;» ld.shared.b32 y, [s]");
    needs(1, "st.shared.b32 [s], b; «bar.sync 0;» setp.eq.u32 p, t, 63; @p st.shared.b32 [s], x");
    let sum =
        "setp.eq.u32 p, t, 0; @p st.shared.b32 [s], 0; «bar.sync 0;» red.shared.add.u32 [s], x; «bar.sync 0;»
        ld.shared.b32 y, [s]; st.b32 [at], y; red.global.add.u32 [flags], y";
    assert_eq!(needs(4, sum)[0], 64 * 65 / 2);
    races(2, "red.cta.global.add.u32 [flags], x");
    let greatest = "ld.b32 y, [flags]; AGAIN: max.u32 z, x, y; atom.cas.b32 w, [flags], y, z; setp.ne.u32 p, w, y; mov.b32 y, w; @p bra AGAIN";
    run(3, greatest).unwrap();
}

fn blocks_race_in_either_order() {
    for (block, distance) in [(0, 256), (1, -256)] {
        for access in [format!("st.b32 [far+{distance}], 0"), format!("ld.b32 x, [far+{distance}]")] {
            for barrier in ["", "bar.sync 0;"] {
                let own = "mad.wide.u32 far, i, 4, flags; st.b32 [far], x";
                races(2, &format!("{own}; {barrier} setp.eq.u32 p, b, {block}; @p {access}; st.b32 [at], x"));
            }
        }
    }
}

fn a_racing_load_counts_only_if_it_is_used() {
    let update = "setp.eq.u32 p, t, 0; mad.wide.u32 far, b, 4, flags; ld.b32 y, [far]; add.u32 y, y, 5; @p st.b32 [far], y; ld.b32 z, [far];";
    for value in ["y", "z"] {
        let results = needs(3, &format!("{update} «@p» st.b32 [at], {value}"));
        assert_eq!(results[128], 5, "a second run starts from the same memory");
        needs(
            3,
            &format!(
                "{update} st.shared.b32 [own], {value}; bar.sync 0; «mov.u32 own, s;» ld.shared.b32 w, [own]; st.b32 [at], w"
            ),
        );
    }
    // Loads from before the last barrier are not disputed.
    run(1, &format!("ld.b32 w, [flags]; st.b32 [at], w; bar.sync 0; {update}")).unwrap();
}

fn fences_and_flags_order_blocks() {
    let last_block_sums = |publish: &str| {
        format!(
            "mad.wide.u32 far, i, 4, flags; st.b32 [far+4], x; setp.eq.u32 p, t, 0; {publish}
            @p st.shared.b32 [s], y; bar.sync 0; ld.shared.b32 y, [s]; setp.ne.u32 q, y, 2; @q ret;
            ld.volatile.b32 y, [far+-252]; ld.b32 z, [far+-508]; add.u32 y, y, z; st.b32 [at], y; @p st.b32 [flags], 0"
        )
    };
    for publish in [
        "«membar.gl;» «bar.sync 0;» @p atom.add.u32 y, [flags], 1;",
        "«bar.sync 0;» «@p fence.acq_rel.gpu;» @p atom.add.u32 y, [flags], 1;",
        "«bar.sync 0;» @p atom«.acq_rel».gpu.add.u32 y, [flags], 1;",
    ] {
        assert_eq!(needs(3, &last_block_sums(publish))[128], 65 + 1);
    }
    races(3, &last_block_sums("membar.cta; bar.sync 0; @p atom.add.u32 y, [flags], 1;"));
    // Each block waits for the next one, which has not started yet.
    let chain = "mad.wide.u32 far, b, 4, flags; mov.b32 y, 0; setp.eq.u32 p, b, 3; @p bra GO;
        WAIT: ld.volatile.b32 z, [far+4]; setp.eq.u32 q, z, 0; @q bra WAIT; ld.b32 y, [at+256];
        GO: add.u32 y, y, x; st.b32 [at], y; «membar.gl;» «bar.sync 0;» setp.eq.u32 p, t, 0; @p st.volatile.b32 [far], 1";
    assert_eq!(needs(4, chain)[0], 1 + 65 + 129 + 193);
}

fn locks_are_taken_in_turn() {
    let by_threads = "LOCK: atom.cas.b32 y, [flags], 0, 1; setp.ne.u32 p, y, 0; @p bra LOCK;
        ld.b32 y, [flags+4]; add.u32 y, y, 1; st.b32 [flags+4], y; «membar.gl;» atom.exch.b32 z, [flags], 0; st.b32 [at], y";
    assert_eq!(needs(2, by_threads).into_iter().max(), Some(128));
    let between_warps = "setp.eq.u32 p, t, 0; @p st.shared.b32 [s+256], 0; bar.sync 0; setp.eq.u32 p, t, 40; @p bra GIVE;
        WAIT: ld.volatile.shared.b32 y, [s+256]; setp.eq.u32 q, y, 0; @q bra WAIT; ld.shared.b32 y, [s]; st.b32 [at], y; ret;
        GIVE: st.shared.b32 [s], x; «membar.cta;» st.volatile.shared.b32 [s+256], 1";
    assert_eq!(needs(1, between_warps)[63], 41);
}

fn a_copy_is_not_there_until_it_is_waited_for() {
    let copy = "cp.async.ca.shared.global [own], [in], 4; «cp.async.commit_group;»
        cp.async.ca.shared.global [own+256], [in], 4, 1; «cp.async.commit_group;» «cp.async.wait_group 1;» «bar.sync 0;»
        xor.b32 other, own, 128; ld.shared.b32 y, [other]; «cp.async.wait_all;» ld.shared.b32 z, [own+256];
        mad.lo.u32 y, z, 1000, y; st.b32 [at], y";
    assert_eq!(needs(5, copy)[256], 1000 + 289);
    needs(
        1,
        "st.shared.b32 [own], t; bar.sync 0; ld.shared.b32 y, [s]; «bar.sync 0;» cp.async.ca.shared.global [own], [in], 4",
    );
    let zeros = "mov.b64 far, 0; cp.async.ca.shared.global [own], [far], 4, 0; «cp.async.wait_all;» ld.shared.b32 y, [own]; not.b32 y, y; st.b32 [at], y";
    assert_eq!(needs(1, zeros)[5], u32::MAX);
}

fn an_mbarrier_hands_data_over() {
    let with = |count: u32, produce: &str| {
        format!(
            "setp.eq.u32 p, t, 32; @p mbarrier.init.shared.b64 [bar], {count}; «bar.sync 0;» setp.ge.u32 q, t, 32; @q bra PRODUCE;
            «WAIT: mbarrier.try_wait.parity.shared.b64 q, [bar], 0; @!q bra WAIT;» ld.shared.b32 y, [own+128]; st.b32 [at], y; ret;
            PRODUCE: {produce}"
        )
    };
    for body in [
        with(32, "st.shared.b32 [own], x; mbarrier.arrive.shared.b64 _, [bar]"),
        with(1, "st.shared.b32 [own], x; «bar.warp.sync -1;» @p mbarrier.arrive.shared.b64 _, [bar]"),
        with(32, "cp.async.ca.shared.global [own], [in], 4; cp.async.mbarrier.arrive.noinc.shared.b64 [bar]"),
        with(
            1,
            "@p mbarrier.arrive.expect_tx.shared.b64 _, [bar], 128;
            @p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [own], [in], 128, [bar]",
        ),
    ] {
        assert_eq!(needs(2, &body)[64 + 3], 64 + 36);
    }
    let out = "st.shared.b32 [own], x; «bar.sync 0;» setp.eq.u32 p, t, 0; @p cp.async.bulk.global.shared::cta.bulk_group [at], [own], 256;
        cp.async.bulk.commit_group; «cp.async.bulk.wait_group.read 0;» bar.sync 0; st.shared.b32 [own], 0";
    assert_eq!(needs(2, out)[100], 101);
}

fn a_race_names_both_lines_and_threads() {
    assert_eq!(
        run(1, "st.shared.b32 [own], x;\n ld.shared.b32 y, [s+160]").unwrap_err().to_string(),
        "line 9, thread 0: `ld.shared.b32 y, [s+160]` in thread 0 of block 0 reads byte 160 of shared memory. \
        Nothing orders that with line 8, `st.shared.b32 [own], x`, where thread 40 of block 0 writes there"
    );
}

fn random_programs_need_each_of_their_barriers() {
    Cooperation::seeded(40).for_each(|program| program.assert_findings_are_exact());
}
