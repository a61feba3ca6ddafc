//! `explain` for one input of an elementwise kernel.

use anyhow::{Context, Result};
use rug::Float;

use super::batch::Batch;
use super::flush::reported_kind;
use super::subject::Subject;
use super::trace::writers;
use crate::device::CpuDevice;
use crate::format::{Case, Value};
use crate::judge::blame::{Claim, Explanation, Followed, Inquiry, Judged, Place, Recorder};
use crate::judge::contract::Verdict;
use crate::judge::ulp_exponent;
use crate::oracle::Undecided;
use crate::results::Example;

pub use crate::judge::blame::Diagnosis;

pub fn explain(subject: &Subject, case: &Case) -> Result<Explanation<Example>> {
    if let Some(twin) = subject.twin()
        && twin.outputs(&[*case])? == subject.outputs(&[*case])?
    {
        return explain(&twin, case);
    }
    let (kernel, args, len) = (&subject.kernel, subject.kernel.args(case), subject.kernel.whole_blocks());
    let executor = subject.device.executor().context("explain needs PTX that the CPU device can run, or code that only hands its arguments to one launch of some")?;
    let thread = writers(kernel, executor, case, len)?[0].context("the kernel did not write its result")?;
    let (format, buffer) = (kernel.output, CpuDevice::address(kernel.signature.output_buffer()));
    let mut recorder = Recorder::new(Followed::Thread(thread), Place { buffer, index: 0, format });
    let mut batch = Batch::of(kernel, &[*case], len);
    executor.observe(&mut batch.launch, &mut recorder)?;

    let judge = |bits| {
        let sample = subject.judge(case, bits).map_err(|_| Undecided)?;
        Ok(Judged {
            example: sample.example(kernel),
            ulp: sample.measure.finite_ulp(),
            kind: sample.verdict.broken(),
            is_wrong: sample.verdict != Verdict::Pass,
        })
    };
    let bits = format.load(batch.results(), 0);
    let (got, truth) = (judge(bits)?, kernel.reference.truth_for(&args, Value { format, bits })?);
    let inquiry = Inquiry {
        kernel: &kernel.name,
        instructions: executor.program.instructions(),
        claim: Claim::Function { reference: kernel.reference.expression(), args: &args },
        truth: truth.to_float(),
        unit: Float::with_val(1, 1) << if truth.hi.is_finite() { ulp_exponent(format, &truth) } else { 0 },
        got: Judged { kind: got.kind.map(|kind| reported_kind(subject, case, kind)), ..got },
    };
    inquiry.answer(recorder, judge)
}

/// What is most to blame for the result of `case`. Nothing where [`explain`] cannot work, as without PTX.
pub fn diagnose(subject: &Subject, case: &Case) -> Option<Diagnosis> {
    Some(explain(subject, case).ok()?.diagnosis())
}
