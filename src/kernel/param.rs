//! The values that a launch passes to a kernel, and their bytes.

use anyhow::{Result, ensure};

use crate::format::Value;
use crate::ptx;

const POINTER_BYTES: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Param {
    Scalar(Value),
    /// The address of byte `offset` of the launch's buffer with this index.
    Pointer {
        buffer: usize,
        offset: u64,
    },
    Null,
    /// Fields passed by value, laid out as in C.
    Struct(Vec<Param>),
    /// A value that a user's own code has laid out.
    Bytes(Vec<u8>),
}

impl Param {
    pub fn pointer(buffer: usize) -> Self {
        Param::Pointer { buffer, offset: 0 }
    }

    /// The little-endian bytes, given where each buffer starts.
    pub fn encode(&self, address_of: &dyn Fn(usize) -> u64) -> Vec<u8> {
        match self {
            Param::Scalar(value) => value.bits.to_le_bytes()[..value.format.bytes()].to_vec(),
            Param::Pointer { buffer, offset } => {
                address_of(*buffer).wrapping_add(*offset).to_le_bytes().to_vec()
            }
            Param::Null => vec![0; POINTER_BYTES],
            Param::Bytes(bytes) => bytes.clone(),
            Param::Struct(fields) => {
                let mut bytes = Vec::new();
                for field in fields {
                    bytes.resize(bytes.len().next_multiple_of(field.align()), 0);
                    bytes.extend(field.encode(address_of));
                }
                bytes.resize(bytes.len().next_multiple_of(self.align()), 0);
                bytes
            }
        }
    }

    pub fn size(&self) -> usize {
        self.encode(&|_| 0).len()
    }

    fn align(&self) -> usize {
        match self {
            Param::Scalar(value) => value.format.bytes(),
            Param::Pointer { .. } | Param::Null => POINTER_BYTES,
            Param::Struct(fields) => fields.iter().map(Param::align).max().unwrap_or(1),
            Param::Bytes(_) => 1,
        }
    }
}

/// Checks that `params` have the number, sizes and kinds of an entry's.
pub fn check_params(params: &[Param], declared: &[ptx::Param]) -> Result<()> {
    ensure!(
        params.len() == declared.len(),
        "it has {} items for {} parameters",
        params.len(),
        declared.len()
    );
    for (place, param, due) in itertools::izip!(1.., params, declared) {
        ensure!(param.size() == due.size, "item {place} has {} bytes, not {}", param.size(), due.size);
        let is_float = matches!(param, Param::Scalar(value) if value.format.is_float());
        ensure!(is_float || !matches!(&*due.type_name, "f32" | "f64"), "item {place} must be a float");
    }
    Ok(())
}
