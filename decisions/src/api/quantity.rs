//! Parses Kubernetes quantities, so that equal ones such as `0.5` and `500m` can be recognised.

/// The value in billionths, the finest unit that Kubernetes keeps. `None` if the text is malformed
/// or the value too large.
pub fn nanos(text: &str) -> Option<u128> {
    let text = text.trim().trim_start_matches('+');
    let suffix_start = text.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (number, suffix) = text.split_at(suffix_start.unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let decimal_places = i16::try_from(fraction.len()).ok()?;

    let (factor, suffix_exponent) = multiplier(suffix)?;
    let value = digits.checked_mul(factor)?;
    let exponent = suffix_exponent + 9 - i32::from(decimal_places);
    let scale = 10_u128.checked_pow(exponent.unsigned_abs())?;
    if exponent < 0 {
        Some(value.div_ceil(scale))
    } else {
        value.checked_mul(scale)
    }
}

/// What a suffix multiplies by, as a factor and a power of ten.
fn multiplier(suffix: &str) -> Option<(u128, i32)> {
    for (unit, power) in ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..) {
        if unit == suffix {
            return Some((1024_u128.pow(power), 0));
        }
    }
    for (unit, power) in ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]
        .into_iter()
        .zip(-3..)
    {
        if unit == suffix {
            return Some((1, 3 * power));
        }
    }
    let exponent: i16 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
    Some((1, exponent.into()))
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
        fn what_is_printed_parses_back(
            text in "[+-]?[0-9]{0,40}\\.?[0-9]{0,12}([numkMGTPEé]i?|e-?[0-9]{1,5})?",
        ) {
            let Some(value) = nanos(&text) else {
                return Err(TestCaseError::reject("it is refused"));
            };
            prop_assert_eq!(nanos(&format!("{value}n")), Some(value));
        }
    }
}
