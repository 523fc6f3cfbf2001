//! Matches label selectors against pod labels, either of which may be unknown until the apply.

use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Selector<'a> {
    labels: &'a Value,
    expressions: &'a Value,
}

impl<'a> Selector<'a> {
    /// The selector by which an object picks pods.
    pub fn of(kind: &str, object: &'a Value) -> Option<Self> {
        match (kind, object.at("spec.selector")) {
            ("Service", _) if object.at("spec.type").as_str() == Some("ExternalName") => None,
            ("Service", labels) if !labels.is_empty() => Some(Selector { labels, expressions: &Value::Null }),
            ("PodDisruptionBudget", selector) if !selector.is_null() => Some(Selector::structured(selector)),
            ("NetworkPolicy", _) => Some(Selector::structured(object.at("spec.podSelector"))),
            _ => None,
        }
    }

    /// From a map with `matchLabels` and `matchExpressions`.
    pub fn structured(selector: &'a Value) -> Self {
        Selector { labels: selector.at("matchLabels"), expressions: selector.at("matchExpressions") }
    }

    pub fn selects_all(self) -> bool {
        self.labels.is_empty() && self.expressions.is_empty()
    }

    pub fn is_known(self) -> bool {
        !self.labels.holds_unknown() && !self.expressions.holds_unknown()
    }

    /// The labels that a selected pod must have, each with its allowed values.
    pub fn required(self) -> impl Iterator<Item = (&'a str, Vec<&'a str>)> {
        let one_of =
            self.expressions.items().iter().filter(|expression| expression.get("operator").as_str() == Some("In"));
        let one_of = one_of.filter(|expression| !expression.get("values").is_unknown());
        let one_of =
            one_of.filter_map(|expression| Some((expression.get("key").as_str()?, expression.get("values").items())));
        let equal = self.labels.entries().map(|(key, value)| (key, std::slice::from_ref(value)));
        equal
            .chain(one_of)
            .filter_map(|(key, values)| Some((key, values.iter().map(Value::as_str).collect::<Option<_>>()?)))
    }

    /// `None` if an unknown value decides the answer.
    pub fn matches(self, labels: &Value) -> Option<bool> {
        self.matches_by(|key| (!labels.is_unknown()).then(|| labels.get(key)))
    }

    /// `label` gives `None` if it is unknown whether there is such a label.
    pub fn matches_by<'v>(self, label: impl Fn(&str) -> Option<&'v Value>) -> Option<bool> {
        let by_label = self.labels.entries().map(|(key, wanted)| same(label(key)?, wanted));
        let by_expression = self.expressions.items().iter().map(|expression| {
            let actual = label(expression.get("key").as_str()?)?;
            let values = expression.get("values");
            let is_listed = || {
                let found = values.items().iter().any(|value| same(actual, value) == Some(true));
                (found || !actual.is_unknown() && !values.holds_unknown()).then_some(found)
            };
            match expression.get("operator").as_str()? {
                "In" => is_listed(),
                "NotIn" => is_listed().map(|is_listed| !is_listed),
                "Exists" => Some(!actual.is_null()),
                "DoesNotExist" => Some(actual.is_null()),
                _ => None,
            }
        });
        let mut is_certain = !self.labels.is_unknown() && !self.expressions.is_unknown();
        for is_match in by_label.chain(by_expression) {
            match is_match {
                Some(false) => return Some(false),
                Some(true) => {}
                None => is_certain = false,
            }
        }
        is_certain.then_some(true)
    }
}

fn same(actual: &Value, wanted: &Value) -> Option<bool> {
    match () {
        () if actual.is_null() => Some(false),
        () if actual.is_unknown() || wanted.is_unknown() => None,
        () => Some(actual.scalar_text() == wanted.scalar_text()),
    }
}

#[cfg(test)]
mod tests {
    use super::Selector;
    use crate::value::Value;
    use crate::value::yaml::{Dialect, parse};

    fn read(text: &str) -> Value {
        parse(text, Dialect::Yaml11).unwrap().remove(0)
    }

    #[test]
    fn every_operator_is_understood() {
        let labels = read("{app: web, tier: front}");
        let cases = [
            ("{key: app, operator: In, values: [web, api]}", true),
            ("{key: app, operator: NotIn, values: [web]}", false),
            ("{key: zone, operator: NotIn, values: [a]}", true),
            ("{key: tier, operator: Exists}", true),
            ("{key: tier, operator: DoesNotExist}", false),
        ];
        for (expression, expected) in cases {
            let budget = read(&format!("spec: {{selector: {{matchExpressions: [{expression}]}}}}"));
            let selector = Selector::of("PodDisruptionBudget", &budget).unwrap();
            assert_eq!(selector.matches(&labels), Some(expected), "{expression}");
        }
    }

    #[test]
    fn an_unknown_label_decides_nothing_unless_another_rules_the_pod_out() {
        let mut labels = read("{tier: front}");
        labels.set("app", Value::Unknown);
        let matches = |selector: &str| {
            let service = read(&format!("spec: {{selector: {selector}}}"));
            Selector::of("Service", &service).unwrap().matches(&labels)
        };
        assert_eq!(matches("{app: web, tier: front}"), None);
        assert_eq!(matches("{app: web, tier: back}"), Some(false));
    }
}
