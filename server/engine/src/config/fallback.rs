//! What is left of a configuration that has a mistake in it.

use serde::Deserialize;

use super::{Config, FieldSelector, LARGEST};

impl Config {
    /// The defaults, but for the `hide` of each text where that key can be read: a slip elsewhere must not show a secret.
    pub fn defaults_hiding_as<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        #[derive(Deserialize)]
        struct Hiding {
            hide: Vec<FieldSelector>,
        }
        let texts = texts.into_iter().filter(|text| text.len() <= LARGEST);
        let readable = texts.filter_map(|text| serde_saphyr::from_str::<Hiding>(text).ok());
        Config { hide: readable.flat_map(|hiding| hiding.hide).collect(), ..Config::default() }
    }
}
