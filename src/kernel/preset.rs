//! The launch signatures of common libraries, by name.

use itertools::Itertools;

use super::Signature;
use crate::format::Format;
use crate::ptx::Entry;

/// What a preset needs to know of a kernel.
#[derive(Clone, Copy)]
pub struct EntryUse<'a> {
    pub entry: &'a Entry,
    pub arity: usize,
    pub dtype: Format,
    pub output: Format,
}

pub struct Preset {
    pub name: &'static str,
    /// The lists that the library uses, the likeliest first.
    lists: fn(EntryUse) -> Vec<String>,
    pub per_block: Option<usize>,
    pub multiple_of: Option<usize>,
    /// The dynamic shared memory for code that declares some, whose size only the library's launcher knows.
    pub shared_bytes: Option<u32>,
}

const fn preset(name: &'static str, lists: fn(EntryUse) -> Vec<String>) -> Preset {
    Preset { name, lists, per_block: None, multiple_of: None, shared_bytes: None }
}

pub static PRESETS: [Preset; 8] = [
    preset("ferrotorch", |entry_use| {
        vec![format!("{}out,u32:n", entry_use.inputs()), "in,out,u32:arg,u32:n".into()]
    }),
    preset("ggml", |entry_use| {
        let gated = "in,in,out,i64:n,i64:width,i64:stride,i64:stride".into();
        vec![format!("{}out,i32:n", entry_use.inputs()), "in,out,i32:n,f32:arg".into(), gated]
    }),
    preset("candle", |entry_use| {
        let middles = [entry_use.inputs(), format!("{}:arg=y,in,", entry_use.dtype)];
        middles.map(|middle| format!("u64:n,u64:1,null,{middle}out")).into()
    }),
    Preset {
        // Triton appends pointers to scratch memory, whose number depends on its version.
        per_block: Some(1024),
        multiple_of: Some(16),
        shared_bytes: Some(48 << 10),
        ..preset("triton", |entry_use| {
            let lengths = ["i32", "i64"].into_iter().cartesian_product([2, 1, 0]);
            lengths
                .map(|(length, nulls)| {
                    format!("{}out,{length}:n{}", entry_use.inputs(), ",null".repeat(nulls))
                })
                .collect()
        })
    },
    preset("numba", |entry_use| {
        let array = |role: &str, format: Format| {
            format!("null,null,u64:n,u64:{size},{role},u64:n,u64:{size}", size = format.bytes())
        };
        let inputs = vec![array("in", entry_use.dtype); entry_use.arity].join(",");
        let output = array("out", entry_use.output);
        vec![format!("{inputs},{output}"), array("inout", entry_use.dtype)]
    }),
    preset("hpt", |entry_use| {
        vec![format!("out,{}i32:n", entry_use.inputs()), format!("out,in,{}:arg,i32:n", entry_use.dtype)]
    }),
    preset("vllm", |_| {
        // The gated kernel has gained a limit, an alpha and a beta. These values leave its results as they were.
        let endings = ["", ",f32:inf", ",f32:inf,f32:1,f32:0", ",f32:arg"];
        endings
            .map(|ending| format!("out,gated,i32:d{ending}"))
            .into_iter()
            .chain(["out,in,i32:d".into()])
            .collect()
    }),
    preset("cubecl", |entry_use| {
        // Each buffer's length comes twice, as allocated and as used: in a struct, or behind a pointer.
        let lengths = |count: usize| vec!["u32:n"; count].join(",");
        let by_value = lengths(entry_use.entry.params.last().map_or(0, |param| param.size / 4));
        let in_memory = lengths(2 * (entry_use.arity + 1));
        let endings = [format!("[{in_memory}]"), format!("{{{by_value}}}"), format!("null,{{{by_value}}}")];
        endings.map(|ending| format!("{}out,{ending}", entry_use.inputs())).into()
    }),
];

impl EntryUse<'_> {
    fn inputs(&self) -> String {
        "in,".repeat(self.arity)
    }

    /// The list for a kernel that takes a buffer for each argument, then the output, then the length.
    pub fn default_list(&self) -> String {
        let is_wide = self.entry.params.last().is_some_and(|param| param.size == 8);
        format!("{}out,{}:n", self.inputs(), if is_wide { Format::U64 } else { Format::U32 })
    }

    /// Reads `list`, and checks it against the function and the entry's parameters.
    pub fn signature(&self, list: &str) -> anyhow::Result<Signature> {
        let signature = Signature::parse(list, self.dtype)?;
        let (arity, supplied) = (self.arity, signature.inputs.len());
        anyhow::ensure!(
            supplied == arity,
            "the function takes {arity} argument(s), but `{list}` supplies {supplied}"
        );
        super::check_params(&signature.params(0, &Default::default()), &self.entry.params).map_err(
            |cause| {
                let declared = self.entry.params.iter().map(|param| match param.type_name.as_str() {
                    "b8" => format!("{} bytes", param.size),
                    name => name.to_owned(),
                });
                anyhow::anyhow!(
                    "`{list}` does not fit the entry's parameters ({}): {cause}",
                    { declared }.join(", ")
                )
            },
        )?;
        Ok(signature)
    }
}

impl Preset {
    pub fn named(name: &str) -> Option<&'static Preset> {
        PRESETS.iter().find(|preset| preset.name == name)
    }

    /// The first of the library's lists that fits, or else its first.
    pub fn list(&self, entry_use: EntryUse) -> String {
        let lists = (self.lists)(entry_use);
        lists.iter().find(|list| entry_use.signature(list).is_ok()).unwrap_or(&lists[0]).clone()
    }

    pub fn fits(&self, entry_use: EntryUse) -> bool {
        entry_use.signature(&self.list(entry_use)).is_ok()
    }
}
