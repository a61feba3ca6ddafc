//! Lays a batch out in the buffers that a kernel's signature asks for.

use std::sync::Arc;

use super::Batch;
use crate::format::Format;
use crate::kernel::{Cuda, Role};

#[derive(Clone)]
pub struct Staging {
    pub cuda: Arc<Cuda>,
    pub output: Format,
}

impl Staging {
    /// The contents of each buffer before the launch.
    pub fn buffers(&self, batch: &Batch, output: &[u8]) -> Vec<Vec<u8>> {
        let signature = &self.cuda.signature;
        let contents = |role: &Role| match role {
            Role::Input(argument) => batch.columns[*argument].to_vec(),
            Role::Output => output.to_vec(),
            Role::InPlace(argument) => {
                let mut bytes = batch.columns[*argument].to_vec();
                bytes.resize(bytes.len().max(output.len()), 0);
                bytes
            }
            Role::Gated(first) => {
                let row = signature.rows(batch.len).1 * signature.inputs[*first].bytes();
                let rows = batch.columns[*first].chunks(row).zip(batch.columns[first + 1].chunks(row));
                rows.flat_map(|(values, gates)| [values, gates]).collect::<Vec<_>>().concat()
            }
            Role::Constants(fields) => signature.encode_fields(fields, batch.len, &batch.scalars, &[]),
        };
        signature.buffers.iter().map(contents).collect()
    }
}
