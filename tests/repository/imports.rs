//! Modules import only from the rows above their own in docs/architecture.md, and no two files import each other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::read_to_string;

use itertools::Itertools;
use syn::visit::Visit;
use syn::{Item, UseTree, Visibility};

use crate::docs::between;
use crate::generated::files_under;
use crate::root;

/// A path from the crate's root.
type Path = Vec<String>;

#[derive(Default)]
struct File {
    /// What it names in `use` items and in code, as written.
    mentions: Vec<Path>,
    /// Its `use` items by the name that each brings in, or `*`. Only those that are not `pub` are imports.
    aliases: Vec<(String, Path)>,
    defined: BTreeSet<String>,
}

fn flatten(tree: &UseTree, prefix: Path) -> Vec<(String, Path)> {
    let with =
        |name: String| if name == "self" { prefix.clone() } else { [prefix.clone(), vec![name]].concat() };
    match tree {
        UseTree::Path(step) => flatten(&step.tree, [prefix.clone(), vec![step.ident.to_string()]].concat()),
        UseTree::Name(leaf) => with(leaf.ident.to_string())
            .last()
            .map(|name| (name.clone(), with(leaf.ident.to_string())))
            .into_iter()
            .collect(),
        UseTree::Rename(leaf) => vec![(leaf.rename.to_string(), with(leaf.ident.to_string()))],
        UseTree::Glob(_) => vec![("*".into(), prefix)],
        UseTree::Group(group) => group.items.iter().flat_map(|tree| flatten(tree, prefix.clone())).collect(),
    }
}

impl Visit<'_> for File {
    fn visit_item(&mut self, item: &Item) {
        let name = match item {
            Item::Use(item) => {
                let paths = flatten(&item.tree, Vec::new());
                if matches!(item.vis, Visibility::Inherited) {
                    self.mentions.extend(paths.iter().map(|(_, path)| path.clone()));
                }
                return self.aliases.extend(paths);
            }
            Item::Mod(item) if item.ident == "tests" => return,
            Item::Const(item) => Some(&item.ident),
            Item::Enum(item) => Some(&item.ident),
            Item::Fn(item) => Some(&item.sig.ident),
            Item::Static(item) => Some(&item.ident),
            Item::Struct(item) => Some(&item.ident),
            Item::Trait(item) => Some(&item.ident),
            Item::Type(item) => Some(&item.ident),
            _ => None,
        };
        self.defined.extend(name.map(ToString::to_string));
        syn::visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.mentions.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &Visibility) {}
}

struct Crate(BTreeMap<Path, File>);

impl Crate {
    fn read() -> Self {
        let source = root().join("src");
        let mut files = BTreeMap::new();
        for path in files_under(&source, "rs").unwrap() {
            let relative = path.strip_prefix(&source).unwrap().with_extension("");
            let parts = relative.iter().map(|part| part.to_str().unwrap().to_owned());
            let module: Path = parts.filter(|part| part != "mod" && part != "lib").collect();
            let is_scaffolding = |part: &String| {
                part.ends_with("tests") || ["fixtures", "internals", "main"].contains(&&**part)
            };
            if !module.iter().any(is_scaffolding) {
                let mut file = File::default();
                file.visit_file(&syn::parse_file(&read_to_string(path).unwrap()).unwrap());
                files.insert(module, file);
            }
        }
        Crate(files)
    }

    /// The file that defines what `path` names inside `module`, or else the module that it names.
    fn resolve(&self, module: &[String], path: &[String]) -> Option<Path> {
        let Some((first, rest)) = path.split_first() else { return Some(module.to_vec()) };
        let (file, child) = (self.0.get(module)?, [module, &path[..1]].concat());
        match first.as_str() {
            "crate" => self.resolve(&[], rest),
            "self" => self.resolve(module, rest),
            "super" => self.resolve(module.split_last()?.1, rest),
            _ if file.defined.contains(first) && (rest.is_empty() || !self.0.contains_key(&child)) => {
                Some(module.to_vec())
            }
            _ if self.0.contains_key(&child) => self.resolve(&child, rest),
            _ => file.aliases.iter().find_map(|(name, target)| match name.as_str() {
                _ if name == first && target[0] != *first => self.resolve(module, &[target, rest].concat()),
                "*" if self.0.contains_key(&[module, &target[..1]].concat()) => {
                    self.resolve(module, &[target, path].concat())
                }
                _ => None,
            }),
        }
    }

    /// Each file, with each other file whose items it uses.
    fn imports(&self) -> BTreeSet<(Path, Path)> {
        let of = |(module, file): (&Path, &File)| {
            let others = file
                .mentions
                .iter()
                .filter_map(|path| self.resolve(module, path))
                .filter(|other| other != module);
            others.map(|other| (module.clone(), other)).collect_vec()
        };
        self.0.iter().flat_map(of).collect()
    }
}

#[test]
fn modules_import_only_from_earlier_rows() {
    let page = read_to_string(root().join("docs/architecture.md")).unwrap();
    let table = between(&page, "## Modules", '#').next().unwrap();
    let mut rows = BTreeMap::new();
    for (row, cell) in between(table, "\n| ", '|').enumerate() {
        rows.extend(cell.split('`').skip(1).step_by(2).map(|module| (module, row)));
    }
    let source = Crate::read();
    let imports = source.imports();
    let tops = imports.iter().filter_map(|(user, used)| Some((user, user.first()?, used.first()?)));
    let upward = tops.filter(|(_, own, used)| own != used && rows[used.as_str()] >= rows[own.as_str()]);
    let upward = upward.map(|(user, _, used)| format!("{} uses {used}", user.join("/"))).join("\n");
    assert!(upward.is_empty(), "{upward}");
    assert!(source.0.keys().filter_map(|module| module.first()).dedup().eq(rows.keys()));
}

#[test]
fn no_two_files_import_each_other() {
    let imports = Crate::read().imports();
    let mutual = imports.iter().filter(|(a, b)| a < b && imports.contains(&(b.clone(), a.clone())));
    let mutual = mutual.map(|(a, b)| format!("{} and {}", a.join("/"), b.join("/"))).join("\n");
    assert!(mutual.is_empty(), "these files import each other:\n{mutual}");
}
