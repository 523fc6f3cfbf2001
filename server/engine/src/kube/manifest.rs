//! Splits the output of `helm template` into Kubernetes objects.

use crate::value::Value;
use crate::value::yaml::{YamlError, go};

pub struct Document<'a> {
    /// The chart's file that the object comes from, such as `shop/templates/service.yaml`.
    pub source: &'a str,
    pub text: &'a str,
    pub body: Value,
}

impl Document<'_> {
    /// Hooks and the CRDs of `crds/` do not: no upgrade or uninstall changes them.
    pub fn belongs_to_release(&self) -> bool {
        !self.is_in_crds_folder() && self.hook_events().next().is_none()
    }

    /// The events at which Helm runs the object as a hook. Empty for an ordinary object.
    pub fn hook_events(&self) -> impl Iterator<Item = &str> {
        let events = self.body.at("metadata.annotations").get("helm.sh/hook").as_str();
        events.into_iter().flat_map(|events| events.split(',')).map(str::trim)
    }

    /// Whether the object is in the `crds/` folder of the chart or of a subchart.
    pub fn is_in_crds_folder(&self) -> bool {
        // A path is `CHART/FOLDER/…`, and goes on with `NAME/FOLDER/…` where the folder is `charts`.
        self.source.split('/').skip(1).step_by(2).find(|folder| *folder != "charts") == Some("crds")
    }
}

pub fn documents(text: &str) -> Result<Vec<Document<'_>>, YamlError> {
    let (mut documents, mut source) = (Vec::new(), "");
    for part in parts(text) {
        // A file in `crds/` may hold several documents, and only its first one has this comment.
        if let Some(rest) = part.trim_start().strip_prefix("# Source: ") {
            source = rest.lines().next().unwrap_or_default();
        }
        for mut body in go::documents(part)? {
            let is_list = body.get("kind").as_str().is_some_and(|kind| kind.ends_with("List"));
            let bodies = match is_list && body.get("metadata").get("name").is_null() {
                true => body.take("items").items_mut().iter_mut().map(std::mem::take).collect(),
                false => vec![body],
            };
            documents.extend(bodies.into_iter().filter(|body| !body.is_empty()).map(|body| Document {
                source,
                text: part,
                body,
            }));
        }
    }
    Ok(documents)
}

/// The texts between the lines that start with `---`, which is how Helm splits a manifest.
fn parts(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text.strip_prefix("---").unwrap_or(text));
    std::iter::from_fn(move || {
        let text = rest?;
        let end = text.find("\n---");
        rest = end.map(|end| &text[end + "\n---".len()..]);
        Some(&text[..end.map_or(text.len(), |end| end + 1)])
    })
}

#[cfg(test)]
mod tests {
    use super::documents;

    #[test]
    fn lists_are_opened_and_each_object_knows_its_file() {
        let text = "---\n# Source: a/charts/crds/crds/x.yaml\nkind: A\n---\nkind: B\n---\n\
                    # Source: a/charts/crds/templates/crds/y.yaml\nkind: List\nitems: [{kind: C}, {kind: D}]\n---\n# empty\n";
        let all = documents(text).unwrap();
        let found: Vec<_> = all.iter().map(|it| (it.body.get("kind").to_string(), it.is_in_crds_folder())).collect();
        assert_eq!(found, [("A".into(), true), ("B".into(), true), ("C".into(), false), ("D".into(), false)]);
    }

    #[test]
    fn a_block_of_text_keeps_its_last_line_break() {
        let all = documents("---\nkind: A\ntext: |\n  a\n---\nkind: B\n").unwrap();
        assert_eq!(all[0].body.get("text").as_str(), Some("a\n"));
    }
}
