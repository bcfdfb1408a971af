//! The names of streams and of their tags.

use super::{Reference, names};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StreamName {
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TagName {
    pub stream: StreamName,
    pub tag: String,
}

impl TagName {
    /// Reads `[NAMESPACE/]STREAM[:TAG]`. The parts end up in URLs, so each is held to its rules.
    pub fn parse(text: &str, home: &str) -> Result<TagName, String> {
        let (namespace, rest) = text.split_once('/').unwrap_or((home, text));
        let (name, tag) = rest.split_once(':').unwrap_or((rest, "latest"));
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let is_tag = tag.len() <= 128
            && tag.starts_with(is_word)
            && tag.chars().all(|c| is_word(c) || c == '.' || c == '-');
        if !(names::is_dns(namespace) && names::is_dns(name) && is_tag) {
            return Err(format!(
                "{:?} is not an image stream tag, such as web:latest",
                crate::text::quote(text)
            ));
        }
        Ok(TagName {
            stream: StreamName {
                namespace: namespace.to_owned(),
                name: name.to_owned(),
            },
            tag: tag.to_owned(),
        })
    }

    /// As someone in the namespace `home` would write it.
    pub fn relative_to(&self, home: &str) -> String {
        let StreamName { namespace, name } = &self.stream;
        if namespace == home {
            format!("{name}:{}", self.tag)
        } else {
            format!("{namespace}/{name}:{}", self.tag)
        }
    }
}

impl Reference {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default().trim()
    }

    pub fn namespace_or<'a>(&'a self, home: &'a str) -> &'a str {
        self.namespace
            .as_deref()
            .filter(|namespace| !namespace.is_empty())
            .unwrap_or(home)
    }

    /// The tag that a trigger or a hook names. As on OpenShift, a stream alone means its `latest`.
    pub fn tag(&self, home: &str) -> Result<TagName, String> {
        match self.kind.as_deref() {
            None | Some("" | "ImageStreamTag" | "ImageStream" | "ImageRepository") => {
                TagName::parse(self.name(), self.namespace_or(home))
            }
            Some(other) => Err(format!(
                "its kind is {:?}, and has to be ImageStreamTag",
                crate::text::quote(other)
            )),
        }
    }

    pub fn image(name: &str) -> Reference {
        Reference {
            kind: Some("DockerImage".to_owned()),
            name: Some(name.to_owned()),
            ..Reference::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_namespace_and_the_tag_have_defaults_and_nothing_can_leave_its_url_segment() {
        assert_eq!(
            TagName::parse("web", "shop").unwrap().relative_to("other"),
            "shop/web:latest"
        );
        assert_eq!(
            TagName::parse("base/web:1.0_a", "shop")
                .unwrap()
                .relative_to("shop"),
            "base/web:1.0_a"
        );
        for text in [
            "",
            "web:",
            "Web",
            "../web",
            "a/b/c",
            "web:a/b",
            "web:.a",
            "web:a?b",
            "web@sha256:1",
        ] {
            assert!(TagName::parse(text, "shop").is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::fixtures::seeded())]

        #[test]
        fn what_is_printed_parses_back(text in "[ab1.:/é -]{0,8}") {
            if let Ok(tag) = TagName::parse(&text, "shop") {
                prop_assert_eq!(TagName::parse(&tag.relative_to("shop"), "shop"), Ok(tag));
            }
        }
    }
}
