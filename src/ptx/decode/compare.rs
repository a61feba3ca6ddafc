//! Comparisons and selections.

use super::Decoder;
use crate::format::Format;
use crate::ptx::{Class, Condition, Error, IntegerKind, Operand, Operation, Type};

const PREDICATE: Type = Type { format: Format::Bool, packed: false };

/// Whether a comparison holds for less, equal, greater and unordered.
fn outcomes(name: &str) -> Option<[bool; 4]> {
    let (ordered, unordered) = match name {
        "nan" => return Some([false, false, false, true]),
        "num" => return Some([true, true, true, false]),
        _ => name.strip_suffix('u').map_or((name, false), |ordered| (ordered, true)),
    };
    Some(match ordered {
        "eq" => [false, true, false, unordered],
        "ne" => [true, false, true, unordered],
        "lt" | "lo" => [true, false, false, unordered],
        "le" | "ls" => [true, true, false, unordered],
        "gt" | "hi" => [false, false, true, unordered],
        "ge" | "hs" => [false, true, true, unordered],
        _ => return None,
    })
}

/// A comparison with its sources, and the predicate that its outcome is then combined with.
struct Clause {
    comparison: Condition,
    sources: Vec<Operand>,
    combine: Option<(IntegerKind, Operand)>,
}

impl Decoder<'_, '_> {
    fn clause(&mut self) -> Result<Clause, Error> {
        let [less, equal, greater, unordered] =
            self.take_with(outcomes).ok_or_else(|| self.unsupported("its comparison is unknown"))?;
        let logic = self.take_one_of(&[
            ("and", IntegerKind::And),
            ("or", IntegerKind::Or),
            ("xor", IntegerKind::Xor),
        ]);
        let ty = self.take_type()?;
        let comparison = Condition { ty, less, equal, greater, unordered, ftz: self.take("ftz") };
        let mut sources = self.sources(&[ty, ty, PREDICATE][..2 + usize::from(logic.is_some())])?;
        let combine = logic.and_then(|logic| Some((logic, sources.pop()?)));
        Ok(Clause { comparison, sources, combine })
    }

    /// The clause's outcome for each half of a packed type; else the outcome, then that of its opposite.
    fn evaluate(&mut self, clause: Clause, count: usize) -> Vec<Operand> {
        let Clause { comparison, sources, combine } = clause;
        let halves = 1 + usize::from(comparison.ty.packed);
        let results: Vec<_> = (0..halves).map(|_| self.builder.temporary(1)).collect();
        let mut values: Vec<_> = results.iter().copied().map(Operand::Register).collect();
        self.builder.emit_guarded(None, Operation::Compare(comparison), sources, results);
        let mut logic = |kind, sources| self.builder.compute(Operation::Integer(kind, PREDICATE), sources, 1);
        if count > halves {
            values.push(logic(IntegerKind::Not, vec![values[0]]));
        }
        match combine {
            Some((kind, other)) => values.into_iter().map(|value| logic(kind, vec![value, other])).collect(),
            None => values,
        }
    }

    pub(super) fn set_predicate(&mut self) -> Result<(), Error> {
        let clause = self.clause()?;
        let results = self.builder.elements(&self.arguments[0])?;
        if results.len() == 1 && clause.combine.is_none() && !clause.comparison.ty.packed {
            return self.finish(Operation::Compare(clause.comparison), clause.sources, PREDICATE);
        }
        if !(1..=2).contains(&results.len()) {
            return Err(self.wrong_count());
        }
        for (result, value) in results.iter().zip(self.evaluate(clause, results.len())) {
            let result = self.builder.result(result, PREDICATE)?;
            self.builder.emit(Operation::Move(PREDICATE), vec![value], vec![result]);
        }
        Ok(())
    }

    pub(super) fn set(&mut self) -> Result<(), Error> {
        let to = self.take_type()?;
        let clause = self.clause()?;
        let is_packed = clause.comparison.ty.packed;
        if (is_packed && to.width() != 32) || (to.packed && !is_packed) {
            return Err(self.unsupported("its types do not go together"));
        }
        let element = if is_packed { Type::bits(16) } else { to };
        let truth =
            if to.format.is_float() { to.format.nearest(1.0) } else { u64::MAX } & element.format.mask();
        let choices = |holds| vec![Operand::Constant(truth), Operand::Constant(0), holds];
        let values = self.evaluate(clause, 1);
        if !is_packed {
            return self.finish(Operation::Select(to), choices(values[0]), to);
        }
        let halves =
            values.iter().map(|&holds| self.builder.compute(Operation::Select(element), choices(holds), 16));
        let halves = halves.collect();
        self.finish(Operation::Pack(element), halves, to)
    }

    pub(super) fn select(&mut self) -> Result<(), Error> {
        let ty = self.take_type()?;
        self.simple(Operation::Select(ty), ty, &[ty, ty, PREDICATE])
    }

    pub(super) fn select_by_sign(&mut self) -> Result<(), Error> {
        let to = self.take_type()?;
        let ty = self.require_one_of(&[("s32", Format::I32), ("f32", Format::F32)])?.into();
        let mut sources = self.sources(&[to, to, ty])?;
        let ftz = self.take("ftz");
        let comparison = Condition { ty, less: false, equal: true, greater: true, unordered: false, ftz };
        sources[2] =
            self.builder.compute(Operation::Compare(comparison), vec![sources[2], Operand::Constant(0)], 1);
        self.finish(Operation::Select(to), sources, to)
    }

    pub(super) fn test(&mut self) -> Result<(), Error> {
        let class = self.require_one_of(&[
            ("finite", Class::Finite),
            ("infinite", Class::Infinite),
            ("number", Class::Number),
            ("notanumber", Class::NotANumber),
            ("normal", Class::Normal),
            ("subnormal", Class::Subnormal),
        ])?;
        let format = self.require_one_of(&[("f32", Format::F32), ("f64", Format::F64)])?;
        self.simple(Operation::Test(class, format), PREDICATE, &[format.into()])
    }
}
