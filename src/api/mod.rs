//! The small interface for a crate's own tests and fuzz targets.

mod closure;
mod operator;

pub use closure::Element;
pub use operator::Tensors;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::device::{Backend, Choice, Device};
use crate::elementwise::check::Effort;
use crate::elementwise::subject::Subject;
use crate::format::Format;
use crate::kernel::{Declaration, Image, Spec, manifest};
use crate::report::text;
use crate::results::Outcome;
use crate::results::snapshot::Observation;
use crate::suite::fuzz::Fuzzer;
use crate::suite::job::{Job, Judged};
use crate::suite::run::judge_each;
use crate::suite::{elementwise, operators};
use crate::tensor;
use closure::{ClosureDevice, unpack};
use operator::OperatorDevice;

/// What messages call PTX that comes as text.
const INLINE_SOURCE: &str = "kernel.ptx";

/// Kernels to judge, and what they promise. Mistakes in the description surface when it is run.
#[must_use = "a check does nothing until `assert`, `run` or `fuzzer` is called"]
pub struct Check {
    code: Code,
    /// The kernel's keys, as in a manifest.
    keys: Result<toml::Table>,
    device: Choice,
    effort: Effort,
}

enum Code {
    Manifest(PathBuf),
    File(PathBuf),
    Ptx(String),
    Closure { inputs: Vec<Format>, device: Box<dyn Device> },
    Operator(Box<operator::Compute>),
}

enum Kernels {
    Declared(Vec<Declaration>, Backend),
    Closure(Box<Subject>),
    Operator(Box<tensor::Subject>),
}

impl Check {
    fn new(code: Code) -> Self {
        Check { code, keys: Ok(toml::Table::new()), device: Choice::Auto, effort: Effort::Full }
    }

    fn computing(code: Code, function: &str, dtype: Format) -> Self {
        Check::new(code).key("function", function).key("dtype", dtype.name())
    }

    /// Every kernel of a manifest, against its contract and against the snapshots that the command line keeps.
    pub fn manifest(path: impl AsRef<Path>) -> Self {
        Check::new(Code::Manifest(path.as_ref().to_owned()))
    }

    /// PTX text that computes `function`: a name from the catalog, an expression in `x`, `y` and `z`, or a
    /// formula over tensors.
    pub fn ptx(function: &str, dtype: Format, text: impl Into<String>) -> Self {
        Check::computing(Code::Ptx(text.into()), function, dtype)
    }

    /// A `.ptx`, `.cubin` or `.cu` file that computes `function`.
    pub fn file(function: &str, dtype: Format, path: impl AsRef<Path>) -> Self {
        Check::computing(Code::File(path.as_ref().to_owned()), function, dtype)
    }

    /// A closure that fills its second slice with `function` of its first. A panic is a `fault` finding.
    pub fn unary<In: Element, Out: Element>(
        function: &str,
        compute: impl Fn(&[In], &mut [Out]) + Send + Sync + 'static,
    ) -> Self {
        let compute = Box::new(move |columns: &[&[u8]], out: &mut [Out]| compute(&unpack(columns[0]), out));
        Check::closure(function, vec![In::FORMAT], ClosureDevice { compute })
    }

    /// Like [`Check::unary`], for a function of `x` and `y`.
    pub fn binary<X: Element, Y: Element, Out: Element>(
        function: &str,
        compute: impl Fn(&[X], &[Y], &mut [Out]) + Send + Sync + 'static,
    ) -> Self {
        let compute = Box::new(move |columns: &[&[u8]], out: &mut [Out]| {
            compute(&unpack(columns[0]), &unpack(columns[1]), out)
        });
        Check::closure(function, vec![X::FORMAT, Y::FORMAT], ClosureDevice { compute })
    }

    /// A closure that computes an operator over tensors: a name from the catalog, or a formula.
    ///
    /// ```
    /// use ulpscope::{Check, Format};
    ///
    /// let check = Check::operator("sum", Format::F32, |tensors| {
    ///     let x: Vec<f32> = tensors.get("x");
    ///     let sums: Vec<f32> = x.chunks(tensors.size("cols")).map(|row| row.iter().sum()).collect();
    ///     tensors.set("out", &sums);
    /// });
    /// check.dim("cols=1..4096").quick().assert();
    /// ```
    pub fn operator(
        function: &str,
        dtype: Format,
        compute: impl Fn(&mut Tensors) + Send + Sync + 'static,
    ) -> Self {
        Check::computing(Code::Operator(Box::new(compute)), function, dtype)
    }

    fn closure<Out: Element>(function: &str, inputs: Vec<Format>, device: ClosureDevice<Out>) -> Self {
        let dtype = inputs[0];
        let code = Code::Closure { inputs, device: Box::new(device) };
        Check::computing(code, function, dtype).key("out_dtype", Out::FORMAT.name())
    }

    fn key(mut self, key: &str, value: impl Into<toml::Value>) -> Self {
        if let Ok(keys) = &mut self.keys {
            keys.insert(key.into(), value.into());
        }
        self
    }

    /// The entry to launch, by its symbol or its C++ name. Needless if there is only one.
    pub fn entry(self, name: &str) -> Self {
        self.key("entry", name)
    }

    /// The entry's parameters, such as `in,out,u32:n`, or a preset such as `candle`.
    pub fn args(self, list: &str) -> Self {
        self.key("args", list)
    }

    /// An operator's grid and block, as expressions of its sizes: `ceil(n/16),ceil(m/16)` and `16,16`.
    pub fn launch(self, grid: &str, block: &str) -> Self {
        self.key("grid", grid).key("block", block)
    }

    /// Confines a size of an operator: `heads=1`, `depth=1..32`, or `cols=8..65536:8` for multiples of 8.
    pub fn dim(self, limit: &str) -> Self {
        let earlier = self.keys.as_ref().ok().and_then(|keys| keys.get("dim"));
        let earlier =
            earlier.map(|limits| limits.as_array().cloned().unwrap_or_else(|| vec![limits.clone()]));
        self.key("dim", [earlier.unwrap_or_default(), vec![limit.into()]].concat())
    }

    /// The bound in ULP. The default is 4.
    pub fn max_ulp(self, bound: f64) -> Self {
        self.key("max_ulp", bound)
    }

    /// The range `LO..HI` of the first argument, outside which nothing is promised.
    pub fn domain(self, range: &str) -> Self {
        self.key("domain", range)
    }

    /// Any other keys of a manifest, in TOML: `flush_outputs = true`, `[[known]]` tables and so on.
    /// A key replaces an earlier one of the same name.
    pub fn with(mut self, toml: &str) -> Self {
        self.keys = self.keys.and_then(|mut keys| {
            keys.extend(toml.parse::<toml::Table>()?);
            Ok(keys)
        });
        self
    }

    /// Where PTX runs. The default is the GPU if there is one.
    pub fn device(self, device: Choice) -> Self {
        Check { device, ..self }
    }

    /// Searches an eighth as far. The snapshot is the same.
    pub fn quick(self) -> Self {
        Check { effort: Effort::Quick, ..self }
    }

    /// Judges the kernels. An error means that one could not run; a broken contract is in the [`Report`].
    pub fn run(self) -> Result<Report> {
        let job = Job::check(self.effort);
        let mut report = Report { outcomes: Vec::new(), observations: Vec::new() };
        let mut add = |Judged { mut outcome, observation }| {
            outcome.rank_findings();
            report.outcomes.push(outcome);
            report.observations.push(observation.context("the default seed gives an observation")?);
            Ok(())
        };
        match self.kernels()? {
            Kernels::Declared(declarations, backend) => {
                judge_each(&declarations, &backend, &job, |_, judged| add(judged?))?
            }
            Kernels::Closure(subject) => add(elementwise::judge(*subject, &job)?)?,
            Kernels::Operator(subject) => add(operators::judge(*subject, &job)?)?,
        }
        Ok(report)
    }

    /// Judges the kernels, for a test.
    ///
    /// # Panics
    ///
    /// If a kernel cannot run, breaks its contract, or differs at all from its manifest's snapshot.
    #[track_caller]
    pub fn assert(self) -> Report {
        let report = match self.run() {
            Ok(report) => report,
            Err(error) => panic!("{error:#}"),
        };
        let has_drifted = |outcome: &Outcome| outcome.snapshot.as_ref().is_some_and(|drift| drift.changed);
        let describe = |outcome: &Outcome| {
            let advice =
                if has_drifted(outcome) { "  `ulpscope check --accept` updates its snapshot\n" } else { "" };
            text::plain_outcome(outcome) + advice
        };
        let failed = report.outcomes.iter().filter(|outcome| !outcome.passed() || has_drifted(outcome));
        let failures: String = failed.map(describe).collect();
        assert!(failures.is_empty(), "\n{failures}");
        report
    }

    /// The state of a fuzz target, whose [`Fuzzer::run`] judges the cases that some bytes decode to.
    pub fn fuzzer(self) -> Result<Fuzzer> {
        match self.kernels()? {
            Kernels::Declared(declarations, backend) => Fuzzer::on(&declarations, &backend),
            Kernels::Closure(subject) => Fuzzer::new(vec![*subject], Vec::new()),
            Kernels::Operator(subject) => Fuzzer::new(Vec::new(), vec![*subject]),
        }
    }

    fn kernels(self) -> Result<Kernels> {
        let keys = self.keys?;
        let describe = |source: Option<PathBuf>| -> Result<Declaration> {
            Ok(Declaration::from_flags(Spec { source, ..keys.clone().try_into()? }, Vec::new()))
        };
        let declarations = match self.code {
            Code::Manifest(path) => {
                ensure!(keys.is_empty(), "the keys of {} belong in that file", path.display());
                manifest::read(&path)?
            }
            Code::File(path) => vec![describe(Some(path))?],
            Code::Ptx(text) => {
                let mut declaration = describe(Some(INLINE_SOURCE.into()))?;
                declaration.images.provide(INLINE_SOURCE.into(), Image::from_ptx(text, INLINE_SOURCE)?);
                let spec = &mut declaration.spec;
                spec.name = spec.name.take().or(spec.entry.clone()).or(spec.function.clone());
                vec![declaration]
            }
            Code::Operator(compute) => {
                ensure!(!keys.contains_key("args"), "a closure takes its tensors by name, not by `args`");
                let kernel = tensor::Kernel::on_host(&describe(None)?)?;
                let device = Box::new(OperatorDevice { formula: kernel.formula.clone(), compute });
                return Ok(Kernels::Operator(Box::new(tensor::Subject::on(kernel, device)?)));
            }
            Code::Closure { inputs, device } => {
                let kernel = describe(None)?.load_host(&inputs)?;
                return Ok(Kernels::Closure(Box::new(Subject { kernel, device })));
            }
        };
        Ok(Kernels::Declared(declarations, Backend::open(self.device)?))
    }
}

/// What a [`Check`] found. It displays as a snapshot, which is the same on every run and on both devices.
pub struct Report {
    /// The result for each kernel, as `ulpscope check --json` prints it.
    pub outcomes: Vec<Outcome>,
    observations: Vec<Observation>,
}

impl Report {
    /// Whether every kernel keeps its contract, and is no worse than its manifest's snapshot.
    pub fn passed(&self) -> bool {
        self.outcomes.iter().all(Outcome::passed)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = self.observations.as_slice() {
            return only.fmt(f);
        }
        let mut all = self.outcomes.iter().zip(&self.observations);
        all.try_for_each(|(outcome, observation)| writeln!(f, "[{:?}]\n{observation}", outcome.name))
    }
}
