//! One entry of the catalog.

use std::fmt;

use crate::oracle::real::Real;

/// The highest degree of a polynomial.
pub const MAX_DEGREE: u32 = 1024;

/// What an argument of a function stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Real,
    /// An integer from 0 to [`MAX_DEGREE`].
    Degree,
    /// Any real number, but in practice one near 1.
    Parameter,
}

#[derive(Clone, Copy)]
pub(super) enum Evaluation {
    Unary(fn(&Real) -> Real),
    Binary(fn(&Real, &Real) -> Real),
    Ternary(fn(&Real, &Real, &Real) -> Real),
}

#[derive(Clone, Copy)]
pub(crate) enum Derivative {
    /// Expressions in `x`, `y` and `z`: one for each argument. An empty one is not known.
    Formulas(&'static [&'static str]),
    /// The derivative in the first argument is a function of its own.
    Function(&'static Function),
}

/// A mathematical function.
#[derive(Clone, Copy)]
pub struct Function {
    pub name: &'static str,
    pub arguments: &'static [Argument],
    /// One line, with the arguments called x, y and z.
    pub definition: &'static str,
    /// Whether its value is an argument, a constant or a whole number near an argument, up to the sign.
    pub selects_or_rounds: bool,
    evaluation: Evaluation,
    landmarks: [&'static [f64]; 2],
    symmetric_landmarks: bool,
    sees_nan: bool,
    sets_sign: bool,
    pub(crate) derivative: Derivative,
}

impl Function {
    pub(super) const fn new(
        name: &'static str,
        definition: &'static str,
        evaluation: Evaluation,
    ) -> Function {
        let arguments: &[Argument] = match evaluation {
            Evaluation::Unary(_) => &[Argument::Real],
            Evaluation::Binary(_) => &[Argument::Real; 2],
            Evaluation::Ternary(_) => &[Argument::Real; 3],
        };
        Function {
            name,
            arguments,
            definition,
            evaluation,
            landmarks: [&[], &[]],
            symmetric_landmarks: false,
            selects_or_rounds: false,
            sees_nan: false,
            sets_sign: false,
            derivative: Derivative::Formulas(&[]),
        }
    }

    pub(super) const fn unary(
        name: &'static str,
        definition: &'static str,
        evaluate: fn(&Real) -> Real,
    ) -> Function {
        Function::new(name, definition, Evaluation::Unary(evaluate))
    }

    pub(super) const fn binary(
        name: &'static str,
        definition: &'static str,
        evaluate: fn(&Real, &Real) -> Real,
    ) -> Function {
        Function::new(name, definition, Evaluation::Binary(evaluate))
    }

    pub(super) const fn taking(self, arguments: &'static [Argument]) -> Function {
        Function { arguments, ..self }
    }

    /// Sets where the first argument meets a zero, a pole, a kink, a domain's end or a change of method.
    pub(super) const fn marks(self, landmarks: &'static [f64]) -> Function {
        Function { landmarks: [landmarks, self.landmarks[1]], ..self }
    }

    /// As [`Function::marks`], with each landmark on both sides of zero.
    pub(super) const fn mirrored_marks(self, landmarks: &'static [f64]) -> Function {
        Function { symmetric_landmarks: true, ..self.marks(landmarks) }
    }

    pub(super) const fn y_marks(self, landmarks: &'static [f64]) -> Function {
        Function { landmarks: [self.landmarks[0], landmarks], ..self }
    }

    /// Hands NaN arguments to the evaluation. Without this they give NaN.
    pub(super) const fn seeing_nan(self) -> Function {
        Function { sees_nan: true, ..self }
    }

    pub(super) const fn without_arithmetic(self) -> Function {
        Function { selects_or_rounds: true, ..self }
    }

    /// The evaluation fixes the sign of a zero, even that of an argument whose sign is free.
    pub(super) const fn setting_sign(self) -> Function {
        Function { sets_sign: true, ..self }
    }

    pub(super) const fn slopes(self, formulas: &'static [&'static str]) -> Function {
        Function { derivative: Derivative::Formulas(formulas), ..self }
    }

    pub(super) const fn slope_function(self, function: &'static Function) -> Function {
        Function { derivative: Derivative::Function(function), ..self }
    }

    /// The values of an argument around which implementations tend to go wrong.
    pub fn landmarks(&self, index: usize) -> Vec<f64> {
        let marks = self.landmarks.get(index).copied().unwrap_or_default();
        let mirrored = marks.iter().filter(|_| index == 0 && self.symmetric_landmarks).map(|mark| -mark);
        marks.iter().copied().chain(mirrored).collect()
    }

    pub(crate) fn evaluate(&self, args: &[Real]) -> Real {
        let stops = |arg: &&Real| arg.is_unknown() || arg.is_nan() && !self.sees_nan;
        if let Some(arg) = args.iter().find(stops) {
            return arg.clone();
        }
        let value = match self.evaluation {
            Evaluation::Unary(evaluate) => evaluate(&args[0]),
            Evaluation::Binary(evaluate) => evaluate(&args[0], &args[1]),
            Evaluation::Ternary(evaluate) => evaluate(&args[0], &args[1], &args[2]),
        };
        // Extra bits taken inside one function must not pile up along an expression.
        let value = value.with_precision(args[0].precision());
        if !self.sets_sign && args.iter().any(Real::is_signless_zero) { value.either_zero() } else { value }
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
