//! Spells a quantity as the API server returns it: `1024Mi` becomes `1Gi`, and `0.5` becomes `500m`.

use crate::kube::quantity::{Quantity, split_suffix};

const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// `None` if the text is not a quantity.
pub fn spelling(text: &str) -> Option<String> {
    let Quantity(billionths) = Quantity::parse(text)?;
    let (number, suffix) = split_suffix(text);
    let is_binary = suffix.ends_with('i');
    let is_exponent = !is_binary && !DECIMAL.contains(&suffix);
    if billionths == 0 {
        return Some("0".into());
    }
    // The API server keeps a text whose digits already look canonical, such as `1.500`.
    let decimals = number.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    if !is_binary && !is_exponent && decimals == 3 && !number.starts_with('0') && !number.ends_with("000") {
        return Some(text.into());
    }
    let whole = billionths / Quantity::ONE.0;
    if is_binary && billionths % Quantity::ONE.0 == 0 && whole.abs() >= 1024 {
        let (amount, steps) = reduced(whole, 1024, BINARY.len());
        return Some(format!("{amount}{}", BINARY[steps]));
    }
    Some(match reduced(billionths, 1000, DECIMAL.len()) {
        (amount, steps) if is_exponent && steps != 3 => format!("{amount}e{}", 3 * steps as i32 - 9),
        (amount, steps) => format!("{amount}{}", DECIMAL[steps]),
    })
}

/// Converts the amount to the largest unit that keeps it a whole number. Returns it with the index of that unit.
fn reduced(mut amount: i128, base: i128, units: usize) -> (i128, usize) {
    let mut steps = 0;
    while amount % base == 0 && steps + 1 < units {
        (amount, steps) = (amount / base, steps + 1);
    }
    (amount, steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_as_the_server_does() {
        let respelled =
            [("1024Mi", "1Gi"), ("0.5", "500m"), ("1000m", "1"), ("1.5Gi", "1536Mi"), ("2000", "2k"), ("0m", "0")];
        let kept = ["1Gi", "1500m", "1.500", "1073741824", "12e6", "1000Mi", "100M"].map(|text| (text, text));
        for (written, stored) in respelled.into_iter().chain(kept) {
            assert_eq!(spelling(written).as_deref(), Some(stored));
            assert_eq!(Quantity::parse(written), Quantity::parse(stored));
        }
    }
}
