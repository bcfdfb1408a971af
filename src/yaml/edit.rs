//! Changes a document's text to match a new value, and leaves every other line as it was.
//!
//! A block collection is edited entry by entry. Any other value that has changed is written afresh,
//! with the comments that were on its lines.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use serde_json::{Map, Value};

use super::document::{Document, Layout};
use super::field::Step;
use super::syntax::{Child, Node, Syntax};
use super::write;

/// `text` is the source of `before`.
pub fn edited(text: &str, before: &Document, after: &Value) -> String {
    let syntax = Syntax::of(text);
    let (root, comments) = match syntax {
        Some(Syntax { root, comments }) => (root, comments),
        None => (Node::Inline(String::new()), BTreeMap::new()),
    };
    let mut editor = Editor {
        lines: text.lines().map(str::to_owned).collect(),
        comments,
    };
    let whole = 0..editor.lines.len();
    let change = Change {
        old: &before.value,
        new: after,
        layout: &before.layout,
    };
    let lines = match root {
        Node::Map(_) if change.is_none() => Some(editor.lines.clone()),
        _ => editor.collection(&root, whole.clone(), change),
    };
    // An edit may reach further than its lines, such as through an anchor. So it is read back.
    let edited = lines.map(|lines| lines.join("\n") + "\n");
    if let Some(text) = edited.filter(|text| write::is_printable(text) && reads_as(text, after)) {
        return text;
    }
    let afresh = write::value(after, Some(&before.layout));
    editor.with_comments(&afresh, 0, whole).join("\n") + "\n"
}

fn reads_as(text: &str, value: &Value) -> bool {
    matches!(super::parse(text.as_bytes()).as_deref(), Ok([only]) if only.value == *value)
}

#[derive(Clone, Copy)]
struct Change<'a> {
    old: &'a Value,
    new: &'a Value,
    layout: &'a Layout,
}

impl Change<'_> {
    fn is_none(self) -> bool {
        self.old == self.new && !self.layout.has_duplicates()
    }
}

/// The lines of one entry of a collection.
struct Entry<'a> {
    child: &'a Child,
    indent: usize,
    body: Range<usize>,
    /// The blank lines and comments between it and the next.
    gap: Range<usize>,
}

struct Editor {
    lines: Vec<String>,
    comments: BTreeMap<usize, String>,
}

impl Editor {
    /// The new form of `lines`, which hold the collection. `None` if it cannot be edited in place.
    fn collection(
        &mut self,
        node: &Node,
        lines: Range<usize>,
        change: Change,
    ) -> Option<Vec<String>> {
        let (children, marker) = match node {
            Node::Map(children) => (children, ""),
            Node::List(children) => (children, "-"),
            Node::Inline(_) => return None,
        };
        let entries = self.entries(children, marker, lines.clone())?;
        let mut out = self.lines[lines.start..entries.first()?.body.start].to_vec();
        out.extend(match (node, change.old, change.new) {
            (Node::Map(_), Value::Object(old), Value::Object(new)) if !new.is_empty() => {
                self.map(&entries, old, new, change.layout)?
            }
            (Node::List(_), Value::Array(old), Value::Array(new)) if !new.is_empty() => {
                self.list(&entries, old, new, change.layout)
            }
            _ => return None,
        });
        Some(out)
    }

    /// `None` unless each child starts a line of its own, with nothing before it but `marker`.
    fn entries<'a>(
        &self,
        children: &'a [Child],
        marker: &str,
        lines: Range<usize>,
    ) -> Option<Vec<Entry<'a>>> {
        let ends = children
            .iter()
            .skip(1)
            .map(|next| next.line)
            .chain([lines.end]);
        let entry = |(child, end): (&'a Child, usize)| {
            let line = self.lines.get(child.line)?;
            let is_inside = lines.start <= child.line && child.line < end && end <= lines.end;
            if !is_inside || line.get(..child.column)?.trim() != marker {
                return None;
            }
            let indent = indent_of(line);
            let is_gap = |number: &usize| is_remark(&self.lines[*number], indent);
            let gap_start = end - (child.line + 1..end).rev().take_while(is_gap).count();
            Some(Entry {
                child,
                indent,
                body: child.line..gap_start,
                gap: gap_start..end,
            })
        };
        children.iter().zip(ends).map(entry).collect()
    }

    fn map(
        &mut self,
        entries: &[Entry],
        old: &Map<String, Value>,
        new: &Map<String, Value>,
        layout: &Layout,
    ) -> Option<Vec<String>> {
        // Of two entries with one key, the later counts.
        let counting: HashMap<_, _> = entries
            .iter()
            .map(|it| (&it.child.key, it.body.start))
            .collect();
        // A merge key, or a key such as `on`, is not written as it is read.
        if counting.len() != old.len() || !old.keys().all(|key| counting.contains_key(key)) {
            return None;
        }
        let indent = entries.first()?.indent;
        let (mut first, mut last) = (vec![], vec![]);
        for (key, value) in new.iter().filter(|(key, _)| !old.contains_key(*key)) {
            let place = if ["apiVersion", "kind"].contains(&key.as_str()) {
                &mut first
            } else {
                &mut last
            };
            place.extend(indented(&write::entry_of(key, value, None), indent));
        }
        let mut out = first;
        for (position, entry) in entries.iter().enumerate() {
            let key = &entry.child.key;
            if let Some(value) = new.get(key).filter(|_| counting[key] == entry.body.start) {
                let change = Change {
                    old: &old[key],
                    new: value,
                    layout: layout.child_or_self(&Step::key(key)),
                };
                out.extend(self.field(entry, change));
            } else {
                out.extend(self.comments_of(entry));
            }
            if position + 1 == entries.len() {
                out.append(&mut last);
            }
            out.extend_from_slice(&self.lines[entry.gap.clone()]);
        }
        Some(out)
    }

    fn field(&mut self, entry: &Entry, change: Change) -> Vec<String> {
        if change.is_none() {
            return self.lines[entry.body.clone()].to_vec();
        }
        let edited = self.collection(&entry.child.node, entry.body.clone(), change);
        edited.unwrap_or_else(|| {
            let afresh = write::entry_of(&entry.child.key, change.new, Some(change.layout));
            self.with_comments(&afresh, entry.indent, entry.body.clone())
        })
    }

    /// No repair reorders a list, so its items are paired in one pass, by their names.
    fn list(
        &mut self,
        entries: &[Entry],
        old: &[Value],
        new: &[Value],
        layout: &Layout,
    ) -> Vec<String> {
        let old_names: HashSet<_> = old.iter().map(name_of).collect();
        let given_names: HashSet<_> = old_names.iter().map(|(_, name, _)| *name).collect();
        let is_added = |item: &&Value| !old_names.contains(&name_of(item));
        let (mut out, mut rest) = (vec![], new.iter().peekable());
        for (index, (entry, old)) in entries.iter().zip(old).enumerate() {
            // An Ingress has the name of the Route that it replaces, and another kind.
            let replaces = |new: &&Value| is_added(new) && name_of(new).1 == name_of(old).1;
            if let Some(new) = rest.next_if(|new| name_of(new) == name_of(old) || replaces(new)) {
                let layout = layout.child_or_self(&Step::Index(index));
                out.extend(self.item(entry, Change { old, new, layout }));
                // A config is replaced by a Deployment and a policy, both of its name.
                if let Some(second) = rest.next_if(|second| replaces(&new) && replaces(second)) {
                    out.extend(indented(&write::item_of(second, None), entry.indent));
                }
            } else {
                out.extend(self.comments_of(entry));
            }
            let is_last = index + 1 == entries.len();
            while let Some(added) = rest
                .next_if(|new| is_last || is_added(new) && !given_names.contains(name_of(new).1))
            {
                out.extend(indented(&write::item_of(added, None), entry.indent));
            }
            out.extend_from_slice(&self.lines[entry.gap.clone()]);
        }
        out
    }

    fn item(&mut self, entry: &Entry, change: Change) -> Vec<String> {
        if change.is_none() {
            return self.lines[entry.body.clone()].to_vec();
        }
        // Without its dash the item is a map like any other, whose first entry may come or go.
        let dash = entry.indent..entry.indent + 1;
        self.lines[entry.body.start].replace_range(dash.clone(), " ");
        let edited = self.collection(&entry.child.node, entry.body.clone(), change);
        if let Some(mut lines) = edited
            && let Some(first) = lines.iter_mut().find(|line| !is_remark(line, usize::MAX))
            && indent_of(first) > entry.indent
        {
            first.replace_range(dash, "-");
            return lines;
        }
        let afresh = write::item_of(change.new, Some(change.layout));
        self.with_comments(&afresh, entry.indent, entry.body.clone())
    }

    /// What stays of an entry that is removed.
    fn comments_of(&self, entry: &Entry) -> Vec<String> {
        let comments = self.comments.range(entry.body.clone());
        let line = |(_, it): (_, &String)| " ".repeat(entry.indent) + &write::printable(it);
        comments.map(line).collect()
    }

    /// The lines of `text`, with the comments that were on the lines which it replaces.
    fn with_comments(&self, text: &str, indent: usize, replaced: Range<usize>) -> Vec<String> {
        let comments = self.comments.range(replaced.clone());
        let comments: Vec<_> = comments.map(|(_, it)| write::printable(it)).collect();
        match (&comments[..], text.split_once('\n').unwrap_or((text, ""))) {
            ([comment], (first, rest)) if replaced.len() == 1 => {
                indented(&format!("{first} {comment}\n{rest}"), indent)
            }
            _ => [
                indented(&comments.join("\n"), indent),
                indented(text, indent),
            ]
            .concat(),
        }
    }
}

/// The kind and the name of a List's object, or the name of a container or its like.
fn name_of(item: &Value) -> (&Value, &Value, &Value) {
    (&item["kind"], &item["metadata"]["name"], &item["name"])
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// Whether the line is blank, or is a comment at no more than this depth. One that is deeper may be
/// a line of a block of text.
fn is_remark(line: &str, indent: usize) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#') && indent_of(line) <= indent
}

fn indented(text: &str, indent: usize) -> Vec<String> {
    let line = |line: &str| match line {
        "" => String::new(),
        _ => " ".repeat(indent) + line,
    };
    text.lines().map(line).collect()
}
