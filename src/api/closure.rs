//! Rust code as a kernel.

use std::panic::{self, AssertUnwindSafe};

use half::{bf16, f16};

use crate::device::{Device, Launch, RunError};
use crate::format::Format;
use crate::judge::Kind;

/// A Rust type that holds one of the [`Format`]s.
pub trait Element: Copy + 'static {
    const FORMAT: Format;

    /// The value whose bit pattern is the low bits of `bits`.
    fn from_raw(bits: u64) -> Self;

    fn to_raw(self) -> u64;
}

macro_rules! elements {
    ($($element:ty = $format:ident),*) => {$(
        impl Element for $element {
            const FORMAT: Format = Format::$format;

            fn from_raw(bits: u64) -> Self {
                Self::from_le_bytes(std::array::from_fn(|index| bits.to_le_bytes()[index]))
            }

            fn to_raw(self) -> u64 {
                Self::FORMAT.load(&self.to_le_bytes(), 0)
            }
        }
    )*};
}

elements!(f16 = F16, bf16 = Bf16, f32 = F32, f64 = F64);
elements!(i8 = I8, u8 = U8, i16 = I16, u16 = U16, i32 = I32, u32 = U32, i64 = I64, u64 = U64);

pub fn unpack<T: Element>(bytes: &[u8]) -> Vec<T> {
    (0..bytes.len() / T::FORMAT.bytes()).map(|index| T::from_raw(T::FORMAT.load(bytes, index))).collect()
}

/// Runs a function of a batch's packed columns and its results.
pub struct ClosureDevice<Out> {
    pub compute: Box<Compute<Out>>,
}

type Compute<Out> = dyn Fn(&[&[u8]], &mut [Out]) + Send + Sync;

impl<Out: Element> Device for ClosureDevice<Out> {
    fn launch(&self, launch: &mut Launch) -> Result<(), RunError> {
        let (output, inputs) = launch.buffers.split_last_mut().expect("the output comes last");
        let columns: Vec<&[u8]> = inputs.iter().map(|input| &input.bytes[..]).collect();
        let mut results = unpack(&output.bytes);
        catching(|| (self.compute)(&columns, &mut results))?;
        output.set_all(|index| results[index].to_raw());
        Ok(())
    }

    fn name(&self) -> &'static str {
        "host"
    }

    fn hardware(&self) -> String {
        std::env::consts::ARCH.into()
    }
}

/// Runs a user's code, whose panic is a fault.
pub fn catching(code: impl FnOnce()) -> Result<(), RunError> {
    panic::catch_unwind(AssertUnwindSafe(code)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        RunError::misbehaved(Kind::Fault, format!("panicked: {}", text.unwrap_or("with no message")))
    })
}
