//! What a child says of a kernel along the way: where it computes, and how.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::process::{Listener, UnknownVerb};
use super::runtime::Runtime;

const MAX_NAMED_FUNCTIONS: usize = 8;

#[derive(Default)]
pub struct Remarks {
    /// `cpu` or `gpu`, and the hardware.
    pub device: Option<(String, String)>,
    /// A launcher's parameters, as `launcher/call.cuh` describes them.
    pub parameters: Vec<String>,
    pub files: Vec<String>,
    /// The most autotuning configurations that one of its kernels has.
    pub configurations: usize,
    /// How many calls have compiled something.
    pub compilations: usize,
    pub compiles_for_each_shape: bool,
    pub takes_gpu_memory: bool,
    /// The library's functions that ran on the CPU where a GPU was pretended.
    pub computed: BTreeSet<String>,
    notes: BTreeSet<String>,
}

impl Remarks {
    pub fn notes(&self) -> Vec<String> {
        let more = if self.computed.len() > MAX_NAMED_FUNCTIONS { ", ..." } else { "" };
        let computed = (!self.computed.is_empty()).then(|| {
            let names = self.computed.iter().take(MAX_NAMED_FUNCTIONS).join(", ");
            format!(
                "part of it ran in PyTorch's own CPU code, where a GPU may give other bits: {names}{more}"
            )
        });
        computed.into_iter().chain(self.notes.iter().cloned()).collect()
    }
}

/// Takes remarks down, and serves the launches that the child asks for.
pub struct Attendant {
    pub remarks: Remarks,
    pub runtime: Runtime,
}

impl Listener for Attendant {
    fn hear(&mut self, verb: &str, details: &str) -> Result<Option<String>, UnknownVerb> {
        let remarks = &mut self.remarks;
        let (first, rest) = details.split_once(' ').unwrap_or((details, ""));
        match verb {
            "ask" => return Ok(Some(self.runtime.answer(details))),
            "device" => remarks.device = Some((first.to_owned(), rest.to_owned())),
            "parameters" => remarks.parameters = details.split_whitespace().map(String::from).collect(),
            "file" => remarks.files.push(details.to_owned()),
            "compiled" => remarks.compilations += 1,
            "specializes" => remarks.compiles_for_each_shape = true,
            "takes_gpu_memory" => remarks.takes_gpu_memory = true,
            "computed" => drop(remarks.computed.insert(details.to_owned())),
            "note" => drop(remarks.notes.insert(details.to_owned())),
            "tuned" => {
                remarks.configurations = remarks.configurations.max(first.parse().map_err(|_| UnknownVerb)?);
                remarks.notes.insert(format!("autotuned: ran {rest}"));
            }
            _ => return Err(UnknownVerb),
        }
        Ok(None)
    }
}
