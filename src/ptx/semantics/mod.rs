//! What each pure operation computes.
//!
//! Every form has a general definition, one thread at a time. The common ones also have one in `fast`,
//! which the compiler vectorizes.

mod approximate;
mod convert;
mod fast;
pub mod float;
pub mod integer;
mod lanes;
mod soft;

pub use lanes::{CHUNK, LaneFunction, Line, Source};

use super::{Instruction, Operation};

/// The function that gives result number `result` of a pure instruction, if the hardware has one.
pub fn function(instruction: &Instruction, result: usize) -> Option<Box<dyn LaneFunction>> {
    if let Some(function) = fast::function(instruction, result) {
        return Some(function);
    }
    Some(match instruction.operation {
        Operation::Float(op) if approximate::applies(op) => return approximate::function(op),
        Operation::Float(op) => lanes::one_by_one(move |sources| float::arithmetic(op, sources)),
        Operation::Integer(kind, ty) => {
            lanes::one_by_one(move |sources| integer::evaluate(kind, ty, sources, result))
        }
        Operation::Convert(conversion) => {
            lanes::one_by_one(move |[a, b, ..]| convert::convert(conversion, a, b))
        }
        Operation::Compare(comparison) => lanes::one_by_one(move |[a, b, ..]| {
            let shift = 16 * result;
            float::compare(comparison, a >> shift, b >> shift).into()
        }),
        Operation::Test(class, format) => {
            lanes::one_by_one(move |[a, ..]| float::is_in(class, format, a).into())
        }
        Operation::Pack(ty) => lanes::one_by_one(move |parts| {
            parts.iter().rev().fold(0, |whole, part| whole << ty.width() | part)
        }),
        Operation::Unpack(ty) => {
            lanes::one_by_one(move |[whole, ..]| whole >> (ty.width() * result as u32) & ty.format.mask())
        }
        _ => return None,
    })
}
