//! Parses Kubernetes quantities, such as `500m` and `1Gi`, so that amounts in different units can be compared.

use crate::value::Value;

/// An amount in billionths, the finest that Kubernetes keeps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(pub i128);

impl Quantity {
    pub const ONE: Quantity = Quantity(1_000_000_000);

    pub fn of(value: &Value) -> Option<Self> {
        Quantity::parse(&value.scalar_text()?)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (number, suffix) = split_suffix(text.trim());
        let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        if whole.len() + fraction.len() == 0 {
            return None;
        }
        let append = |sum: i128, digit: char| sum.checked_mul(10)?.checked_add(digit.to_digit(10)?.into());
        let digits = whole.chars().chain(fraction.chars()).try_fold(0, append)?;
        let (twos, tens) = scale(suffix)?;
        let amount = digits.checked_mul(1 << twos)?;
        let shift = tens.checked_add(9)?.checked_sub(i32::try_from(fraction.len()).ok()?)?;
        let factor = 10_i128.checked_pow(shift.unsigned_abs())?;
        // Kubernetes rounds anything finer than a billionth away from zero.
        let amount = if shift >= 0 { amount.checked_mul(factor)? } else { amount.checked_add(factor - 1)? / factor };
        Some(Quantity(if number.starts_with('-') { -amount } else { amount }))
    }

    /// Writes this amount for a message, in the unit of `other` and to two decimals.
    pub(crate) fn spelled_like(self, other: &Value) -> String {
        let unit = split_suffix(other.as_str().unwrap_or_default()).1;
        let one = Quantity::parse(&format!("1{unit}")).unwrap_or(Quantity::ONE);
        let number = format!("{:.2}", self.0 as f64 / one.0 as f64);
        format!("{}{unit}", number.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// The number, and the unit after it.
pub fn split_suffix(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()))
}

/// A suffix as powers of two and of ten.
fn scale(suffix: &str) -> Option<(u32, i32)> {
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..).map(|(unit, step)| (unit, (10 * step, 0)));
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip(-3..);
    let mut units = binary.chain(decimal.map(|(unit, step)| (unit, (0, 3 * step))));
    match units.find(|(unit, _)| *unit == suffix) {
        Some((_, scale)) => Some(scale),
        None => Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)),
    }
}

#[cfg(test)]
mod tests {
    use super::Quantity;

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for (a, b) in
            [("1000m", "1"), ("1Gi", "1024Mi"), ("0.5", "500m"), ("1e3", "1k"), ("1.5Gi", "1536Mi"), (".1n", "1n")]
        {
            assert!(Quantity::parse(a).is_some(), "{a}");
            assert_eq!(Quantity::parse(a), Quantity::parse(b), "{a} and {b}");
        }
        assert!(Quantity::parse("1G") < Quantity::parse("1Gi"));
    }

    #[test]
    fn invalid_quantities_are_refused() {
        for text in ["", "Mi", "1GB", "1K", "1.2.3", "1 Gi", "1e99999", "--1"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }
}
