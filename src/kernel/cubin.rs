//! The entries of a cubin, which is an ELF file with a section of attributes for each function.

use anyhow::{Context, Result, ensure};
use elf::ElfBytes;
use elf::abi::{EM_CUDA, STT_FUNC};
use elf::endian::LittleEndian;

use crate::ptx::{Entry, Param};

/// The bit of a symbol's `st_other` that marks a kernel.
const ENTRY_SYMBOL: u8 = 0x10;

/// An attribute of this form has a payload, and the others have only their two-byte value.
const SIZED_FORM: u8 = 4;
const MAX_THREADS: u8 = 0x05;
const REQUIRED_THREADS: u8 = 0x10;
const PARAMETER: u8 = 0x17;
/// Takes the place of `PARAMETER` in kernels with over 4 KiB of parameters.
const LARGE_PARAMETER: u8 = 0x45;

pub fn entries(bytes: &[u8]) -> Result<Vec<Entry>> {
    let file = ElfBytes::<LittleEndian>::minimal_parse(bytes)?;
    ensure!(file.ehdr.e_machine == EM_CUDA, "it is for another machine");
    // The driver takes no length, so a file that is cut short must not reach it.
    for section in file.section_headers().into_iter().flatten() {
        file.section_data(&section)?;
    }
    let (symbols, names) = file.symbol_table()?.context("it has no symbols")?;
    let kernels = symbols
        .iter()
        .filter(|symbol| symbol.st_symtype() == STT_FUNC && symbol.st_other & ENTRY_SYMBOL != 0);
    kernels
        .map(|symbol| {
            let name = names.get(symbol.st_name as usize)?;
            let section = file.section_header_by_name(&format!(".nv.info.{name}"))?;
            let attributes = section.map(|section| file.section_data(&section)).transpose()?;
            entry(name, attributes.map_or(&[], |(bytes, _)| bytes))
                .with_context(|| format!("the attributes of {name} are cut short"))
        })
        .collect()
}

fn entry(name: &str, mut attributes: &[u8]) -> Option<Entry> {
    let mut entry =
        Entry { name: name.to_owned(), line: 0, params: Vec::new(), required_block: None, max_block: None };
    let mut sizes = Vec::new();
    while let Some((&[form, attribute, low, high], rest)) = attributes.split_first_chunk() {
        let length = if form == SIZED_FORM { u16::from_le_bytes([low, high]) } else { 0 };
        let payload;
        (payload, attributes) = rest.split_at_checked(length.into())?;
        let word = |index: usize| Some(u32::from_le_bytes(*payload.as_chunks().0.get(index)?));
        let threads = || Some([word(0)?, word(1)?, word(2)?]);
        match attribute {
            PARAMETER => sizes.push((word(1)? & 0xffff, word(2)? >> 18)),
            LARGE_PARAMETER => sizes.push((word(1)? & 0xffff, word(2)? & 0xffff)),
            MAX_THREADS => entry.max_block = Some(threads()?),
            REQUIRED_THREADS => entry.required_block = Some(threads()?),
            _ => {}
        }
    }
    sizes.sort_unstable();
    let param = |(ordinal, size): (u32, u32)| Param {
        name: format!("param_{ordinal}"),
        type_name: format!("b{}", 8 * size),
        size: size as usize,
        align: 1,
    };
    entry.params = sizes.into_iter().map(param).collect();
    Some(entry)
}
