//! Keeps the structure that `CONTRIBUTING.md` describes, as far as the compiler does not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;
use syn::{Item, UseTree};

/// Such as `["core", "rollout"]`.
type ModulePath = Vec<String>;

struct Module {
    /// Without its tests.
    text: String,
    items: Vec<Item>,
}

fn production_modules() -> BTreeMap<ModulePath, Module> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut modules = BTreeMap::new();
    for file in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let name = file.path().strip_prefix(&root).unwrap().to_str().unwrap();
        let Some(name) = name.strip_suffix(".rs").filter(|it| !it.contains("test")) else {
            continue;
        };
        let text = std::fs::read_to_string(file.path()).unwrap();
        let text = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .to_owned();
        let items = syn::parse_file(&text).unwrap().items;
        let path = name.split('/').filter(|it| !["mod", "lib"].contains(it));
        modules.insert(path.map(str::to_owned).collect(), Module { text, items });
    }
    modules
}

impl Module {
    fn defines(&self, name: &str) -> bool {
        self.items.iter().any(|item| match item {
            Item::Const(it) => it.ident == name,
            Item::Enum(it) => it.ident == name,
            Item::Fn(it) => it.sig.ident == name,
            Item::Struct(it) => it.ident == name,
            Item::Trait(it) => it.ident == name,
            Item::Type(it) => it.ident == name,
            _ => false,
        })
    }

    /// Every path that it imports or spells out, as written. A re-export is no use of its item.
    fn paths(&self) -> Vec<Vec<String>> {
        let mut paths = vec![];
        for item in &self.items {
            if let Item::Use(import) = item
                && matches!(import.vis, syn::Visibility::Inherited)
            {
                flatten(&import.tree, vec![], &mut paths);
            }
        }
        let code = Regex::new(r"(?m)//.*|^(pub )?use [^;]*;")
            .unwrap()
            .replace_all(&self.text, "");
        let spelled_out = Regex::new(r"\w+(::\w+)+").unwrap();
        let split = |it: regex::Match| it.as_str().split("::").map(str::to_owned).collect();
        paths.extend(spelled_out.find_iter(&code).map(split));
        paths
    }
}

fn flatten(tree: &UseTree, mut path: Vec<String>, paths: &mut Vec<Vec<String>>) {
    match tree {
        UseTree::Path(it) => {
            path.push(it.ident.to_string());
            flatten(&it.tree, path, paths);
        }
        UseTree::Group(group) => group
            .items
            .iter()
            .for_each(|it| flatten(it, path.clone(), paths)),
        UseTree::Name(syn::UseName { ident }) | UseTree::Rename(syn::UseRename { ident, .. }) => {
            path.push(ident.to_string());
            paths.push(path);
        }
        UseTree::Glob(_) => paths.push(path),
    }
}

/// The module in which the item at `path` is defined, as seen from `from`. It is `None` for an item
/// of another crate.
fn definer(
    modules: &BTreeMap<ModulePath, Module>,
    from: &ModulePath,
    path: &[String],
) -> Option<ModulePath> {
    let mut module = from.clone();
    for (position, segment) in path.iter().enumerate() {
        let child = [module.clone(), vec![segment.clone()]].concat();
        match segment.as_str() {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            _ if modules.contains_key(&child) => module = child,
            _ if position == 0 => return None,
            name => {
                let mut within = modules.iter().filter(|(it, _)| it.starts_with(&module));
                return Some(
                    within
                        .find(|(_, it)| it.defines(name))
                        .map_or(module.clone(), |(it, _)| it.clone()),
                );
            }
        }
    }
    Some(module)
}

/// Which module uses which. A use across folders counts for the two folders, as siblings.
fn uses(modules: &BTreeMap<ModulePath, Module>) -> BTreeSet<(String, String)> {
    let mut uses = BTreeSet::new();
    for (from, module) in modules {
        for to in module
            .paths()
            .iter()
            .filter_map(|it| definer(modules, from, it))
        {
            let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            let sibling = |path: &ModulePath| match path.get(..=shared) {
                Some(folder) => folder.join("/"),
                None => format!("{}/mod.rs", path.join("/")),
            };
            uses.insert((sibling(from), sibling(&to)));
        }
    }
    uses.retain(|(from, to)| from != to);
    uses
}

#[test]
fn no_module_is_in_a_circle_of_imports() {
    let mut uses = uses(&production_modules());
    assert!(uses.contains(&("config".to_owned(), "core".to_owned())));
    // What uses nothing, or is used by nothing, is in no circle.
    loop {
        let (users, used): (BTreeSet<_>, BTreeSet<_>) = uses.iter().cloned().unzip();
        let before = uses.len();
        uses.retain(|(from, to)| used.contains(from) && users.contains(to));
        if uses.len() == before {
            break;
        }
    }
    assert_eq!(uses, BTreeSet::new());
}

#[test]
fn a_types_methods_are_in_the_file_that_defines_it() {
    for (path, module) in production_modules() {
        for item in &module.items {
            if let Item::Impl(methods) = item
                && methods.trait_.is_none()
                && let syn::Type::Path(of) = &*methods.self_ty
            {
                let name = of.path.segments[0].ident.to_string();
                assert!(module.defines(&name), "{path:?} has methods of {name}");
            }
        }
    }
}

#[test]
fn the_core_names_nothing_of_one_kind_of_workload() {
    let of_one_kind = Regex::new(
r"(?i:deployment ?config|replication ?controller|openshift\.io)|\b(configs?|Config|CONFIG|Status)\b|(?:&|api::|, )Spec\b|keys::\w+",
).unwrap();
    let of_every_kind = ["keys::POLICY", "keys::TRAFFIC_OF"];
    let mut modules = production_modules();
    modules.retain(|path, _| path.first().is_some_and(|it| it == "core"));
    assert!(!modules.is_empty());
    for (path, module) in modules {
        let text = module.text.replace("config-maps", "");
        for found in of_one_kind.find_iter(&text).map(|it| it.as_str()) {
            assert!(of_every_kind.contains(&found), "{path:?} names {found}");
        }
    }
}
