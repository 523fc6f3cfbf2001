//! What can still be used of a configuration file that has a mistake in it.

use serde::Deserialize;

use super::{Config, FieldSelector, LARGEST};

impl Config {
    /// Adds the file's `hide` to this configuration, so that a slip in another key does not show a secret.
    /// Returns false if the file may have a `hide` that cannot be read.
    pub fn add_hide_of(&mut self, mistaken_file: &[u8]) -> bool {
        #[derive(Deserialize)]
        struct Hiding {
            hide: Option<Vec<FieldSelector>>,
        }
        let text = encoding_rs::UTF_8.decode(mistaken_file).0;
        match (text.len() <= LARGEST).then(|| serde_saphyr::from_str::<Hiding>(&text)) {
            Some(Ok(readable)) => {
                self.hide.extend(readable.hide.into_iter().flatten());
                true
            }
            _ => !text.contains("hide"),
        }
    }
}
