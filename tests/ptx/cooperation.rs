//! Random programs whose threads work together. They are free of races, and need every one of their barriers.

use arbitrary::{Result, Unstructured};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use ulpscope::ptx::{Contents, Fusing, GridLaunch, Region, Trap, TrapKind, Usage, Variables};

use super::job::{INPUT, Job, OUTPUT};
use super::programs;

const START: &str = ".shared .align 16 .b8 cells[2048]; .shared .b64 gate; .shared .b32 total;
    .reg .b32 t, s, u, v, turn, round; .reg .b64 phase; .reg .pred p, q, leader; mov.u32 t, %tid.x; mov.b32 x, a; mov.b32 y, b;
    setp.eq.u32 leader, t, 0; @leader mbarrier.init.shared.b64 [gate], 128; mov.b32 turn, 0; bar.sync 0;";

/// What a warp's threads do together. Each leaves a value in `v`.
const EXCHANGES: [&str; 10] = [
    "shfl.sync.bfly.b32 v, x, 7, 31, -1",
    "shfl.sync.up.b32 v|p, y, 3, 0x1000, -1; @p not.b32 v, v",
    "shfl.sync.idx.b32 v, x, y, 31, -1",
    "setp.lt.s32 p, x, 0; vote.sync.ballot.b32 v, p, -1",
    "redux.sync.add.u32 v, y, -1",
    "and.b32 v, x, 3; match.any.sync.b32 v, v, -1",
    "shr.u32 v, t, 4; and.b32 v, v, y; match.all.sync.b32 v|p, v, -1; @p add.u32 v, v, 9",
    "and.b32 u, t, 16; shl.b32 u, 0xffff, u; redux.sync.max.s32 v, x, u",
    "setp.lt.s32 p, y, 0; bar.red.popc.u32 v, 5, p",
    "elect.sync v|p, -1; selp.b32 v, x, v, p",
];

/// Text in which `«»` marks the parts without which there is a race.
pub struct Cooperation(String);

/// A barrier that brings together at least the threads whose numbers differ only in the bits below `span`.
fn barrier(span: u32, label: usize, random: &mut Unstructured) -> Result<String> {
    let choices = [
        (16, "and.b32 u, t, 16; shl.b32 u, 0xffff, u; bar.warp.sync u;".into()),
        (32, "bar.warp.sync -1;".into()),
        (
            32,
            format!(
                "setp.lt.s32 p, y, 0; @p bra ODD{label}; bar.warp.sync -1; bra END{label}; ODD{label}: bar.warp.sync -1; END{label}:"
            ),
        ),
        (64, "shr.u32 u, t, 6; add.u32 u, u, 1; bar.sync u, 64;".into()),
        (128, "bar.sync 0;".into()),
        (
            128,
            format!(
                "setp.lt.u32 p, t, 32; @p bra ODD{label}; barrier.sync 7, 128; bra END{label}; ODD{label}: barrier.sync 7, 128; END{label}:"
            ),
        ),
        (
            128,
            format!(
                "mbarrier.arrive.shared.b64 phase, [gate]; WAIT{label}: mbarrier.try_wait.shared.b64 p, [gate], phase; @!p bra WAIT{label};"
            ),
        ),
    ];
    let fitting = Vec::from_iter(choices.into_iter().filter(|choice| choice.0 >= span));
    Ok(format!("«{}»", random.choose(&fitting)?.1))
}

/// Each thread hands a value that is never the same twice to a partner.
fn handover(label: usize, random: &mut Unstructured) -> Result<String> {
    let distance: u32 = random.int_in_range(1..=127)?;
    let span = (distance + 1).next_power_of_two();
    let write = random.choose(&[
        "st.shared.v4.b32 [s], {x, y, c, turn};",
        "st.shared.b16 [s], x; st.shared.b16 [s+2], y; st.volatile.shared.b32 [s+4], c; st.shared.v2.b32 [s+8], {turn, t};",
        "st.shared.v2.b32 [s+8], {x, turn}; cp.async.ca.shared.global [s], [%in], 8; «cp.async.wait_all;»",
        "st.shared.v2.b32 [s+8], {y, x}; cp.async.ca.shared.global [s], [%in], 8, 3; cp.async.commit_group; «cp.async.wait_group 0;»",
    ])?;
    let read = random.choose(&[
        "ld.shared.b32 v, [u];",
        "ld.shared.u8 v, [u+1];",
        "ld.shared.v2.b32 {v, u}, [u]; xor.b32 v, v, u;",
    ])?;
    let (before, after) = (barrier(span, 2 * label, random)?, barrier(span, 2 * label + 1, random)?);
    Ok(format!(
        "add.u32 turn, turn, 1; mov.u32 s, cells; mad.lo.u32 s, t, 16, s; {write} {before}
        xor.b32 u, t, {distance}; mov.u32 v, cells; mad.lo.u32 u, u, 16, v; {read} {after} st.shared.v2.b32 [s], {{turn, t}}"
    ))
}

impl Cooperation {
    pub fn new(random: &mut Unstructured) -> Result<Cooperation> {
        let mut text = START.to_owned();
        for label in 0..random.int_in_range(1..=6)? {
            let step = match random.int_in_range(0..=5)? {
                0 | 1 => (*random.choose(&EXCHANGES)?).into(),
                2 => "@leader st.shared.b32 [total], 0; «bar.sync 0;» red.shared.add.u32 [total], x; «bar.sync 0;»
                    ld.shared.b32 v, [total]; «bar.sync 0;» @leader st.shared.b32 [total], 1"
                    .into(),
                _ => handover(label, random)?,
            };
            // Threads drift apart between the steps, and some steps are repeated.
            text += &format!(
                "mov.b32 round, 0; STEP{label}: {step}; mad.lo.u32 x, x, 33, v; and.b32 u, x, 3;
                DRIFT{label}: setp.eq.u32 q, u, 0; @q bra ON{label}; sub.u32 u, u, 1; mad.lo.u32 y, y, 5, x; bra DRIFT{label};
                ON{label}: add.u32 round, round, 1; setp.lt.u32 q, round, {}; @q bra STEP{label};",
                random.int_in_range(1..=3)?
            );
        }
        Ok(Cooperation(text + "mov.b64 z, {x, y}"))
    }

    pub fn seeded(count: u64) -> impl Iterator<Item = Cooperation> {
        (0..count).map(|seed| {
            let mut bytes = [0; 64];
            SplitMix64::seed_from_u64(seed).fill_bytes(&mut bytes);
            Cooperation::new(&mut Unstructured::new(&bytes)).unwrap()
        })
    }

    fn job_without(&self, name: &str, missing: usize) -> Job {
        let parts = self.0.split(['«', '»']).enumerate().filter(|&(number, _)| number != missing);
        programs::job(name, "", &String::from_iter(parts.map(|(_, part)| part)))
    }

    pub fn job(&self, name: &str) -> Job {
        self.job_without(name, usize::MAX)
    }

    /// It has no finding and gives the same when tracked, but races once any one marked part is left out.
    pub fn assert_findings_are_exact(&self) {
        let job = self.job("whole");
        assert!(
            run_tracked(&job) == job.run(&job.compile(Fusing::Assembler)),
            "{:?}\n{}",
            run_tracked(&job).err(),
            job.ptx()
        );
        for missing in (1..self.0.split(['«', '»']).count()).step_by(2) {
            let broken = self.job_without("broken", missing);
            assert_eq!(
                run_tracked(&broken).err().map(|trap| trap.kind),
                Some(TrapKind::Race),
                "{}",
                broken.ptx()
            );
        }
    }
}

pub fn run_tracked(job: &Job) -> Result<Vec<u64>, Trap> {
    let (mut input, mut output) = (job.input(), vec![0u64; job.threads * job.columns.len()]);
    let params = [INPUT.to_le_bytes().into(), OUTPUT.to_le_bytes().into(), vec![0; 4]];
    let (grid, block) = ([(job.threads / job.block) as u32, 1, 1], [job.block as u32, 1, 1]);
    let launch = GridLaunch {
        grid,
        block,
        shared_bytes: 0,
        params: &params,
        fuel: 1 << 20,
        only_blocks: None,
        is_tracked: true,
    };
    let mut regions = [(INPUT, Usage::Input, &mut input), (OUTPUT, Usage::Output, &mut output)].map(
        |(address, usage, words)| Region {
            name: "",
            address,
            usage,
            contents: Contents::Dense(bytemuck::cast_slice_mut(words)),
            unwritten: None,
        },
    );
    job.compile(Fusing::Assembler).run(&launch, &mut regions, &mut Variables::default(), None)?;
    Ok(output)
}
