//! The docs agree with the tree.

use std::fs::read_to_string;

use crate::generated::files_under;
use crate::root;

/// The texts that follow each `opener`, up to `closer`.
pub fn between<'a>(text: &'a str, opener: &'a str, closer: char) -> impl Iterator<Item = &'a str> {
    text.split(opener).skip(1).filter_map(move |rest| Some(rest.split_once(closer)?.0))
}

#[test]
fn links_lead_to_files_and_headings() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase();
        words.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
    };
    for page in files_under(&root().join("docs"), "md").unwrap().into_iter().chain([root().join("README.md")])
    {
        let outside_code: String = read_to_string(&page).unwrap().split('`').step_by(2).collect();
        for link in between(&outside_code, "](", ')').filter(|link| !link.starts_with("https://")) {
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
