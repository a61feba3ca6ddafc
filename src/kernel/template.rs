//! How one table of a manifest stands for many kernels: lists of functions, values by format, placeholders.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::format::Format;

/// Keys in whose text placeholders are filled in.
const TEMPLATE_KEYS: [&str; 8] = ["name", "entry", "source", "args", "define", "flags", "python", "command"];

/// One of the functions that a table lists.
pub struct Variant<'i> {
    /// What the code calls it, if not by the function's own name.
    op: Option<String>,
    function: Option<Spanned<DeValue<'i>>>,
}

impl<'i> Variant<'i> {
    /// `table` with this function alone.
    pub fn apply(&self, table: &DeTable<'i>) -> DeTable<'i> {
        let mut table = table.clone();
        if let Some(function) = &self.function {
            table.insert(Spanned::new(function.span(), "function".into()), function.clone());
        }
        table
    }
}

pub fn one_or_many<'a, 'i>(value: &'a Spanned<DeValue<'i>>) -> &'a [Spanned<DeValue<'i>>] {
    value.get_ref().as_array().map_or(std::slice::from_ref(value), |list| &list[..])
}

/// The key `function` holds one function, a list of them, or a table of them by `{op}`.
pub fn functions<'i>(table: &DeTable<'i>) -> Vec<Variant<'i>> {
    let Some(listed) = table.get("function") else { return vec![Variant { op: None, function: None }] };
    let variant = |op, function: &Spanned<DeValue<'i>>| Variant { op, function: Some(function.clone()) };
    match listed.get_ref() {
        DeValue::Table(by_op) if !is_by_format(by_op) => {
            let mut by_op: Vec<_> = by_op.iter().collect();
            by_op.sort_by_key(|(op, _)| op.span().start);
            by_op
                .into_iter()
                .map(|(op, function)| variant(Some(op.get_ref().to_string()), function))
                .collect()
        }
        _ => one_or_many(listed).iter().map(|function| variant(None, function)).collect(),
    }
}

/// At least the bytes that these kernels' tables take with every default copied and every placeholder filled in.
pub fn expanded_size(defaults: &DeTable, kernels: &[Spanned<DeTable>]) -> usize {
    /// What a value costs beside its text.
    const NODE: usize = 16;
    #[derive(Clone, Copy, Default)]
    struct Size {
        bytes: usize,
        placeholders: usize,
    }
    fn sum(sizes: impl Iterator<Item = Size>) -> Size {
        sizes.fold(Size { bytes: NODE, placeholders: 0 }, |a, b| Size {
            bytes: a.bytes + b.bytes,
            placeholders: a.placeholders + b.placeholders,
        })
    }
    fn of_text(text: &str) -> Size {
        Size { bytes: NODE + text.len(), placeholders: text.matches('{').count() }
    }
    fn of_table(table: &DeTable) -> Size {
        sum(table.iter().flat_map(|(key, value)| [of_text(key.get_ref()), of_value(value)]))
    }
    fn of_value(value: &Spanned<DeValue>) -> Size {
        match value.get_ref() {
            DeValue::Table(table) => of_table(table),
            DeValue::Array(items) => sum(items.iter().map(of_value)),
            other => of_text(other.as_str().unwrap_or_default()),
        }
    }
    // How many functions there are, and the most that filling in one placeholder can add.
    let variants = |table: &DeTable| {
        let all = functions(table);
        let filling = |variant: &Variant| {
            let size = sum(variant
                .op
                .as_deref()
                .map(of_text)
                .into_iter()
                .chain(variant.function.iter().map(of_value)));
            size.bytes * (1 + size.placeholders)
        };
        (all.len(), all.iter().map(filling).max().unwrap_or(0))
    };
    let (shared, shared_variants) = (of_table(defaults), variants(defaults));
    let of_kernel = |kernel: &DeTable| {
        let size = sum([shared, of_table(kernel)].into_iter());
        let (count, filling) =
            if kernel.contains_key("function") { variants(kernel) } else { shared_variants };
        let formats =
            kernel.get("dtype").or(defaults.get("dtype")).map_or(1, |listed| one_or_many(listed).len());
        size.placeholders.saturating_mul(filling).saturating_add(size.bytes).saturating_mul(count * formats)
    };
    kernels.iter().map(|kernel| of_kernel(kernel.get_ref())).fold(0, usize::saturating_add)
}

fn is_by_format(table: &DeTable) -> bool {
    !table.is_empty() && table.keys().all(|key| key.get_ref().parse::<Format>().is_ok())
}

/// Whether a name differs from one format to the next.
pub fn varies(name: &Spanned<DeValue>) -> bool {
    name.get_ref().as_str().is_none_or(|text| text.contains("{dtype}") || text.contains("{ctype}"))
}

/// `table` with each table of values by format replaced by its value for `format`, or left out.
pub fn for_format<'i>(table: &DeTable<'i>, format: Format) -> DeTable<'i> {
    fn value_for<'i>(value: &Spanned<DeValue<'i>>, format: Format) -> Option<Spanned<DeValue<'i>>> {
        let chosen = match value.get_ref() {
            DeValue::Table(table) if is_by_format(table) => return table.get(format.name()).cloned(),
            DeValue::Table(table) => DeValue::Table(for_format(table, format)),
            DeValue::Array(items) => {
                DeValue::Array(items.iter().filter_map(|item| value_for(item, format)).collect())
            }
            other => other.clone(),
        };
        Some(Spanned::new(value.span(), chosen))
    }
    table.iter().filter_map(|(key, value)| Some((key.clone(), value_for(value, format)?))).collect()
}

/// A format's type in CUDA C++, as a demangled name spells it.
pub fn ctype(format: Format) -> &'static str {
    match format {
        Format::E2m1 => "__nv_fp4_e2m1",
        Format::E8m0 => "__nv_fp8_e8m0",
        Format::E4m3 => "__nv_fp8_e4m3",
        Format::E5m2 => "__nv_fp8_e5m2",
        Format::F16 => "__half",
        Format::Bf16 => "__nv_bfloat16",
        Format::F32 => "float",
        Format::F64 => "double",
        Format::Bool => "bool",
        Format::I8 => "signed char",
        Format::U8 => "unsigned char",
        Format::I16 => "short",
        Format::U16 => "unsigned short",
        Format::I32 => "int",
        Format::U32 => "unsigned int",
        Format::I64 => "long",
        Format::U64 => "unsigned long",
    }
}

/// Fills in `{op}`, `{function}`, `{dtype}` and `{ctype}`.
pub fn fill(table: &mut DeTable, variant: &Variant, format: Format) {
    fn replace(value: &mut DeValue, placeholder: &str, replacement: &str) {
        match value {
            DeValue::String(text) => *text = text.replace(placeholder, replacement).into(),
            DeValue::Array(items) => {
                items.iter_mut().for_each(|item| replace(item.get_mut(), placeholder, replacement))
            }
            _ => {}
        }
    }
    let function =
        table.get("function").and_then(|value| value.get_ref().as_str()).unwrap_or_default().to_owned();
    let replacements = [
        ("{op}", variant.op.as_deref().unwrap_or(&function)),
        ("{function}", &function),
        ("{dtype}", format.name()),
        ("{ctype}", ctype(format)),
    ];
    for key in TEMPLATE_KEYS {
        if let Some(value) = table.get_mut(key) {
            for (placeholder, replacement) in replacements {
                replace(value.get_mut(), placeholder, replacement);
            }
        }
    }
}
