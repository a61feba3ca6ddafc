//! Runs a few lines of PTX as a tracked launch over three small buffers.

use ulpscope::ptx::{
    Contents, Fusing, GridLaunch, Module, Program, Region, Trap, TrapKind, Usage, Variables,
};

pub const WORDS: usize = 1024;

/// The body is on line 8. `t` is the thread, `b` the block and `i` the thread in the grid. `own` is the thread's
/// word of the shared `s`, and `x` the word of the input at `i`, which is `i + 1`. `at` points to that word of
/// the output `out`, and `flags` to words that start as zeros.
pub fn compile(module: &str, body: &str) -> Program {
    let text = format!(
        ".version 8.3 .target sm_90 .address_size 64 {module}
        .entry test(.param .u64 p0, .param .u64 p1, .param .u64 p2) {{ .shared .align 16 .b32 s[512]; .shared .b64 bar;
        .reg .b32 t, b, i, x, y, z, w, own, other; .reg .b64 in, out, at, flags, far; .reg .b16 h, g; .reg .pred p, q;
        ld.param.u64 in, [p0]; ld.param.u64 out, [p1]; ld.param.u64 flags, [p2];
        mov.u32 t, %tid.x; mov.u32 b, %ctaid.x; mov.u32 i, %ntid.x; mad.lo.u32 i, i, b, t;
        mov.u32 own, s; mad.lo.u32 own, t, 4, own; mad.wide.u32 at, i, 4, out;
        mad.wide.u32 in, i, 4, in; ld.global.b32 x, [in];
        {body}; ret; }}"
    );
    let compiled =
        Module::parse(&text).and_then(|module| Program::compile(&module, "test", Fusing::Assembler));
    compiled.unwrap_or_else(|error| panic!("{error}, in {body}"))
}

pub fn address(buffer: usize) -> u64 {
    (16 + buffer as u64) << 40
}

/// Gives the output.
pub fn launch(
    program: &Program,
    variables: &mut Variables,
    change: impl FnOnce(&mut GridLaunch),
) -> Result<Vec<u32>, Trap> {
    let params = [0, 1, 2].map(|buffer| address(buffer).to_le_bytes().to_vec());
    let (grid, block) = ([1; 3], [64, 1, 1]);
    let mut launch = GridLaunch {
        grid,
        block,
        shared_bytes: 0,
        params: &params,
        fuel: 100_000,
        only_blocks: None,
        is_tracked: true,
    };
    change(&mut launch);
    let mut words = [Vec::from_iter(1..=WORDS as u32), vec![0; WORDS], vec![0; WORDS]];
    let kinds = [("in", Usage::Input), ("out", Usage::Output), ("flags", Usage::InOut)];
    let regions = words.iter_mut().zip(kinds).enumerate().map(|(buffer, (words, (name, usage)))| {
        let contents = Contents::Dense(bytemuck::cast_slice_mut(words));
        Region { name, address: address(buffer), usage, contents, unwritten: None }
    });
    program.run(&launch, &mut Vec::from_iter(regions), variables, None)?;
    Ok(std::mem::take(&mut words[1]))
}

/// Runs some blocks of 64 threads.
pub fn run(blocks: u32, body: &str) -> Result<Vec<u32>, Trap> {
    launch(&compile("", body), &mut Variables::default(), |launch| launch.grid[0] = blocks)
}

/// The body must be sound, and give the finding once any one of its parts in `«»` is left out.
pub fn assert_each_part_is_needed(blocks: u32, kind: TrapKind, body: &str) -> Vec<u32> {
    let parts: Vec<&str> = body.split(['«', '»']).collect();
    assert!(parts.len() > 1, "nothing is marked in {body}");
    for missing in (1..parts.len()).step_by(2) {
        let broken = [&parts[..missing], &parts[missing + 1..]].concat().concat();
        let outcome = run(blocks, &broken).map(drop);
        assert_eq!(outcome.as_ref().map_err(|trap| trap.kind), Err(kind), "{outcome:?} from {broken}");
    }
    run(blocks, &parts.concat()).unwrap_or_else(|trap| panic!("{trap}, from {body}"))
}
