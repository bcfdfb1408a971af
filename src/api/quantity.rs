//! Kubernetes quantities, just far enough to tell that `0.5` is `500m`.

/// The value in billionths, the finest that Kubernetes keeps. `None` if malformed or too large.
pub fn nanos(text: &str) -> Option<u128> {
    let text = text.trim().trim_start_matches('+');
    let (number, suffix) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(text.len()),
    );
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;

    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
        .into_iter()
        .zip(1..)
        .find(|(unit, _)| *unit == suffix);
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]
        .into_iter()
        .zip(-3..)
        .find(|(unit, _)| *unit == suffix);
    let (factor, exponent) = match (binary, decimal) {
        (Some((_, power)), _) => (1024_u128.pow(power), 0),
        (_, Some((_, power))) => (1, 3 * power),
        _ => (
            1,
            suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into(),
        ),
    };
    let exponent: i32 = exponent + 9 - i32::from(i16::try_from(fraction.len()).ok()?);
    let (value, scale) = (
        digits.checked_mul(factor)?,
        10_u128.checked_pow(exponent.unsigned_abs())?,
    );
    if exponent < 0 {
        Some(value.div_ceil(scale))
    } else {
        value.checked_mul(scale)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::nanos;

    #[test]
    fn spellings_of_one_quantity_are_equal() {
        for (left, right) in [
            ("0.5", "500m"),
            (".5", "5e-1"),
            ("1Gi", "1024Mi"),
            ("1.5Ki", "1536"),
            ("1E", "1E18"),
        ] {
            assert!(nanos(left).is_some());
            assert_eq!(nanos(left), nanos(right), "{left} and {right}");
        }
        assert_ne!(nanos("1G"), nanos("1Gi"));
    }

    #[test]
    fn nonsense_has_no_value() {
        for text in ["", "Mi", "1.2.3", "1x", "1e9999", "-1"] {
            assert_eq!(nanos(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::fixtures::seeded())]

        #[test]
        fn what_is_printed_parses_back(text in "[+-]?[0-9]{0,40}\\.?[0-9]{0,12}([numkMGTPEé]i?|e-?[0-9]{1,5})?") {
            if let Some(value) = nanos(&text) {
                prop_assert_eq!(nanos(&format!("{value}n")), Some(value));
            }
        }
    }
}
