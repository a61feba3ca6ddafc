//! `ulpscope eval`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::exit::Exit;
use super::flags::KernelFlags;
use super::output::JsonList;
use super::values::Values;
use super::{output, tensor_file};
use crate::device::Backend;
use crate::elementwise::check::launches::{Arrangement, Prober};
use crate::elementwise::flush::reported_kind;
use crate::elementwise::generate::Generator;
use crate::elementwise::subject::{Gap, Subject, Trial};
use crate::format::Case;
use crate::judge::Kind;
use crate::report::text;
use crate::results::Example;
use crate::store::files::{self, MIB};
use crate::tensor::evaluate::{Evaluated, evaluate};
use crate::tensor::search::Tried;
use crate::tensor::{self, is_operator};

/// Past 2^24 elements, only some blocks of the launch run.
const MAX_LENGTH: u64 = 1 << 36;

/// Cases are judged and printed this many at a time, so that a long file takes little memory.
const CHUNK: usize = 1 << 15;

#[derive(Args)]
pub struct Eval {
    /// A bundled name, a manifest, or a .ptx, .cubin or .cu file
    #[arg(id = "subject", value_name = "KERNEL")]
    kernel: String,
    #[command(flatten)]
    values: Values,
    /// Take the cases from a file that `cargo fuzz` wrote
    #[arg(long, value_name = "FILE", conflicts_with_all = ["words", "inputs"])]
    artifact: Option<PathBuf>,
    /// Also make one launch of exactly this many elements, repeating the values, and show what it does wrong
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_LENGTH))]
    length: Option<u64>,
    /// Write an operator's outputs to a safetensors file, whatever the verdict
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: KernelFlags,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    example: Example,
    kernel: String,
    device: &'static str,
    /// How the contract is broken, if it is.
    kind: Option<Kind>,
    /// Whether a GPU may give other bits.
    inexact: bool,
    message: Option<String>,
}

/// Prints rows as they come.
struct Printer {
    json: Option<JsonList>,
    /// The kernel of the last rows.
    kernel: Option<String>,
    exit: Exit,
}

impl Printer {
    /// The rows are of one kernel.
    fn print(&mut self, rows: &[Row]) -> Result<()> {
        let Some(first) = rows.first() else { return Ok(()) };
        if rows.iter().any(|row| row.kind.is_some()) {
            self.exit = Exit::Broken;
        }
        if let Some(list) = &mut self.json {
            return list.extend(rows);
        }
        if self.kernel.replace(first.kernel.clone()).as_ref() != Some(&first.kernel) {
            output::remark(format_args!("{} on {}", first.kernel, first.device));
        }
        let remark = |row: &Row| {
            row.kind.map(|kind| format!("FAIL {kind}")).into_iter().chain(row.message.clone()).join(": ")
        };
        output::print(match first.example.case {
            Some(_) => rows
                .iter()
                .map(|row| text::tensor_example(&row.example) + &text::visible(&remark(row)) + "\n")
                .collect(),
            None => text::examples(rows.iter().map(|row| (&row.example, remark(row)))),
        })
    }
}

impl Eval {
    pub fn run(self) -> Result<Exit> {
        let declarations = self.flags.select(std::slice::from_ref(&self.kernel))?;
        let backend = Backend::open(self.flags.device)?.for_short_runs();
        let mut printer = Printer { json: self.json.then(JsonList::default), kernel: None, exit: Exit::Well };
        if let Some(path) = &self.save {
            ensure!(
                matches!(&declarations[..], [only] if is_operator(only)),
                "--save is for one kernel of an operator over tensors; choose it with --dtype or --kernel"
            );
            tensor_file::claim(path, self.values.inputs.as_deref())?;
        }
        for declaration in &declarations {
            if is_operator(declaration) {
                printer.print(
                    &self.operator_rows(&tensor::Subject::new(
                        tensor::Kernel::load(declaration)?,
                        &backend,
                    )?)?,
                )?;
                continue;
            }
            let subject = Subject::new(declaration.load()?, &backend)?;
            let cases = self.cases(&subject)?;
            for cases in cases.chunks(CHUNK) {
                let trials = subject.trials(cases)?;
                let mut rows: Vec<Row> =
                    cases.par_iter().zip(&trials).map(|(case, trial)| row(&subject, case, trial)).collect();
                weigh_fusing(&subject, cases, &trials, &mut rows)?;
                printer.print(&rows)?;
            }
            if let Some(len) = self.length {
                printer.print(&launch_rows(&subject, Arrangement { cases, len: len as usize })?)?;
            }
        }
        printer.json.map(JsonList::close).transpose()?;
        Ok(printer.exit)
    }

    fn operator_rows(&self, subject: &tensor::Subject) -> Result<Vec<Row>> {
        ensure!(
            self.length.is_none(),
            "--length is for elementwise kernels: an operator's sizes follow from its tensors"
        );
        let case = match &self.artifact {
            Some(path) => Tried::new(subject).generator.fuzzed(&files::read(path, 16 * MIB)?),
            None => subject.kernel.reader().case(&self.values.words, self.values.inputs.as_deref())?,
        };
        let Evaluated { rows, outputs } = evaluate(subject, case)?;
        self.save.as_ref().map(|path| tensor_file::save(path, &outputs)).transpose()?;
        let (kernel, device, inexact) = (&subject.kernel.name, subject.device.name(), subject.is_inexact());
        Ok(rows
            .into_iter()
            .map(|(example, kind, message)| Row {
                example,
                kernel: kernel.clone(),
                device,
                kind,
                inexact,
                message,
            })
            .collect())
    }

    fn cases(&self, subject: &Subject) -> Result<Vec<Case>> {
        let kernel = &subject.kernel;
        match &self.artifact {
            Some(path) => Ok(Generator::new(kernel, None)?.cases(&files::read(path, 16 * MIB)?)),
            None => self.values.cases(&kernel.reference, &kernel.inputs),
        }
    }
}

fn row(subject: &Subject, case: &Case, trial: &Trial) -> Row {
    let kernel = &subject.kernel;
    let partial = |got, want| Example::new(&kernel.inputs, kernel.output, case, got, want);
    let want = || subject.truth(case).ok().map(|truth| truth.want);
    let (example, message) = match trial {
        Ok(sample) => (sample.example(kernel), None),
        Err(Gap::Undecided { got }) => {
            (partial(Some(*got), None), Some("the oracle could not decide".into()))
        }
        Err(Gap::Misbehaved(gap)) => (partial(None, want()), Some(gap.message.clone())),
        Err(Gap::NotRun) => {
            (partial(None, want()), Some("not run, after too many launches misbehaved".into()))
        }
    };
    let kind = subject.verdict(case, trial).broken().map(|kind| reported_kind(subject, case, kind));
    Row { example, kernel: kernel.name.clone(), device: subject.device.name(), kind, inexact: false, message }
}

/// Marks the rows whose results depend on a fusing that the CPU device cannot foretell.
fn weigh_fusing(subject: &Subject, cases: &[Case], trials: &[Trial], rows: &mut [Row]) -> Result<()> {
    let (format, lines) = (subject.kernel.output, subject.uncertain_lines().iter().join(", "));
    let Some(fused) = subject.fused()? else { return Ok(()) };
    for (row, trial, other) in itertools::izip!(&mut *rows, trials, fused.trials(cases)?) {
        if let (Ok(own), Ok(other)) = (trial, other)
            && !format.same(own.got, other.got)
        {
            let got = format.decimal(other.got);
            row.message = Some(format!("inexact: {got} if the sums at PTX lines {lines} are fused"));
            (row.inexact, row.kind) = (true, row.kind.or(other.verdict.broken()));
        }
    }
    Ok(())
}

fn launch_rows(subject: &Subject, arrangement: Arrangement) -> Result<Vec<Row>> {
    let kernel = &subject.kernel;
    ensure!(
        arrangement.len.is_multiple_of(kernel.multiple_of()),
        "--length must be a multiple of {}",
        kernel.multiple_of()
    );
    let shares_launch = |case: &Case| kernel.launch_key(case) == kernel.launch_key(&arrangement.cases[0]);
    ensure!(
        arrangement.cases.iter().all(shares_launch),
        "with --length, the cases must agree in what is passed by value"
    );
    let mut prober = Prober::new(subject);
    let flaws = prober.flaws(&arrangement)?;
    let row = |flaw| {
        let kind = prober.verdict(&flaw).broken();
        let finding = prober.finding(&arrangement, flaw);
        Row {
            example: finding.smallest,
            kernel: kernel.name.clone(),
            device: subject.device.name(),
            kind,
            inexact: false,
            message: finding.message,
        }
    };
    Ok(flaws.into_iter().map(row).collect())
}
