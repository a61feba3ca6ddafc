//! The docs agree with the tree.

use std::collections::HashMap;
use std::fs::read_to_string;

use crate::generated::files_under;
use crate::root;

/// The texts that follow each `opener`, up to `closer`.
fn between<'a>(text: &'a str, opener: &'a str, closer: char) -> impl Iterator<Item = &'a str> {
    text.split(opener).skip(1).filter_map(move |rest| Some(rest.split_once(closer)?.0))
}

#[test]
fn modules_import_only_from_earlier_rows() {
    let page = read_to_string(root().join("docs/architecture.md")).unwrap();
    let table = between(&page, "## Modules", '#').next().unwrap();
    let mut rows = HashMap::new();
    for (row, cell) in between(table, "\n| ", '|').enumerate() {
        rows.extend(cell.split('`').skip(1).step_by(2).map(|module| (module, row)));
    }
    for path in files_under(&root().join("src"), "rs").unwrap() {
        let top = path.strip_prefix(root().join("src")).unwrap().iter().next().unwrap();
        let module = top.to_str().unwrap().trim_end_matches(".rs");
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let text = read_to_string(&path).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for path_rest in code.flat_map(|line| line.split("crate::").skip(1)) {
            let list = path_rest.strip_prefix('{').map_or(vec![path_rest], |list| list.split(", ").collect());
            for used in list.iter().filter_map(|item| item.split(|c: char| !c.is_alphanumeric()).next()) {
                assert!(used == module || rows[used] < rows[module], "{} uses {used}", path.display());
            }
        }
    }
}

#[test]
fn links_lead_to_files_and_headings() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase();
        words.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
    };
    for page in files_under(&root().join("docs"), "md").unwrap().into_iter().chain([root().join("README.md")])
    {
        let text = read_to_string(&page).unwrap();
        for link in between(&text, "](", ')').filter(|link| !link.starts_with("https://")) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{} links to {link}", page.display());
            if !fragment.is_empty() {
                let text = read_to_string(target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(
                    headings.any(|heading| anchor(heading) == fragment),
                    "{} links to {link}",
                    page.display()
                );
            }
        }
    }
}
