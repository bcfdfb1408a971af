//! Sets of Job indexes, written as `0,4-5,10-12`.

use std::fmt;
use std::ops::Range;

/// Sorted ranges that neither overlap nor touch. An operation's cost depends on the number of
/// ranges, however many indexes they hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Intervals(Vec<Range<u32>>);

impl Intervals {
    /// Reads the indexes below `completions`. Like the Job controller, it skips malformed parts.
    pub fn parse(text: &str, completions: u32) -> Intervals {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let first: u32 = first.parse().ok()?;
            let last: u32 = last.parse().ok()?;
            Some(first..last.saturating_add(1).min(completions))
        };
        text.split(',').filter_map(range).collect()
    }

    pub fn union(&self, other: &Intervals) -> Intervals {
        self.0.iter().chain(&other.0).cloned().collect()
    }

    /// The indexes below `completions` that are not in the set.
    pub fn complement(&self, completions: u32) -> Intervals {
        // Each gap runs from the end of one range to the start of the next.
        let starts = [0].into_iter().chain(self.0.iter().map(|range| range.end));
        let ends = self
            .0
            .iter()
            .map(|range| range.start.min(completions))
            .chain([completions]);
        starts.zip(ends).map(|(start, end)| start..end).collect()
    }

    pub fn first(&self) -> Option<u32> {
        self.0.first().map(|range| range.start)
    }
}

impl FromIterator<Range<u32>> for Intervals {
    fn from_iter<I: IntoIterator<Item = Range<u32>>>(ranges: I) -> Self {
        let mut ranges: Vec<_> = ranges
            .into_iter()
            .filter(|range| !range.is_empty())
            .collect();
        ranges.sort_by_key(|range| range.start);
        let mut merged: Vec<Range<u32>> = Vec::new();
        for range in ranges {
            match merged.last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => merged.push(range),
            }
        }
        Intervals(merged)
    }
}

impl fmt::Display for Intervals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, range) in self.0.iter().enumerate() {
            if position > 0 {
                f.write_str(",")?;
            }
            write!(f, "{}", range.start)?;
            let last = range.end - 1;
            if last > range.start {
                write!(f, "-{last}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::btree_set;
    use proptest::prelude::*;

    use super::*;

    fn set(indexes: &BTreeSet<u32>) -> Intervals {
        indexes.iter().map(|index| *index..index + 1).collect()
    }

    fn indexes(intervals: &Intervals) -> BTreeSet<u32> {
        intervals.0.iter().cloned().flatten().collect()
    }

    #[test]
    fn a_jobs_text_is_read_leniently() {
        for (text, completions, expected) in [
            ("0,4,5,10-12", 13, "0,4-5,10-12"),
            ("0-5,8-10", 10, "0-5,8-9"),
            ("0-5,8-10", 8, "0-5"),
            ("0,1-foo,bar", 4, "0"),
            ("", 2, ""),
            ("7,5-3,1-2,2-4", 9, "1-4,7"),
        ] {
            assert_eq!(
                Intervals::parse(text, completions).to_string(),
                expected,
                "{text} of {completions}"
            );
        }
    }

    #[test]
    fn four_billion_indexes_take_two_ranges() {
        let most = Intervals::parse("0-6,8-4294967295", u32::MAX);
        assert_eq!(most.0.len(), 2);
        assert_eq!(most.complement(u32::MAX).to_string(), "7");
    }

    proptest! {
        #![proptest_config(crate::testing::fixtures::seeded())]

        #[test]
        fn what_is_printed_parses_back(members in btree_set(0..60_u32, 0..40)) {
            let intervals = set(&members);
            prop_assert_eq!(indexes(&intervals), members);
            prop_assert!(intervals.0.windows(2).all(|pair| pair[0].end < pair[1].start));
            prop_assert_eq!(Intervals::parse(&intervals.to_string(), 60), intervals);
        }

        #[test]
        fn union_and_complement_agree_with_a_plain_set(
            left in btree_set(0..60_u32, 0..40),
            right in btree_set(0..60_u32, 0..40),
            completions in 0..70_u32,
        ) {
            prop_assert_eq!(indexes(&set(&left).union(&set(&right))), &left | &right);
            let missing: BTreeSet<_> =
                (0..completions).filter(|index| !left.contains(index)).collect();
            prop_assert_eq!(indexes(&set(&left).complement(completions)), missing);
        }

        #[test]
        fn any_text_gives_indexes_in_range(text in "[0-9,a -]{0,30}", completions in 0..50_u32) {
            let parsed = indexes(&Intervals::parse(&text, completions));
            prop_assume!(!parsed.is_empty());
            prop_assert!(parsed.iter().all(|index| *index < completions));
        }
    }
}
