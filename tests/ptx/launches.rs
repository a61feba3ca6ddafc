//! Grids of three dimensions, the GPU's limits, lasting variables, and chosen blocks of huge launches.

use ulpscope::ptx::{Contents, GridLaunch, Region, Sparse, TrapKind, Usage, Variables};

use crate::snippet::{address, compile, launch, run};

crate::tests!(
    threads_know_their_place_in_three_dimensions,
    launches_past_the_limits_are_refused,
    variables_last_between_launches,
    chosen_blocks_run_over_sparse_memory,
    waiting_for_ever_is_a_timeout,
);

fn threads_know_their_place_in_three_dimensions() {
    let axes = [("ctaid", "z"), ("ctaid", "y"), ("ctaid", "x"), ("tid", "z"), ("tid", "y"), ("tid", "x")];
    let steps = axes.map(|(name, axis)| {
        format!("mov.u32 z, %{name}.{axis}; mov.u32 w, %n{name}.{axis}; mad.lo.u32 i, i, w, z; mad.lo.u32 y, y, 10, z;")
    });
    for barrier in ["", "bar.sync 0;"] {
        let body = format!(
            "mov.b32 i, 0; mov.u32 y, %laneid; {} {barrier} mad.wide.u32 at, i, 4, out; st.b32 [at], y",
            steps.concat()
        );
        let shape = |launch: &mut GridLaunch| (launch.grid, launch.block) = ([3, 2, 2], [5, 4, 3]);
        let places = launch(&compile("", &body), &mut Variables::default(), shape).unwrap();
        let wanted =
            itertools::iproduct!(0..2, 0..2, 0..3, 0..3, 0..4, 0..5).zip(0..).map(|(place, index)| {
                <[u32; 6]>::from(place).into_iter().fold(index % 60 % 32, |digits, digit| 10 * digits + digit)
            });
        assert_eq!(places[..720], Vec::from_iter(wanted));
    }
}

fn launches_past_the_limits_are_refused() {
    let changes: [fn(&mut GridLaunch); 6] = [
        |launch| launch.block = [32, 32, 2],
        |launch| launch.block = [1, 1, 65],
        |launch| launch.grid = [1, 65536, 1],
        |launch| launch.grid = [1 << 31, 1, 1],
        |launch| launch.grid = [1, 1, 0],
        |launch| launch.shared_bytes = 227 << 10,
    ];
    for change in changes {
        let refusal =
            launch(&compile("", "st.shared.b32 [own], x"), &mut Variables::default(), change).unwrap_err();
        assert_eq!(refusal.kind, TrapKind::Refused, "{refusal}");
    }
}

fn variables_last_between_launches() {
    let program = compile(
        ".global .u32 count = 5; .const .u32 step = 1;",
        "ld.const.b32 z, [step]; atom.add.u32 y, [count], z; st.b32 [at], y",
    );
    let mut variables = Variables::default();
    assert_eq!(launch(&program, &mut variables, |_| {}).unwrap()[0], 5);
    variables.set("step", &[2]);
    assert_eq!(launch(&program, &mut variables, |_| {}).unwrap()[..2], [69, 71]);
    assert_eq!(variables.get("count"), Some(&197u32.to_le_bytes()[..]));
}

fn chosen_blocks_run_over_sparse_memory() {
    let program = compile("", "add.u32 x, x, 1; st.b32 [at], x");
    let size = 4 << 32;
    let mut input = Sparse::new(size, |offset, page| page.fill((offset >> 32) as u8));
    let mut output = Sparse::new(size, |_, page| page.fill(0));
    let params = [0, 1, 2].map(|buffer| address(buffer).to_le_bytes().to_vec());
    let (grid, block, only_blocks) =
        ([1 << 24, 1, 1], [256, 1, 1], Some(&[7..8, (1 << 24) - 1..1 << 25][..]));
    let launch = GridLaunch {
        grid,
        block,
        shared_bytes: 0,
        params: &params,
        fuel: 100,
        only_blocks,
        is_tracked: true,
    };
    let regions = [(&mut input, Usage::Input), (&mut output, Usage::Output)].into_iter().enumerate();
    let regions = regions.map(|(buffer, (sparse, usage))| Region {
        name: "",
        address: address(buffer),
        usage,
        contents: Contents::Sparse(sparse),
        unwritten: None,
    });
    program.run(&launch, &mut Vec::from_iter(regions), &mut Variables::default(), None).unwrap();
    let ends = output.pages().map(|(offset, page)| (offset, page[page.len() - 4..].to_vec()));
    assert_eq!(Vec::from_iter(ends), [(4096, vec![1, 0, 0, 0]), (size - 4096, vec![4, 3, 3, 3])]);
}

fn waiting_for_ever_is_a_timeout() {
    for body in [
        "bar.sync 1, 96",
        "shr.u32 w, t, 5; bar.sync w",
        "L: ld.volatile.b32 y, [flags]; setp.eq.u32 p, y, 0; @p bra L",
    ] {
        assert_eq!(run(3, body).unwrap_err().kind, TrapKind::Timeout, "{body}");
    }
}
