//! The parts of a Report that say what a change means, where its fields would take too long to read.

use serde::{Deserialize, Serialize};

use super::{Field, Path};

/// What a plan of several changes comes to. Each entry is a sentence.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overview {
    pub images: Vec<String>,
    pub permissions: Vec<String>,
    pub restarts: Vec<String>,
}

impl Overview {
    pub fn is_empty(&self) -> bool {
        self.sections().next().is_none()
    }

    /// The sections that have something, each with its title.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &[String])> {
        let all = [("Images", &self.images), ("Permissions", &self.permissions), ("Restarts", &self.restarts)];
        all.into_iter().filter(|(_, sentences)| !sentences.is_empty()).map(|(title, sentences)| (title, &sentences[..]))
    }
}

/// A role's rules as who may do what, or a CRD's versions as fields that come, go and change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// The part of the object whose changed fields the lines stand for.
    pub path: Path,
    pub lines: Vec<OutlineLine>,
}

impl Outline {
    pub fn covers(&self, field: &Field) -> bool {
        field.path.starts_with(&self.path)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OutlineLine {
    pub sign: Sign,
    /// Plain text, and not a sentence with backticks.
    pub text: String,
}

/// In the order in which a reviewer should read them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Sign {
    Removed,
    /// A schema now refuses values that it took.
    Tightened,
    Added,
    Changed,
}

impl Sign {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
