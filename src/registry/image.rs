//! Parses image names and digests as container runtimes do.

use oci_spec::distribution::{ParseError, Reference};
use oci_spec::image::{Digest, DigestAlgorithm};

use super::error::Error;

pub(super) const DOCKER_HUB: &str = "docker.io";
pub(super) const DOCKER_HUB_INDEX: &str = "index.docker.io";
pub(super) const DOCKER_HUB_API: &str = "registry-1.docker.io";

const BAD_FORMAT: &str =
    "expected [HOST/]REPOSITORY[:TAG][@DIGEST], with the repository in lower case";
const BAD_DIGEST: &str = "its digest is not a whole sha256, sha384 or sha512 in lower case";

#[derive(Debug)]
pub(super) struct Image {
    pub(super) registry: String,
    pub(super) repository: String,
    pub(super) version: Version,
}

#[derive(Debug)]
pub(super) enum Version {
    Tag(String),
    Digest(Digest),
}

impl Image {
    pub(super) fn parse(text: &str) -> Result<Image, Error> {
        let name: Reference = text.parse().map_err(|error| {
            Error::BadName(match error {
                ParseError::NameTooLong => "its repository is longer than 255 characters",
                ParseError::DigestInvalidFormat
                | ParseError::DigestInvalidLength
                | ParseError::DigestUnsupported => BAD_DIGEST,
                _ => BAD_FORMAT,
            })
        })?;
        // oci-spec accepts tags in any alphabet, and capitals in a Docker Hub user's name.
        if !text.is_ascii() || name.repository().contains(char::is_uppercase) {
            return Err(Error::BadName(BAD_FORMAT));
        }
        // If a name has both a tag and a digest, container runtimes use the digest.
        let version = match name.digest() {
            Some(text) => Version::Digest(parse_digest(text).ok_or(Error::BadName(BAD_DIGEST))?),
            None => Version::Tag(name.tag().unwrap_or("latest").to_owned()),
        };
        Ok(Image {
            registry: name.registry().to_owned(),
            repository: name.repository().to_owned(),
            version,
        })
    }

    pub(super) fn name(&self) -> String {
        format!("{}/{}", self.registry, self.repository)
    }

    pub(super) fn manifest_path(&self) -> String {
        let version = match &self.version {
            Version::Tag(tag) => tag,
            Version::Digest(digest) => digest.as_ref(),
        };
        format!("/v2/{}/manifests/{version}", self.repository)
    }

    pub(super) fn not_found(&self) -> Error {
        let missing = match &self.version {
            Version::Tag(tag) => format!("tag {tag}"),
            Version::Digest(digest) => format!("digest {digest}"),
        };
        Error::NotFound {
            repository: self.name(),
            missing,
        }
    }
}

/// The host that serves a registry's API. Only for Docker Hub is it not the one in image names.
pub(super) fn api_host(registry: &str) -> &str {
    if matches!(registry, DOCKER_HUB | DOCKER_HUB_INDEX) {
        DOCKER_HUB_API
    } else {
        registry
    }
}

/// Unknown algorithms are refused, because oci-spec checks neither their length nor their digits.
pub(super) fn parse_digest(text: &str) -> Option<Digest> {
    text.parse()
        .ok()
        .filter(|digest: &Digest| !matches!(digest.algorithm(), DigestAlgorithm::Other(_)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn short_names_are_completed_as_container_runtimes_do() {
        let digest = format!("sha256:{}", "a".repeat(64));
        for (text, location) in [
            (
                "nginx",
                "registry-1.docker.io/v2/library/nginx/manifests/latest",
            ),
            (
                "team/app:1.2",
                "registry-1.docker.io/v2/team/app/manifests/1.2",
            ),
            (
                "index.docker.io/nginx:1",
                "registry-1.docker.io/v2/library/nginx/manifests/1",
            ),
            ("localhost/app", "localhost/v2/app/manifests/latest"),
            (
                "registry:5000/a/b/c:V1",
                "registry:5000/v2/a/b/c/manifests/V1",
            ),
            (
                &format!("quay.io/a/b:old@{digest}"),
                &format!("quay.io/v2/a/b/manifests/{digest}"),
            ),
        ] {
            let image = Image::parse(text).unwrap();
            assert_eq!(
                format!("{}{}", api_host(&image.registry), image.manifest_path()),
                location
            );
        }
    }

    #[test]
    fn a_bad_name_is_refused_without_being_repeated() {
        let capitals = format!("app@sha256:{}", "A".repeat(64));
        let names = [
            "",
            " ",
            "Team/app",
            "app:é",
            "a.io/../b",
            "a.io/b?c",
            "app@sha256:12",
            "${IMAGE}",
            &capitals,
        ];
        for text in names
            .into_iter()
            .chain(["me:hunter2@quay.io/app", "https://quay.io/app"])
        {
            let error = Image::parse(text).unwrap_err();
            assert_eq!(error.reason(), "InvalidImageName", "{text}");
            assert!(!error.to_string().contains("hunter2"));
        }
    }

    const NAME: &str = "(quay[.]io/|localhost/|a:5000/|(index[.])?docker[.]io/)?\
        [ab]{1,2}([/._-][ab1]{1,2}){0,2}\
        (:[aB1_][aB1.-]{0,3})?(@sha256:[a-f0-9]{64})?";

    proptest! {
        #![proptest_config(crate::testing::fixtures::seeded())]

        #[test]
        fn what_is_printed_parses_back(text in NAME) {
            let image = Image::parse(&text).unwrap();
            let printed = match &image.version {
                Version::Tag(tag) => format!("{}:{tag}", image.name()),
                Version::Digest(digest) => format!("{}@{digest}", image.name()),
            };
            let again = Image::parse(&printed).unwrap();
            prop_assert_eq!(again.name(), image.name());
            prop_assert_eq!(again.manifest_path(), image.manifest_path());
        }

        #[test]
        fn a_damaged_name_is_refused_or_stays_within_its_url(
            mut text in NAME, at: prop::sample::Index, damage in "[./:@?#% \\\\\nAé-]{1,3}",
        ) {
            text.insert_str(at.index(text.len() + 1), &damage);
            let Ok(image) = Image::parse(&text) else {
                return Err(TestCaseError::reject("it is refused"));
            };
            let root = url::Url::parse("https://registry.invalid").unwrap();
            let url = root.join(&image.manifest_path()).unwrap();
            prop_assert_eq!(url.path(), image.manifest_path());
            let is_host_character = |c: char| c.is_ascii_alphanumeric() || ".-_:".contains(c);
            prop_assert!(image.registry.chars().all(is_host_character));
        }
    }
}
