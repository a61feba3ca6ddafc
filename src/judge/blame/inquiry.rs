//! From a recorded launch to an explanation.

use anyhow::Result;
use rug::Float;

use super::explanation::{Blame, Explanation, Location};
use super::patterns::{Claim, Patterns};
use super::recorder::Recorder;
use super::replay::Replay;
use super::shares::Analysis;
use crate::judge::kind::Kind;
use crate::ptx::Instruction;

/// A result as the contract sees it.
pub struct Judged<Example> {
    pub example: Example,
    /// Its error, unless its class is wrong.
    pub ulp: Option<f64>,
    pub kind: Option<Kind>,
    /// Whether it is outside the bounds, even if that is a known deviation.
    pub is_wrong: bool,
}

/// What is asked of one result.
pub struct Inquiry<'a, Example> {
    pub kernel: &'a str,
    pub instructions: &'a [Instruction],
    pub claim: Claim<'a>,
    pub truth: Float,
    /// What counts as one ULP.
    pub unit: Float,
    /// The kernel's own result.
    pub got: Judged<Example>,
}

impl<Example> Inquiry<'_, Example> {
    /// `recorder` has watched the launch, and `judge` judges other bits in the result's place.
    pub fn answer(
        self,
        recorder: Recorder,
        judge: impl Fn(u64) -> Result<Judged<Example>>,
    ) -> Result<Explanation<Example>> {
        let Inquiry { instructions, ref truth, ref unit, got, .. } = self;
        let path = recorder.finish()?;
        let (nodes, result) = (&path.nodes[..], path.result);
        let output = nodes[result].actual.format;
        let analysis =
            Analysis { output, truth, unit, nodes, instructions, replay: Replay::new(nodes), result };
        let exact = judge(output.round(&analysis.replay.exact[result]))?;
        let patterns = Patterns::new(&path, instructions, self.claim);
        let spoiler = patterns.spoiler(truth.is_nan()).filter(|_| got.is_wrong && exact.is_wrong);
        let (blames, formula_share) = spoiler.map_or_else(
            || analysis.shares(),
            |(index, cause)| {
                let location = Location::of(&instructions[index]);
                (vec![Blame { location, cause, share: 1.0, ulp: got.ulp, magnified_by: None }], 0.0)
            },
        );
        // An instruction with a small share of a wrong formula's error is not what needs repair.
        let culprit = blames
            .first()
            .filter(|blame| got.is_wrong && (blame.share >= formula_share || blame.magnified_by.is_some()));
        Ok(Explanation {
            kernel: self.kernel.to_owned(),
            example: got.example,
            kind: got.kind,
            exact_arithmetic: exact.example,
            formula_is_wrong: exact.is_wrong && spoiler.is_none(),
            path_is_spoiled: spoiler.is_some(),
            formula_share,
            advice: culprit.and_then(|blame| patterns.advice(blame)),
            instructions: blames,
        })
    }
}
