//! The tests that kernels for operators usually get: one shape, one distribution, one tolerance.

use anyhow::Result;
use ulpscope::internals::device::RunError;
use ulpscope::internals::format::{Format, Random};
use ulpscope::internals::judge::Kind;
use ulpscope::internals::tensor::Subject;
use ulpscope::internals::tensor::array::Array;
use ulpscope::internals::tensor::case::{Case, View};
use ulpscope::internals::tensor::extreme::Extreme;
use ulpscope::internals::tensor::formula::Role;
use ulpscope::internals::tensor::generate::{normal, unit};
use ulpscope::internals::tensor::subject::evidence;

#[derive(Clone, Copy)]
pub enum Test {
    KernelBench,
    LlamaCpp,
    TorchTesting,
}

impl Test {
    pub const ALL: [Test; 3] = [Test::KernelBench, Test::LlamaCpp, Test::TorchTesting];

    pub fn name(self) -> &'static str {
        ["KernelBench's test", "llama.cpp's test", "torch.testing"][self as usize]
    }

    pub fn case(self, subject: &Subject) -> Case {
        let (kernel, random) = (&subject.kernel, &mut Random::new(0, "usual"));
        let usual = |name: &str| match name {
            "heads" => 2,
            "rows" => 16,
            "cols" => 1024,
            _ => 64,
        };
        let sizes = kernel
            .shapes
            .nearest(&kernel.formula.dims.iter().map(|dim| usual(&dim.name)).collect::<Vec<_>>());
        let inputs =
            kernel.formula.inputs.iter().zip(&kernel.arguments().input_formats).map(|(input, &format)| {
                Array::from_fn(format, input.shape(&sizes), |_| {
                    match (input.role, input.name.as_str(), self) {
                        (Role::Index(dim), ..) => random.below(sizes[dim]) as f64,
                        (_, "eps", _) => 1e-5,
                        (_, "scale", _) => 0.125,
                        (Role::Within(..), ..) | (.., Test::LlamaCpp) => 2.0 * unit(random) - 1.0,
                        (.., Test::KernelBench) => unit(random),
                        (.., Test::TorchTesting) => normal(random),
                    }
                })
            });
        Case { inputs: inputs.collect(), sizes, view: View::Dense }
    }

    /// A test sees a crash, a hang or a stray access, but not a race or an unset read that changes no result.
    pub fn fails(self, subject: &Subject, case: &Case) -> Result<bool> {
        let mut launch = subject.kernel.shapes.launch(case)?;
        match launch.run_once(&*subject.device) {
            Ok(()) => {}
            Err(RunError::Misbehaved(fault)) => {
                return Ok(!matches!(fault.kind, Kind::Race | Kind::Uninitialized | Kind::Clobber));
            }
            Err(error) => return Err(error.into()),
        }
        let wants = subject.oracle(&case.sizes, Extreme::Ordinary).want(evidence(case));
        let mut outputs = subject
            .kernel
            .arguments()
            .results(&subject.kernel.formula, &case.sizes, &launch)
            .into_iter()
            .zip(wants);
        Ok(outputs.any(|(got, want)| !self.is_close(&got, &want.array, subject.kernel.shapes.has_products())))
    }

    fn is_close(self, got: &Array, want: &Array, is_product: bool) -> bool {
        let pairs = || (0..got.len()).map(|index| (got.to_f64(index), want.to_f64(index)));
        let all_close = |relative: f64, absolute: f64| {
            pairs().all(|(a, b)| (a - b).abs() <= absolute + relative * b.abs())
        };
        match (self, got.format) {
            // Codes may differ by one, as their tests allow.
            (_, format) if !format.is_float() => all_close(0.0, 1.0),
            (Test::KernelBench, Format::F32) => all_close(1e-4, 1e-4),
            (Test::KernelBench, _) => all_close(1e-2, 1e-2),
            (Test::TorchTesting, Format::F32) => all_close(1.3e-6, 1e-5),
            (Test::TorchTesting, Format::F16) => all_close(1e-3, 1e-5),
            (Test::TorchTesting, _) => all_close(1.6e-2, 1e-5),
            (Test::LlamaCpp, _) => {
                let (error, size) = pairs()
                    .fold((0.0, 0.0), |(error, size), (a, b)| (error + (a - b) * (a - b), size + b * b));
                error <= size * if is_product { 5e-4 } else { 1e-7 }
            }
        }
    }
}
