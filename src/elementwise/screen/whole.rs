//! A screen for a whole function: a curve, and a program for where that has gaps.

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::piece::{self, Piece};
use super::program::{Arguments, Library, Program};
use super::{curve, oscillation};
use crate::format::{Case, Format, Interval, Value};
use crate::judge::Enclosure;
use crate::oracle::{Expr, Reference, Relation};
use crate::store::cache::Cache;

#[derive(Clone)]
pub struct Screen {
    /// The function whose values it encloses.
    pub reference: Reference,
    pub inputs: Vec<Format>,
    /// Pieces over the first argument. Where a piece is unknown, `program` takes over.
    pub curve: Vec<Piece>,
    pub program: Program,
    pub library: Library,
}

impl Screen {
    /// A screen for results in `output`, good at least where the first argument is in `wanted`.
    pub fn new(
        reference: &Reference,
        inputs: &[Format],
        output: Format,
        wanted: &[Interval],
        cache: &Cache,
    ) -> Result<Self> {
        // A `bool` is true for all but zero.
        let operands = [
            reference.expression().clone(),
            Expr::Number(0.into()),
            Expr::Number(1.into()),
            Expr::Number(0.into()),
        ];
        let is_true = Reference::from_expression(Expr::Where(Relation::NotEqual, operands.into()));
        let reference = if output == Format::Bool { &is_true } else { reference };
        let curve = match inputs {
            [input] => curve::direct(reference, *input, output, wanted, cache)?,
            _ => vec![Piece::ranging(0, Enclosure::UNKNOWN)],
        };
        let lasts = curve[1..].iter().map(|next| next.first - 1).chain([inputs[0].mask()]);
        let gaps = curve.iter().zip(lasts).filter(|(piece, _)| piece.range.is_unknown());
        let gaps = gaps.map(|(piece, last)| Interval { first: piece.first, last });
        let gaps = gaps.filter(|gap| wanted.iter().any(|run| run.intersect(*gap).is_some())).collect_vec();
        let mut library = Library::default();
        let program = if gaps.is_empty() {
            library.add_unknown()
        } else {
            let tail_only =
                inputs.len() == 1 && gaps.iter().all(|&gap| oscillation::is_rapid(reference, inputs[0], gap));
            library.add(reference, inputs, tail_only, cache)?
        };
        Ok(Screen { reference: reference.clone(), inputs: inputs.to_vec(), curve, program, library })
    }

    /// The index in `curve` of the piece that holds a rank of the first argument.
    pub fn locate(&self, rank: u64) -> usize {
        piece::locate(&self.curve, rank)
    }

    #[inline(always)]
    pub fn arguments(&self, case: &Case) -> Arguments {
        let value = |index: usize| self.inputs.get(index).map_or(0.0, |format| format.to_f64(case[index]));
        [Enclosure::point(value(0)), Enclosure::point(value(1)), Enclosure::point(value(2))]
    }

    pub fn enclose(&self, case: &Case) -> Enclosure {
        let arguments = self.arguments(case);
        match &self.curve[self.locate(self.inputs[0].rank(case[0]))] {
            piece if piece.range.is_unknown() => self.library.run(self.program, &arguments),
            piece => piece.at(arguments[0].low),
        }
    }

    /// Fails unless the screen's enclosure holds the oracle's value for `case`.
    pub fn verify(&self, case: &Case) -> Result<()> {
        let reference = &self.reference;
        let args = self.inputs.iter().zip(case).map(|(&format, &bits)| Value { format, bits }).collect_vec();
        let Ok(truth) = reference.truth(&args[..reference.arity()], Format::F64) else { return Ok(()) };
        let (claim, truth) = (self.enclose(case), Enclosure::of(&truth));
        ensure!(
            claim.meets(truth),
            "the screen for {reference} failed its check at {}: it says {:e} to {:e}, and MPFR says {:e}",
            args.iter().map(|arg| arg.format.hex(arg.bits)).join(", "),
            claim.low,
            claim.high,
            truth.low,
        );
        Ok(())
    }
}
