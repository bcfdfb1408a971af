//! The names of streams and of their tags.

use super::names;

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
    /// Reads `[NAMESPACE/]STREAM[:TAG]`. Each part is validated, because the parts end up in URLs.
    pub fn parse(text: &str, current_namespace: &str) -> Result<TagName, String> {
        let (namespace, rest) = text.split_once('/').unwrap_or((current_namespace, text));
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

    /// The name as someone in `current_namespace` would write it.
    pub fn relative_to(&self, current_namespace: &str) -> String {
        let StreamName { namespace, name } = &self.stream;
        if namespace == current_namespace {
            format!("{name}:{}", self.tag)
        } else {
            format!("{namespace}/{name}:{}", self.tag)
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
            let Ok(tag) = TagName::parse(&text, "shop") else {
                return Err(TestCaseError::reject("it is refused"));
            };
            prop_assert_eq!(TagName::parse(&tag.relative_to("shop"), "shop"), Ok(tag));
        }
    }
}
