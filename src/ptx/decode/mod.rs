//! Gives opcodes their meaning, a file for each family. A modifier that no family takes is an error.

mod background;
mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod matrix;
mod memory;
mod tensor_map;

use super::lower::Builder;
use super::syntax::{Argument, Written};
use super::{Clamp, Error, Operand, Operation, Rounding, Type};

struct Decoder<'d, 'm> {
    builder: &'d mut Builder<'m>,
    written: &'d Written<'m>,
    arguments: &'d [Argument<'m>],
    /// The modifiers not yet taken.
    modifiers: Vec<&'m str>,
}

pub fn instruction<'m>(builder: &mut Builder<'m>, written: &Written<'m>) -> Result<(), Error> {
    let arguments = written.arguments.as_ref().map_err(|error| unsupported(written, &error.message))?;
    let mut decoder = Decoder { builder, written, arguments, modifiers: written.modifiers.clone() };
    let is_float =
        written.modifiers.iter().any(|name| Type::parse(name).is_some_and(|ty| ty.format.is_float()));
    match written.opcode {
        "mov" if decoder.take("b128") => decoder.move_halves(),
        "mov" => decoder.mov(),
        "cvt" => decoder.convert(),
        "cvta" => decoder.convert_address(),
        "isspacep" => decoder.is_in_space(),
        "ld" | "ldu" => decoder.load(),
        "st" => decoder.store(),
        "atom" | "red" => decoder.atomic(),
        "setp" => decoder.set_predicate(),
        "set" => decoder.set(),
        "selp" => decoder.select(),
        "slct" => decoder.select_by_sign(),
        "testp" => decoder.test(),
        "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "brkpt" => decoder.jump(),
        "bar" | "barrier" => decoder.barrier(),
        "shfl" | "vote" | "redux" | "activemask" => decoder.warp(),
        "mma" | "wmma" | "ldmatrix" | "stmatrix" | "movmatrix" => decoder.matrix(),
        "wgmma" if decoder.take("mma_async") => decoder.matrix(),
        "wgmma" => decoder.product_group(),
        "cp" => decoder.copy(),
        "tensormap" => decoder.tensor_map(),
        "mbarrier" => decoder.phase(),
        "elect" => decoder.elect(),
        "match" => decoder.match_values(),
        "membar" | "fence" => decoder.fence(),
        "createpolicy" => {
            decoder.modifiers.clear();
            decoder.finish(Operation::Move(Type::bits(64)), vec![Operand::Constant(0)], Type::bits(64))
        }
        // These change only timing.
        "prefetch" | "prefetchu" | "nanosleep" | "griddepcontrol" | "setmaxnreg" => {
            return Ok(());
        }
        _ if is_float => decoder.float(),
        _ => decoder.integer(),
    }?;
    match decoder.modifiers.first() {
        Some(modifier) => Err(unsupported(written, &format!("`.{modifier:.40}` is not understood here"))),
        None => Ok(()),
    }
}

fn unsupported(written: &Written, reason: &str) -> Error {
    Error::new(written.line, format!("unsupported instruction `{:.200}`: {reason}", written.text))
}

impl<'d, 'm> Decoder<'d, 'm> {
    fn unsupported(&self, reason: &str) -> Error {
        unsupported(self.written, reason)
    }

    /// Takes the first modifier that `meaning` knows.
    fn take_with<T>(&mut self, meaning: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut known =
            self.modifiers.iter().enumerate().filter_map(|(index, name)| Some((index, meaning(name)?)));
        let (index, value) = known.next()?;
        self.modifiers.remove(index);
        Some(value)
    }

    fn take_one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take_with(|name| choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1))
    }

    fn require_one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T, Error> {
        self.take_one_of(choices).ok_or_else(|| self.unsupported("a modifier is missing or unknown"))
    }

    fn take(&mut self, name: &str) -> bool {
        self.take_one_of(&[(name, ())]).is_some()
    }

    fn take_type(&mut self) -> Result<Type, Error> {
        self.take_with(Type::parse).ok_or_else(|| self.unsupported("its name or type is unknown"))
    }

    /// Takes `.rn`, `.rz`, `.rm` or `.rp`, followed by `suffix`.
    fn take_rounding(&mut self, suffix: &str) -> Option<Rounding> {
        self.take_with(|name| match name.strip_suffix(suffix)? {
            "rn" => Some(Rounding::NearestEven),
            "rz" => Some(Rounding::TowardZero),
            "rm" => Some(Rounding::Down),
            "rp" => Some(Rounding::Up),
            _ => None,
        })
    }

    fn take_clamp(&mut self) -> Clamp {
        self.take_one_of(&[("sat", Clamp::Saturate), ("relu", Clamp::Relu)]).unwrap_or(Clamp::None)
    }

    fn wrong_count(&self) -> Error {
        self.unsupported("it has the wrong number of operands")
    }

    fn exactly<const N: usize>(&self) -> Result<&'d [Argument<'m>; N], Error> {
        self.arguments.try_into().map_err(|_| self.wrong_count())
    }

    /// Every argument after the first, as sources of the given types.
    fn sources(&mut self, types: &[Type]) -> Result<Vec<Operand>, Error> {
        if self.arguments.len() != types.len() + 1 {
            return Err(self.wrong_count());
        }
        self.arguments[1..]
            .iter()
            .zip(types)
            .map(|(argument, &ty)| self.builder.source(argument, ty))
            .collect()
    }

    /// Emits an operation whose result is the first argument.
    fn finish(&mut self, operation: Operation, sources: Vec<Operand>, result: Type) -> Result<(), Error> {
        let argument = self.arguments.first().ok_or_else(|| self.wrong_count())?;
        let result = self.builder.result(argument, result)?;
        self.builder.emit(operation, sources, vec![result]);
        Ok(())
    }

    /// Emits an operation of the usual shape: a result, then the sources.
    fn simple(&mut self, operation: Operation, result: Type, sources: &[Type]) -> Result<(), Error> {
        let sources = self.sources(sources)?;
        self.finish(operation, sources, result)
    }
}
