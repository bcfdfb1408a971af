//! Adds the matchers that confine a query, and proves that it has them.

use std::fmt;

use promql_parser::label::{MatchOp, Matcher};
use promql_parser::parser::VectorSelector;
use regex::Regex;

use super::expression::{Expression, Selector};
use super::{copies::LabelNames, parse::parse, tree::selectors_in};

/// Where one query asks for several numbers, this label of the reply says which is which.
pub const TAG: &str = "is";

/// The series that a query may read.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub labels: &'a LabelNames,
    pub namespace: &'a str,
    /// `None` stands for the whole namespace.
    pub pods: Option<&'a [String]>,
    /// Whether some pod is scraped more than once, so that a query has to leave the copies out.
    pub has_copies: bool,
}

/// A query in which every selector has the matcher for one namespace. Only a [`Scope`] makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Confined(String);

impl fmt::Display for Confined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Scope<'_> {
    pub fn confine(&self, expression: &Expression) -> Result<Confined, String> {
        let mut tree = expression.tree.clone();
        // Series that come from no pod can differ in their job alone, and be no copies.
        if self.has_copies && self.pods.is_some() {
            self.labels.leave_out_copies(&mut tree)?;
        }
        let added = self.matchers()?;
        for selector in selectors_in(&mut tree)? {
            selector.matchers.matchers.extend_from_slice(&added);
        }
        self.prove(tree.to_string())
    }

    pub(super) fn select(&self, selector: &Selector) -> Result<VectorSelector, String> {
        let mut selector = selector.parsed.clone();
        selector.matchers.matchers.extend(self.matchers()?);
        Ok(selector)
    }

    fn of_namespace(&self) -> Matcher {
        Matcher::new(MatchOp::Equal, &self.labels.namespace, self.namespace)
    }

    /// A series has to satisfy all of a selector's matchers, so a tenant's own cannot undo these.
    fn matchers(&self) -> Result<Vec<Matcher>, String> {
        let mut matchers = vec![self.of_namespace()];
        if let Some(pods) = self.pods {
            // Of the characters in a pod's name, only the dot means something in a pattern.
            let pattern = pods.join("|").replace('.', "[.]");
            let regex = Regex::new(&pattern).map_err(|_| "its pods cannot be named")?;
            let name = &self.labels.pod;
            matchers.push(Matcher::new(MatchOp::Re(regex), name, &pattern));
        }
        Ok(matchers)
    }

    pub(super) fn prove(&self, query: String) -> Result<Confined, String> {
        let (mut tree, wanted) = (parse(&query)?, self.of_namespace());
        let is_confined = |it: &&mut VectorSelector| it.matchers.matchers.contains(&wanted);
        let selectors = selectors_in(&mut tree)?;
        if !selectors.iter().all(is_confined) {
            return Err("it cannot be confined to the namespace".to_owned());
        }
        // Such a selector would match nothing, and the tenant might take that for a result.
        let excludes_own = |it: &Matcher| it.name == wanted.name && !it.is_match(self.namespace);
        if selectors
            .iter()
            .flat_map(|it| &it.matchers.matchers)
            .any(excludes_own)
        {
            return Err("a gate can read only its own namespace".to_owned());
        }
        Ok(Confined(query))
    }
}

/// `query`, which gives one number, with `tag` in the label [`TAG`].
pub fn tagged(query: &str, tag: &str) -> String {
    format!(r#"label_replace({query}, "{TAG}", "{tag}", "", "")"#)
}
