//! A PTX parser, and an executor that gives an H100's bits on the CPU.
//!
//! A [`Module`] is parsed text. [`Program::compile`] takes one of its entries through these stages:
//!
//! | Stage | Job |
//! |---|---|
//! | `syntax` | Text to statements |
//! | `lower`, `decode` | Statements to one flat list of typed [`Instruction`]s |
//! | `optimize` | The assembler's changes to the arithmetic, then register allocation |
//! | `semantics`, [`hardware`] | Each operation as a function over many threads |
//! | [`matrix`] | The tensor cores, and the instructions that arrange their operands |
//! | `machine` | Runs those functions over batches of threads, with memory, branches and fuel |

mod decode;
mod error;
mod fusing;
pub mod hardware;
mod instruction;
mod launch;
mod lower;
mod machine;
pub mod matrix;
mod observer;
mod operation;
mod optimize;
mod program;
mod semantics;
mod sparse;
mod syntax;
mod trap;

pub use error::Error;
pub use fusing::Fusing;
pub use instruction::{Guard, Instruction, Operand, Register, SourceLine};
pub use launch::{Buffer, Contents, GridLaunch, Launch, Region, Usage, Variables, refusal};
pub use observer::{Observer, Step};
pub use operation::*;
pub use program::Program;
pub use sparse::Sparse;
pub use syntax::{Entry, MAX_FILE_BYTES, Module, Param};
pub use trap::{Trap, TrapKind};
