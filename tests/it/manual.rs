//! The manual's links, its length, and that no guide goes untested.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;
use walkdir::WalkDir;

use crate::kit::*;

fn pages() -> Vec<PathBuf> {
    let beside = [
        "README.md",
        "CHANGELOG.md",
        "CONTRIBUTING.md",
        "SECURITY.md",
    ];
    [files("docs", "md"), beside.map(repository).to_vec()].concat()
}

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let all = WalkDir::new(repository(folder)).into_iter();
    all.map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|it| it == extension))
        .collect()
}

fn links(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let target = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some(dest_url.to_string())
        }
        _ => None,
    };
    Parser::new_ext(&text, Options::ENABLE_TABLES)
        .filter_map(target)
        .collect()
}

/// As GitHub makes them of a page's headings.
fn anchors(page: &Path) -> HashSet<String> {
    let text = fs::read_to_string(page).unwrap();
    let (mut anchors, mut words) = (HashSet::new(), String::new());
    for event in Parser::new(&text) {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::End(TagEnd::Heading(_)) => {
                words.retain(|c| c.is_alphanumeric() || " -_".contains(c));
                anchors.insert(words.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

fn is_broken(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => page.to_owned(),
        file => page.with_file_name("").join(file),
    };
    !target.exists() || !anchor.is_empty() && !anchors(&target).contains(anchor)
}

#[test]
fn no_link_is_broken() {
    let readme = repository("README.md");
    assert!(is_broken(&readme, "docs/absent.md") && is_broken(&readme, "docs/install.md#absent"));
    let mut broken = vec![];
    for page in pages() {
        // The tests reach no other site.
        let own = links(&page)
            .into_iter()
            .filter(|link| !link.starts_with("https://"));
        let found = own.filter(|link| is_broken(&page, link));
        broken.extend(found.map(|link| format!("{}: {link}", page.display())));
    }
    assert_eq!(broken, Vec::<String>::new());
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = repository("README.md");
    let linked: Vec<_> = links(&readme).iter().map(|link| repository(link)).collect();
    let mut unlinked = pages();
    unlinked.retain(|page| *page != readme && !linked.contains(page));
    assert_eq!(unlinked, Vec::<PathBuf>::new());
}

/// Past this, a newcomer does not finish it. An edge case belongs in a test's name or a comment.
#[test]
fn the_manual_stays_short() {
    let words = |page| fs::read_to_string(page).unwrap().split_whitespace().count();
    let words: usize = files("docs", "md").into_iter().map(words).sum();
    assert!(words <= 30_000, "the manual has {words} words");
}

#[test]
fn a_test_runs_every_block_of_commands() {
    let call =
        Regex::new(r#"Guide::(?:page|sections)\(\s*"([\w/]+\.md)"(?:,\s*&(\[[^\]]*\]))?"#).unwrap();
    let mut tested = String::new();
    for file in files("tests/it", "rs") {
        for found in call.captures_iter(&fs::read_to_string(file).unwrap()) {
            let guide = match found.get(2) {
                None => Guide::page(&found[1]),
                Some(headings) => {
                    let headings: Vec<String> = serde_json::from_str(headings.as_str()).unwrap();
                    Guide::sections(
                        &found[1],
                        &Vec::from_iter(headings.iter().map(String::as_str)),
                    )
                }
            };
            tested += &guide.commands();
        }
    }
    // `.ci/run` runs the README's `make` commands itself.
    let is_run = |block: &str| tested.contains(block) || block.starts_with("make demo");
    for page in [files("docs", "md"), vec![repository("README.md")]].concat() {
        let guide = Guide::page(page.to_str().unwrap());
        let untested = guide.blocks("sh").into_iter().find(|block| !is_run(block));
        assert_eq!(untested, None, "in {}", page.display());
    }
}
