//! A kernel that misbehaves ends in a trap, and a file that is too much in an error.

use ulpscope::ptx::{Buffer, Error, Fusing, Launch, MAX_FILE_BYTES, Module, Program, Trap, TrapKind};

use crate::job::INPUT;

crate::tests!(
    bad_accesses_trap,
    a_trap_names_the_first_thread_and_its_line,
    endless_threads_time_out,
    a_launch_has_a_bound_on_all_its_work,
    bad_launches_are_refused,
    dynamic_shared_memory_has_the_size_asked_for,
    oversized_programs_are_refused,
);

/// An entry in which `at` points to the thread's word of a 1,024-byte buffer. The body is on line 4.
fn compile(module: &str, body: &str) -> Result<Program, Error> {
    let text = format!(
        ".version 8.0 .target sm_90 .address_size 64 {module}
        .entry test(.param .u64 data) {{ .reg .b32 i, x; .reg .b64 at; .reg .pred p;
        mov.u32 i, %tid.x; ld.param.u64 at, [data]; mad.wide.u32 at, i, 4, at;
        {body}; ret; }}"
    );
    Program::compile(&Module::parse(&text)?, "test", Fusing::Assembler)
}

fn launch(program: &Program, change: impl FnOnce(&mut Launch)) -> Result<(), Trap> {
    let params = [INPUT.to_le_bytes().into()];
    let mut launch = Launch { grid: 1, block: 256, shared_bytes: 0, params: &params, fuel: 10_000 };
    change(&mut launch);
    program.launch(&launch, &mut [Buffer { address: INPUT, bytes: &mut [0; 1024] }])
}

fn trap(module: &str, body: &str) -> Trap {
    launch(&compile(module, body).unwrap(), |_| {}).expect_err(body)
}

fn bad_accesses_trap() {
    let cases = [
        (TrapKind::OutOfBounds, "st.global.b32 [at+4], i"),
        (TrapKind::OutOfBounds, "ld.global.b32 x, [at+-4]"),
        (TrapKind::OutOfBounds, "mov.b64 at, 0; ld.b32 x, [at]"),
        (TrapKind::OutOfBounds, "mov.b64 at, -16; st.v4.b32 [at], {i, i, i, i}"),
        (TrapKind::OutOfBounds, "atom.global.add.u32 x, [at+1024], 1"),
        (TrapKind::OutOfBounds, "ld.shared.b32 x, [at]"),
        (TrapKind::OutOfBounds, ".local .b32 few[4]; st.local.b32 [few+16], i"),
        (TrapKind::OutOfBounds, ".shared .b32 few[4]; ld.shared.b32 x, [few+16]"),
        (TrapKind::OutOfBounds, "ld.const.b32 x, [table+8]"),
        (TrapKind::Misaligned, "ld.global.b32 x, [at+2]"),
        (TrapKind::Misaligned, "ld.global.v2.b32 {x, i}, [at]"),
        (TrapKind::Fault, "cvta.const.u64 at, table; st.b32 [at], i"),
        (TrapKind::Fault, "setp.eq.u32 p, i, 77; @p trap"),
        (TrapKind::Fault, "call __assertfail"),
        (TrapKind::Fault, "call endless"),
        (TrapKind::Fault, "T: .branchtargets L; brx.idx i, T; L: mov.b32 x, 0"),
    ];
    let module =
        ".const .b32 table[2]; .extern .func __assertfail(); .func endless() { call endless; call endless; }";
    for (kind, body) in cases {
        assert_eq!(trap(module, body).kind, kind, "{body}");
    }
}

fn a_trap_names_the_first_thread_and_its_line() {
    assert_eq!(
        trap("", "st.global.b32 [at+8], i").to_string(),
        "line 4, thread 254: `st.global.b32 [at+8], i` is out of bounds: 4 bytes at byte 1024 of a buffer of 1024 bytes"
    );
}

fn endless_threads_time_out() {
    let one = trap("", "setp.eq.u32 p, i, 200; L: @p bra L");
    assert_eq!((one.kind, one.thread), (TrapKind::Timeout, 200));
    assert_eq!(trap("", "L: bar.sync 0; bra L").kind, TrapKind::Timeout);
}

fn a_launch_has_a_bound_on_all_its_work() {
    // No thread runs out of fuel, but each takes most of it, with an instruction that is slow to emulate.
    let body = "mov.b32 x, 0; L: add.u32 x, x, 1; bfe.s32 i, x, i, 3; add.u32 i, i, %tid.x; setp.lt.u32 p, x, 18000; @p bra L; st.b32 [at], i";
    let program = compile("", body).unwrap();
    assert_eq!(launch(&program, |launch| (launch.fuel, launch.block) = (100_000, 1)), Ok(()));
    let trap =
        launch(&program, |launch| (launch.fuel, launch.grid) = (100_000, i32::MAX as u32)).unwrap_err();
    assert_eq!(trap.kind, TrapKind::Timeout);
}

fn bad_launches_are_refused() {
    let program = compile("", "st.global.b32 [at], i").unwrap();
    assert_eq!(launch(&program, |_| {}), Ok(()));
    let changes: [fn(&mut Launch); 4] = [
        |launch| launch.block = 0,
        |launch| launch.block = 1025,
        |launch| launch.shared_bytes = u32::MAX,
        |launch| launch.params = &[],
    ];
    for change in changes {
        assert_eq!(launch(&program, change).unwrap_err().kind, TrapKind::Refused);
    }
}

fn dynamic_shared_memory_has_the_size_asked_for() {
    let program = compile(".extern .shared .align 4 .b8 extra[];", "st.shared.b32 [extra+60], i").unwrap();
    assert_eq!(launch(&program, |launch| launch.shared_bytes = 64), Ok(()));
    assert_eq!(launch(&program, |launch| launch.shared_bytes = 60).unwrap_err().kind, TrapKind::OutOfBounds);
}

fn oversized_programs_are_refused() {
    let refusal = |module: &str, body: &str| compile(module, body).err().expect(body).message;
    assert!(Module::parse(&" ".repeat(MAX_FILE_BYTES + 1)).unwrap_err().message.contains("larger than"));
    assert!(refusal("", ".local .b8 big[4000000000]").contains("does not fit"));
    assert!(refusal(".global .b64 big[4000000000][4000000000];", "ld.b32 x, [big]").contains("does not fit"));
    assert!(refusal("", &("{".repeat(10_000) + &"}".repeat(10_000))).contains("nested too deeply"));
    assert!(refusal("", &format!("mov.b32 x, {}1", "-".repeat(10_000))).contains("nested too deeply"));
    let doubling: String =
        (1..40).map(|n| format!(".func f{n}() {{ call f{0}; call f{0}; }}", n - 1)).collect();
    assert!(refusal(&format!(".func f0() {{}} {doubling}"), "call f39").contains("statements"));
    assert!(compile("", ".reg .b32 many<4000000000>; mov.b32 many3999999999, 0").is_ok());
}
