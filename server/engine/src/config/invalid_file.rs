//! Reads the `hide` key from a configuration file that has an error elsewhere, so that a typo does not reveal a secret.

use serde::Deserialize;

use super::{Config, FieldSelector, MAX_FILE_BYTES};

impl Config {
    /// Adds the file's `hide` to this configuration. Returns false if the file may have a `hide` that cannot be read.
    pub fn add_hide_of(&mut self, invalid_file: &[u8]) -> bool {
        #[derive(Deserialize)]
        struct OnlyHide {
            hide: Option<Vec<FieldSelector>>,
        }
        let text = encoding_rs::UTF_8.decode(invalid_file).0;
        match (text.len() <= MAX_FILE_BYTES).then(|| serde_saphyr::from_str::<OnlyHide>(&text)) {
            Some(Ok(readable)) => {
                self.hide.extend(readable.hide.into_iter().flatten());
                true
            }
            _ => !text.contains("hide"),
        }
    }
}
