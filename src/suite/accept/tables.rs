//! Writes known deviations into a manifest.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use crate::judge::contract::{ARGUMENT_NAMES, Known};
use crate::kernel::{Kernel, StoredPath, manifest};
use crate::store::files;

pub fn table(kernel: &Kernel, known: &Known) -> Table {
    let mut table = Table::new();
    table["kernel"] = value(&kernel.name);
    table["kind"] = value(known.kind.to_string());
    for (name, ranges) in ARGUMENT_NAMES.into_iter().zip(known.scope.texts(&kernel.inputs)) {
        match ranges.as_slice() {
            [] => {}
            [only] => table[name] = value(only),
            several => table[name] = value(several.iter().collect::<Array>()),
        }
    }
    if let Some(cap) = known.max_ulp {
        // toml_edit would write every digit of a huge number.
        table["max_ulp"] = crate::format::decimal(cap).parse().unwrap_or(value(cap));
    }
    if known.expects_limits {
        table["limits"] = value(true);
    }
    if let Some(case) = &known.example {
        table["example"] = value(kernel.words_of(case).join(" "));
    }
    table["reason"] = value(&known.reason);
    table
}

/// Adds `[[known]]` tables to a manifest, and changes nothing else in it.
pub fn append(path: &Path, tables: impl Iterator<Item = Table>) -> Result<()> {
    /// Kernels of one manifest are judged side by side.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let text = files::read_text(path, manifest::MAX_BYTES)?;
    let mut document: DocumentMut = text.parse()?;
    let ensure_valid = |text: &str| {
        manifest::parse(text, &StoredPath::Disk(path.to_owned())).context("the manifest was left as it is")
    };
    if let Some(Item::Value(inline)) = document.get_mut("known") {
        let Some(list) = inline.as_array_mut() else { bail!("`known` is not a list") };
        list.extend(tables.map(Table::into_inline_table));
        let is_utf8 = str::from_utf8(&files::read(path, manifest::MAX_BYTES)?).is_ok();
        ensure!(is_utf8, "{} is not UTF-8: save it so, or write `known` as [[known]] tables", path.display());
        ensure_valid(&document.to_string())?;
        return files::write(path, document.to_string());
    }
    let mut addition = DocumentMut::new();
    addition["known"] = Item::ArrayOfTables(ArrayOfTables::from_iter(tables));
    ensure_valid(&format!("{text}\n{addition}"))?;
    files::append_lines(path, &format!("\n{addition}"), manifest::MAX_BYTES)
}
