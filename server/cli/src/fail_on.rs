//! The `--fail-on` flag, which `review`, `upload` and `comment` share. Its value is the mildest verdict that fails the command.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use kubeplan_engine::report::Verdict;

pub fn parser() -> impl TypedValueParser<Value = Verdict> {
    let names = [Verdict::Warning, Verdict::Danger].map(Verdict::as_str);
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value::<Verdict>(name.into()))
}
