//! `eval` and `ref`: one given case, with a kernel or without.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::array::Array;
use super::case::{Case, View};
use super::example::{in_full, line, with_inputs};
use super::formula::Formula;
use super::given::Reader;
use super::launching::{Arguments, Passing};
use super::notation;
use super::subject::{Subject, evidence};
use super::summary::Sourced;
use super::truth::{Oracle, Settings, Want};
use crate::format::Format;
use crate::judge::Kind;

use crate::results::{Example, OutputTensor};

/// What a kernel gave for one case.
pub struct Evaluated {
    /// The worst result of each kind of fault, or of all if there is none.
    pub rows: Vec<(Example, Option<Kind>, Option<String>)>,
    /// Each output by name, unless the launch gave none.
    pub outputs: Vec<(String, Array)>,
}

pub fn evaluate(subject: &Subject, case: Case) -> Result<Evaluated> {
    let kernel = &subject.kernel;
    kernel.shapes.check(&case.sizes).context("the kernel cannot be launched with these sizes")?;
    let trial = subject.trial(&case)?;
    if let Some(reason) = &trial.refusal {
        bail!("{} declined the case: {reason}", kernel.name);
    }
    ensure!(!trial.is_lost, "an earlier fault or timeout left the device unusable");
    let outsider =
        kernel.contract.outsider(&kernel.formula, &case).map(|input| &kernel.formula.inputs[input].name);
    let sourced = Sourced { case: Arc::new(case), source: "given" };
    let mut rows = Vec::new();
    for flaw in &trial.flaws {
        let excuse = match (flaw.known, outsider) {
            (Some(known), _) => Some(format!("a known deviation: {}", kernel.contract.known[known].reason)),
            (None, Some(input)) if flaw.kind.is_of_a_value() => {
                Some(format!("nothing is promised, as `{input}` is outside the domain"))
            }
            _ => None,
        };
        let kind = excuse.is_none().then_some(flaw.kind);
        let what = flaw.message.clone().unwrap_or_else(|| format!("{} wrong result(s)", flaw.count));
        rows.push((
            in_full(subject, &sourced, &trial, flaw.element.as_ref()),
            kind,
            Some([what].into_iter().chain(excuse).join("; ")),
        ));
    }
    if let Some(assessment) =
        trial.assessment.as_ref().filter(|assessment| rows.is_empty() || assessment.undecided > 0)
    {
        let counts = [
            (assessment.judged, "judged"),
            (assessment.unpromised + assessment.vacuous, "for which nothing is promised"),
            (assessment.undecided, "that the oracle could not decide"),
        ];
        let message = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} result(s) {what}"))
            .join(", ");
        let kind = (assessment.undecided > 0 && outsider.is_none()).then_some(Kind::Unjudged);
        rows.push((in_full(subject, &sourced, &trial, assessment.worst.as_ref()), kind, Some(message)));
    }
    let names = subject.made.iter().map(|&output| kernel.formula.outputs[output].name.clone());
    Ok(Evaluated { rows, outputs: names.zip(trial.outputs).collect() })
}

/// An operator in given formats, with no kernel.
pub struct Reference {
    formula: Arc<Formula>,
    arguments: Arguments,
    dtype: Format,
}

impl Reference {
    pub fn new(function: &str, dtype: Format, out_dtype: Option<Format>) -> Result<Self> {
        let formula = Arc::new(Formula::parse(function)?);
        Ok(Reference {
            arguments: Arguments::parse(None, &formula, (dtype, out_dtype), Passing::Arrays)?,
            formula,
            dtype,
        })
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader {
            formula: &self.formula,
            formats: &self.arguments.input_formats,
            fixed: Vec::new(),
            usual_view: View::Dense,
        }
    }

    /// The correctly rounded outputs, as an example and by name.
    pub fn truth(&self, case: &Case) -> Result<(Example, Vec<(String, Array)>)> {
        let Arguments { input_formats, output_formats, .. } = &self.arguments;
        let oracle =
            Oracle::new(self.formula.clone(), input_formats, output_formats, Settings::of(self.dtype))?;
        let mut shown = with_inputs(&self.formula, case);
        let mut outputs = Vec::new();
        for (output, Want { array, is_promised }) in
            self.formula.outputs.iter().zip(oracle.want(evidence(case)))
        {
            let name = output.name.clone();
            shown.lines.push((name.clone(), line(&array, |index| is_promised[index])));
            let want = notation::json(&array, |index| is_promised[index]);
            shown.outputs.insert(name.clone(), OutputTensor { got: serde_json::Value::Null, want });
            outputs.push((name, array));
        }
        Ok((Example { case: Some(Box::new(shown)), ..Example::default() }, outputs))
    }
}
