//! Written-out programs for what random sequences lack: memory, calls, barriers and warps.

use super::job::{Column, Job};
use super::operands::Kind;

/// Each program is a name, declarations for the module, and a body. The body reads the words `a`, `b` and
/// `c`, and leaves its results in the words `x` and `y` and the double word `z`.
const PROGRAMS: &[(&str, &str, &str)] = &[
    (
        "local memory, indexed and through generic addresses",
        "",
        ".local .align 16 .b8 stack[32]; .reg .b64 p, q; .reg .b16 h;
        st.local.v4.b32 [stack], {a, b, c, 7}; mov.b64 z, {c, a}; st.local.v2.b64 [stack+16], {z, z};
        and.b32 x, a, 31; cvt.u64.u32 q, x; mov.u64 p, stack; add.u64 p, p, q; st.local.u8 [p], b;
        and.b32 x, b, 30; cvt.u64.u32 q, x; cvta.local.u64 p, stack; add.u64 p, p, q; ld.s16 x, [p];
        ld.local.s8 h, [stack+5]; cvt.u32.u16 y, h; ld.local.b64 z, [stack+8]",
    ),
    (
        "initialized constants and globals",
        ".const .align 4 .u32 table[2][4] = {{1, 2, 3}, {-5, 0x60, 7 << 4, 010}};
        .global .align 8 .f64 numbers[] = {1.5, 0d4008000000000000, -2e-3, 0.0};
        .global .align 8 .u64 pointer = generic(numbers) + 8;",
        ".reg .b64 p, q; and.b32 x, a, 28; cvt.u64.u32 q, x; mov.u64 p, table; add.u64 p, p, q; ld.const.u32 x, [p];
        ld.const.u32 y, [table+24]; ld.global.u64 p, [pointer]; and.b64 q, q, 8; add.u64 p, p, q; ld.f64 z, [p]",
    ),
    (
        "shared memory and barriers",
        "",
        ".shared .align 8 .b32 cells[128]; .reg .b32 t, s; .reg .pred p; .reg .b64 g;
        mov.u32 t, %tid.x; mov.u32 s, cells; mad.lo.u32 x, t, 4, s; st.shared.b32 [x], a; bar.sync 0;
        and.b32 y, b, 127; mad.lo.u32 y, y, 4, s; ld.shared.b32 x, [y];
        setp.lt.s32 p, c, 0; bar.red.popc.u32 y, 0, p; @p bra SKIP; xor.b32 x, x, c; SKIP: barrier.sync 0;
        cvta.shared.u64 g, cells; ld.b64 z, [g+16]; isspacep.shared p, g; @p add.u32 y, y, 1000;
        isspacep.global p, %in; @p add.u32 y, y, 2000",
    ),
    (
        "atomics",
        "",
        ".shared .align 8 .b32 cells[6]; st.shared.v2.b32 [cells], {0, 0}; st.shared.v2.b32 [cells+8], {0, 0};
        bar.sync 0; red.shared.add.u32 [cells], a; atom.shared.max.s32 x, [cells+4], b;
        red.shared.xor.b32 [cells+8], c; atom.shared.inc.u32 x, [cells+12], 50; bar.sync 0; ld.shared.v2.b32 {x, y}, [cells];
        ld.shared.b64 z, [cells+8]; .reg .b32 old; atom.global.exch.b32 old, [%out+4], a;
        atom.global.cas.b32 old, [%out+4], a, b; atom.global.dec.u32 old, [%out+4], c",
    ),
    (
        "atomic sums of floats",
        "",
        "st.global.b32 [%out+4], a; atom.global.add.f32 x, [%out+4], b; ld.global.b32 x, [%out+4];
        st.global.b32 [%out+4], a; atom.global.add.noftz.f16x2 y, [%out+4], c",
    ),
    (
        "shuffles",
        "",
        ".reg .pred p; .reg .b32 s, t; shfl.sync.bfly.b32 x, a, 5, 31, -1; shfl.sync.up.b32 y|p, b, 3, 0x1800, -1;
        @p not.b32 y, y; shfl.sync.down.b32 s, c, 2, 0x101f, -1; shfl.sync.idx.b32 t, a, b, 0x181f, -1; mov.b64 z, {s, t}",
    ),
    (
        "votes and reductions after divergence",
        "",
        ".reg .pred p, q; .reg .b32 s, t; setp.lt.s32 p, a, 0; @p bra ODD; add.u32 b, b, 1; JOIN: bar.warp.sync -1;
        vote.sync.ballot.b32 x, !p, -1; vote.sync.any.pred q, p, -1; @q add.u32 x, x, 1; vote.sync.all.pred q, p, -1;
        @q add.u32 x, x, 2; redux.sync.min.s32 y, b, -1; mov.u32 s, %lanemask_le; mov.u32 t, %laneid; mov.b64 z, {s, t};
        bra END; ODD: sub.u32 b, b, c; bra JOIN; END: mov.b32 s, 0",
    ),
    (
        "calls with structs, registers and recursion",
        ".func (.param .align 8 .b8 out[16]) swap(.param .align 8 .b8 pair[16], .param .b32 bias) {
            .reg .b32 s, t; .reg .b64 w; ld.param.b64 w, [pair]; ld.param.v2.b32 {s, t}, [pair+8];
            st.param.b64 [out+8], w; st.param.b32 [out], t; ld.param.b32 t, [bias]; add.u32 s, s, t; st.param.b32 [out+4], s; ret; }
        .func (.reg .b32 result) fibonacci(.reg .b32 n) {
            .reg .pred p; .reg .b32 s, t; mov.b32 result, n; setp.lt.u32 p, n, 2; @p ret;
            sub.u32 s, n, 1; call (s), fibonacci, (s); sub.u32 t, n, 2; call (t), fibonacci, (t); add.u32 result, s, t; ret; }",
        "mov.b64 z, {a, b};
        { .param .align 8 .b8 pair[16]; .param .b32 bias; .param .align 8 .b8 out[16];
        st.param.b64 [pair], z; st.param.v2.b32 [pair+8], {c, a}; st.param.b32 [bias], 9;
        call.uni (out), swap, (pair, bias); ld.param.b64 z, [out]; ld.param.b32 x, [out+12]; }
        .reg .pred p; and.b32 y, c, 7; setp.lt.s32 p, a, 0; @p call (y), fibonacci, (y)",
    ),
    (
        "a jump table, scoped labels and vector registers",
        "",
        ".reg .v2 .b32 v; .reg .pred p; CASES: .branchtargets ZERO, ONE, TWO; rem.u32 x, a, 3; brx.idx x, CASES;
        ZERO: mov.b32 x, b; bra END; ONE: add.u32 x, b, c; TWO: shl.b32 x, x, 1; END: setp.lt.s32 p, c, 0;
        { .reg .b32 a; mov.b32 a, 5; @p bra OUT; add.u32 y, y, a; OUT: } { @!p bra OUT; add.u32 y, y, a; OUT: }
        mov.b32 v.x, a; mov.b32 v.y, y; mov.b64 z, v; @p exit",
    ),
];

pub fn job(name: &str, module: &str, body: &str) -> Job {
    let mut job = Job::new(name, 512);
    job.module = module.into();
    job.line(".reg .b32 a, b, c, x, y; .reg .b64 z; mov.b32 x, 0; mov.b32 y, 0; mov.b64 z, 0");
    for (position, name) in ["a", "b", "c"].into_iter().enumerate() {
        let register = job.load(Kind::Bits(32), position);
        job.line(format!("mov.b32 {name}, {register}"));
    }
    job.line(body);
    for (register, width) in [("x", 32), ("y", 32), ("z", 64)] {
        let column =
            Column { label: format!("{name}: {register}"), kind: Kind::Bits(width), operands: vec![0, 1, 2] };
        job.store(register, column);
    }
    job
}

pub fn jobs() -> Vec<Job> {
    PROGRAMS.iter().map(|(name, module, body)| job(name, module, body)).collect()
}
