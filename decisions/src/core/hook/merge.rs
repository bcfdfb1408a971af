//! Merges two lists and preserves their order. In an environment that matters, because `$(VAR)` can
//! refer only to earlier entries.

use std::collections::HashMap;
use std::hash::Hash;

/// Merges by key, and an entry of `overrides` replaces the entries of `base` that share its key.
///
/// Both orders are kept wherever they agree. Where they conflict, that of `overrides` wins, and
/// where either list may go next, `base` does.
pub fn merge_by<'a, T, K: Eq + Hash>(
    base: &'a [T],
    overrides: &'a [T],
    key: impl Fn(&'a T) -> K,
) -> Vec<&'a T> {
    // With a repeated key the last position wins, as the last value does.
    let positions: HashMap<K, usize> = overrides.iter().map(&key).zip(0..).collect();
    let mut merged = vec![];
    let mut pending = overrides.iter().enumerate().peekable();
    for item in base {
        let Some(last) = positions.get(&key(item)) else {
            merged.push(item);
            continue;
        };
        // The override takes this item's place, and brings along the overrides that precede it.
        while let Some((_, item)) = pending.next_if(|(position, _)| position <= last) {
            merged.push(item);
        }
    }
    merged.extend(pending.map(|(_, item)| item));
    merged
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::subsequence;

    use super::merge_by;

    #[test]
    fn orders_are_kept_and_the_container_goes_first() {
        for (container, hook, expected) in [
            ("a b c", "d e f", "a b c d e f"),
            ("a b c", "c d e f", "a b c d e f"),
            ("original", "first original last", "first original last"),
            ("a b c g f", "c d e f", "a b c g d e f"),
            ("a b", "b a", "b a"),
            ("path x path", "y", "path x path y"),
        ] {
            let words = |text: &'static str| text.split(' ').collect::<Vec<_>>();
            let merged: Vec<_> = merge_by(&words(container), &words(hook), |word| *word)
                .into_iter()
                .copied()
                .collect();
            assert_eq!(merged, words(expected));
        }
    }

    fn merge(base: &[u8], overrides: &[u8]) -> Vec<(u8, &'static str)> {
        let tag = |keys: &[u8], side| keys.iter().map(|key| (*key, side)).collect::<Vec<_>>();
        merge_by(
            &tag(base, "base"),
            &tag(overrides, "override"),
            |(key, _)| *key,
        )
        .into_iter()
        .copied()
        .collect()
    }

    fn order_of(keys: &[u8], merged: &[(u8, &str)]) -> Vec<u8> {
        merged
            .iter()
            .map(|(key, _)| *key)
            .filter(|key| keys.contains(key))
            .collect()
    }

    fn ascending() -> impl Strategy<Value = Vec<u8>> {
        subsequence((0..12).collect::<Vec<u8>>(), 0..12)
    }

    proptest! {
        #![proptest_config(crate::testing::fixtures::seeded())]

        #[test]
        fn each_key_stands_once_and_overrides_win(
            base in ascending().prop_shuffle(),
            overrides in ascending().prop_shuffle(),
        ) {
            let merged = merge(&base, &overrides);
            let mut base_only = base.clone();
            base_only.retain(|key| !overrides.contains(key));
            prop_assert_eq!(merged.len(), base_only.len() + overrides.len());
            for (key, side) in &merged {
                prop_assert_eq!(*side == "override", overrides.contains(key));
            }
            prop_assert_eq!(order_of(&base_only, &merged), base_only);
            prop_assert_eq!(order_of(&overrides, &merged), overrides);
        }

        #[test]
        fn orders_that_agree_are_both_kept(base in ascending(), overrides in ascending()) {
            let merged = merge(&base, &overrides);
            prop_assert_eq!(order_of(&base, &merged), base);
            prop_assert_eq!(order_of(&overrides, &merged), overrides);
        }
    }
}
