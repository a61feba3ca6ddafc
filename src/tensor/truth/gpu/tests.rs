//! The GPU's screen against the host's. The executor runs the same PTX where there is no GPU.

use anyhow::{Result, anyhow};

use super::emit::BLOCK;
use super::kernels::Module;
use super::session::Machine;
use super::{Cuda, Modules, Session, can_screen};

use crate::format::{Format, Random};
use crate::ptx::{self, Contents, Fusing, GridLaunch, Program, Region, Usage, Variables};
use crate::tensor::array::Array;
use crate::tensor::catalog::OPERATORS;
use crate::tensor::formula::Formula;
use crate::tensor::truth::Assessment;
use crate::tensor::truth::tests::support::{FORMULAS, Trial, draw, sizes};

#[derive(Default)]
struct Executor {
    buffers: Vec<Vec<u8>>,
    module: Option<ptx::Module>,
}

impl Machine for Executor {
    type Buffer = usize;

    fn is_quick(&self) -> bool {
        true
    }

    fn allocate(&mut self, bytes: usize) -> Result<usize> {
        self.buffers.push(vec![0; bytes]);
        Ok(self.buffers.len() - 1)
    }

    fn address(&self, buffer: &usize) -> u64 {
        (16 + *buffer as u64) << 40
    }

    fn write(&mut self, buffer: &mut usize, bytes: &[u8]) -> Result<()> {
        self.buffers[*buffer][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn read(&mut self, buffer: &usize, count: usize) -> Result<Vec<u64>> {
        Ok(bytemuck::pod_collect_to_vec(&self.buffers[*buffer][..8 * count]))
    }

    fn load(&mut self, _: bool, text: impl FnOnce() -> String) -> Result<()> {
        self.module = Some(ptx::Module::parse(&text())?);
        Ok(())
    }

    fn launch(&mut self, entry: &str, blocks: u32, params: &[u64]) -> Result<()> {
        let program = Program::compile(self.module.as_ref().unwrap(), entry, Fusing::default())?;
        let params: Vec<_> = params.iter().map(|param| param.to_le_bytes().to_vec()).collect();
        let (grid, block) = ([blocks, 1, 1], [BLOCK as u32, 1, 1]);
        let launch = GridLaunch {
            grid,
            block,
            shared_bytes: 0,
            params: &params,
            fuel: 1 << 24,
            only_blocks: None,
            is_tracked: false,
        };
        let regions = self.buffers.iter_mut().zip(16..).map(|(bytes, number): (_, u64)| Region {
            name: "",
            address: number << 40,
            usage: Usage::InOut,
            contents: Contents::Dense(bytes),
            unwritten: None,
        });
        program
            .run(&launch, &mut regions.collect::<Vec<_>>(), &mut Variables::default(), None)
            .map_err(|trap| anyhow!("{trap:?}"))
    }
}

/// What a device makes of these outputs, in the quick way or the other. The quick way may give up.
type Assess<'a> = &'a dyn Fn(&Trial, &[Array], bool) -> Option<Assessment>;

fn assess(machine: impl Machine, trial: &Trial, outputs: &[Array], is_quick: bool) -> Option<Assessment> {
    let oracle = &trial.oracle;
    let mut session = Session::new(machine, &oracle.plan, &oracle.targets, trial.case(), outputs).unwrap();
    let parts = session.pass(&Module::new(&oracle.plan, is_quick)).unwrap()?;
    Some(oracle.conclude(trial.case(), outputs, parts))
}

fn agrees_with_the_host(assess: Assess, rounds: usize, most: usize) {
    let (mut random, mut screened) = (Random::new(19, "formulas"), 0);
    for (number, text) in OPERATORS.iter().map(|operator| operator.name).chain(FORMULAS).enumerate() {
        let formula = Formula::parse(text).unwrap();
        for round in number..number + rounds {
            let dtype = [Format::F32, Format::F16, Format::Bf16][round % 3];
            let sizes = sizes(&formula, if formula.dims.len() > 2 { most / 8 } else { most }, &mut random);
            let trial = Trial::new(text, dtype, draw(&formula, dtype, &sizes, &mut random, round % 2 == 0));
            if !can_screen(&trial.oracle.plan, &trial.oracle.targets) {
                continue;
            }
            let mut outputs = trial.want();
            for (output, index) in
                (0..outputs.len()).flat_map(|output| (0..9000).map(move |index| (output, index)))
            {
                let (array, steps) =
                    (&mut outputs[output], [0, 0, 1, -3, 20, 1 << 12, 1 << 30][random.below(7)]);
                (index < array.len()).then(|| array.set(index, array.format.step(array.get(index), steps)));
            }
            let (host, device) =
                (trial.oracle.assess(trial.case(), &outputs), assess(&trial, &outputs, false).unwrap());
            let counts = |all: &Assessment| {
                let broken: Vec<_> = all.broken.iter().map(|(kind, breach)| (*kind, breach.count)).collect();
                (all.judged, all.unpromised, all.vacuous, all.histogram[..3].iter().sum::<u64>(), broken)
            };
            assert_eq!(counts(&host), counts(&device), "{text} {dtype} {sizes:?}");
            let worst = |all: &Assessment| all.worst.map_or(0.0, |worst| worst.measure.ulp);
            for (host, device) in [(host.error_sum, device.error_sum), (worst(&host), worst(&device))] {
                assert!((host - device).abs() <= 1e-3 * (1.0 + host), "{text} {dtype} {sizes:?}");
            }
            screened += 1;
        }
    }
    assert!(screened > 30 * rounds);
}

fn the_quick_product_passes_only_what_is_right(assess: Assess, [m, k, n]: [usize; 3]) {
    let mut random = Random::new(20, "formulas");
    let batched = "a[h,m,k], b[k,h,n] -> out[n,h,m]: sum[k](a * b)";
    for (text, dtype, sizes) in
        [("linear", Format::F32, &[m, k, n][..]), (batched, Format::F16, &[2, n, k, 5])]
    {
        let trial =
            Trial::new(text, dtype, draw(&Formula::parse(text).unwrap(), dtype, sizes, &mut random, true));
        let mut outputs = trial.want();
        let worst = assess(&trial, &outputs, true).unwrap().worst.unwrap();
        let confirmed = trial.oracle.confirm(trial.case(), &outputs, 0, worst.index);
        assert!(
            worst.slack <= confirmed.slack && worst.slack > confirmed.slack / 100.0,
            "{worst:?} {confirmed:?}"
        );
        let last = trial.oracle.confirm(trial.case(), &outputs, 0, outputs[0].len() - 1);
        outputs[0].set(last.index, dtype.step(dtype.nearest(last.truth + 5.0 * last.slack), 6));
        assert_eq!(assess(&trial, &outputs, true), None);
    }
}

#[test]
fn on_the_executor_the_screen_agrees_with_the_host() {
    agrees_with_the_host(
        &|trial, outputs, is_quick| assess(Executor::default(), trial, outputs, is_quick),
        1,
        40,
    );
}

#[test]
fn on_the_executor_the_quick_product_passes_only_what_is_right() {
    let assess: Assess = &|trial, outputs, is_quick| assess(Executor::default(), trial, outputs, is_quick);
    the_quick_product_passes_only_what_is_right(assess, [3, 43, 131]);
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_the_screen_agrees_with_the_host() {
    let assess: Assess =
        &|trial, outputs, is_quick| assess(Cuda::new(&Modules::default()).unwrap(), trial, outputs, is_quick);
    the_quick_product_passes_only_what_is_right(assess, [300, 1003, 131]);
    agrees_with_the_host(assess, 2, 200);
}
