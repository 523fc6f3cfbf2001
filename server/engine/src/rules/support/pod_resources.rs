//! Works out the CPU and memory that a pod requests or is limited to, including the defaults from LimitRanges.

use crate::kube::quantity::Quantity;
use crate::kube::workload::Pods;
use crate::value::Value;

/// The `Container` entries of a namespace's LimitRanges, which give defaults as well as bounds.
pub struct LimitRanges<'a>(pub Vec<&'a Value>);

/// A container's request or limit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Amount {
    Unset,
    Unknown,
    Known(Quantity),
}

impl Amount {
    fn of(holder: &Value, resource: &str) -> Self {
        match holder.get(resource) {
            _ if holder.is_unknown() => Amount::Unknown,
            value if value.is_empty() => Amount::Unset,
            value => Quantity::of(value).map_or(Amount::Unknown, Amount::Known),
        }
    }

    fn or(self, other: impl FnOnce() -> Amount) -> Self {
        if self == Amount::Unset { other() } else { self }
    }

    pub fn known(self) -> Option<Quantity> {
        if let Amount::Known(quantity) = self { Some(quantity) } else { None }
    }
}

impl LimitRanges<'_> {
    fn first(&self, fields: &[&str], resource: &str) -> Amount {
        let amounts =
            self.0.iter().flat_map(|range| fields.iter().map(move |field| Amount::of(range.at(field), resource)));
        amounts.fold(Amount::Unset, |found, next| found.or(|| next))
    }

    /// The amount after admission has filled in defaults. `side` is `requests` or `limits`.
    pub fn amount(&self, container: &Value, side: &str, resource: &str) -> Amount {
        let own = |side: &str| Amount::of(container.at("resources").at(side), resource);
        match side {
            "limits" => own(side).or(|| self.first(&["default", "max"], resource)),
            _ => {
                own(side).or(|| own("limits")).or(|| self.first(&["defaultRequest", "default", "max", "min"], resource))
            }
        }
    }

    /// At least this much for one pod: its containers run together, and its init containers one by one.
    pub fn per_pod(&self, pods: Pods<'_>, side: &str, resource: &str) -> i128 {
        let (mut running, mut starting) = (0_i128, 0);
        for (list, container) in pods.containers() {
            let amount = self.amount(container, side, resource).known().unwrap_or_default().0;
            if list == "containers" || container.get("restartPolicy").as_str() == Some("Always") {
                running = running.saturating_add(amount);
            } else {
                starting = starting.max(amount);
            }
        }
        running.max(starting)
    }
}
