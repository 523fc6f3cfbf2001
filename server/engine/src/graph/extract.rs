//! Extracts the references from an object's fields, for built-in kinds and for the custom resources of common
//! operators.

use super::{Key, Need, Part, Reference, Relation};
use crate::kube::schema;
use crate::kube::workload::Pods;
use crate::value::Value;

const CONFIG_MAP: (&str, &str) = ("", "ConfigMap");
const SECRET: (&str, &str) = ("", "Secret");
const SERVICE: (&str, &str) = ("", "Service");
const SERVICE_ACCOUNT: (&str, &str) = ("", "ServiceAccount");
const RBAC: &str = "rbac.authorization.k8s.io";
const GATEWAY_API: &str = "gateway.networking.k8s.io";

pub(super) fn references<'a>(own: Key<'a>, object: &'a Value) -> Vec<Reference<'a>> {
    let mut collector = Collector { own, references: Vec::new() };
    match Pods::of(object) {
        Some(pods) => collector.add_pods(pods, object),
        None if schema::is_namespaced(own.group, own.kind).is_some() => collector.add_built_in(object),
        None => collector.add_custom(object),
    }
    collector.references
}

/// Visits the values at a dotted path, in every item of each list on the way.
fn visit_path<'a>(value: &'a Value, dotted: &str, visit: &mut impl FnMut(&'a Value)) {
    match value {
        Value::Null => {}
        Value::List(items) => items.iter().for_each(|item| visit_path(item, dotted, visit)),
        _ if dotted.is_empty() => visit(value),
        _ => {
            let (key, rest) = dotted.split_once('.').unwrap_or((dotted, ""));
            visit_path(value.get(key), rest, visit);
        }
    }
}

fn non_empty_text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn group_of(api_version: &Value) -> &str {
    api_version.as_str().and_then(|version| version.rsplit_once('/')).unwrap_or_default().0
}

struct Collector<'a> {
    own: Key<'a>,
    references: Vec<Reference<'a>>,
}

impl<'a> Collector<'a> {
    fn sibling(&self, kind: (&'a str, &'a str), name: &'a Value) -> Option<Key<'a>> {
        Some(self.own.sibling(kind, non_empty_text(name)?))
    }

    fn cluster_scoped(&self, kind: (&'a str, &'a str), name: &'a Value) -> Option<Key<'a>> {
        Some(self.own.cluster_scoped(kind, non_empty_text(name)?))
    }

    /// The key for a `{name, namespace}` reference. The namespace defaults to the object's own.
    fn namespaced(&self, kind: (&'a str, &'a str), place: &'a Value) -> Option<Key<'a>> {
        let key = self.sibling(kind, place.get("name")).filter(|_| !place.get("namespace").is_unknown())?;
        Some(Key { namespace: non_empty_text(place.get("namespace")).unwrap_or(key.namespace), ..key })
    }

    fn add(&mut self, target: Option<Key<'a>>, relation: Relation, need: Need) {
        self.add_part(target, Part::Whole, relation, need);
    }

    fn add_part(&mut self, target: Option<Key<'a>>, part: Part<'a>, relation: Relation, need: Need) {
        self.references.extend(target.map(|target| Reference { target, part, relation, need }));
    }

    fn add_port(&mut self, service: Option<Key<'a>>, port: &'a Value, relation: Relation) {
        let part = if port.scalar_text().is_some() { Part::Port(port) } else { Part::Whole };
        self.add_part(service, part, relation, Need::Breaks);
    }

    /// Adds a reference to a ConfigMap or Secret: to the whole object, or to its `key` or `items`.
    fn add_data(&mut self, kind: (&'a str, &'a str), source: &'a Value, relation: Relation) {
        if source.is_null() {
            return;
        }
        let target = self.sibling(kind, source.get("name")).or(self.sibling(kind, source.get("secretName")));
        let is_optional = source.get("optional").is_true() || source.get("optional").is_unknown();
        let need = if is_optional { Need::Optional } else { Need::Breaks };
        let known = self.references.len();
        for key in source.get("items").items().iter().chain([source]).map(|item| item.get("key")) {
            self.add_part(target.filter(|_| non_empty_text(key).is_some()), Part::Entry(key), relation, need);
        }
        if self.references.len() == known {
            self.add(target, relation, need);
        }
    }

    fn add_pods(&mut self, pods: Pods<'a>, object: &'a Value) {
        let spec = pods.spec();
        for (_, container) in pods.containers() {
            visit_path(container, "env.valueFrom", &mut |source| {
                self.add_data(CONFIG_MAP, source.get("configMapKeyRef"), Relation::Reads);
                self.add_data(SECRET, source.get("secretKeyRef"), Relation::Reads);
            });
            visit_path(container, "envFrom", &mut |source| {
                self.add_data(CONFIG_MAP, source.get("configMapRef"), Relation::Reads);
                self.add_data(SECRET, source.get("secretRef"), Relation::Reads);
            });
        }
        visit_path(spec, "volumes", &mut |volume| self.add_volume(volume, pods));
        visit_path(spec, "imagePullSecrets.name", &mut |name| {
            self.add(self.sibling(SECRET, name), Relation::PullsWith, Need::Degrades);
        });
        let account = self.sibling(SERVICE_ACCOUNT, spec.get("serviceAccountName"));
        self.add(account.or(self.sibling(SERVICE_ACCOUNT, spec.get("serviceAccount"))), Relation::RunsAs, Need::Breaks);
        let classes = [
            ("priorityClassName", ("scheduling.k8s.io", "PriorityClass")),
            ("runtimeClassName", ("node.k8s.io", "RuntimeClass")),
        ];
        for (field, class) in classes {
            self.add(self.cluster_scoped(class, spec.get(field)), Relation::Uses, Need::Breaks);
        }
        self.add(self.sibling(SERVICE, object.at("spec.serviceName")), Relation::Uses, Need::Degrades);
        visit_path(object, "spec.volumeClaimTemplates.spec.storageClassName", &mut |name| {
            self.add(self.cluster_scoped(("storage.k8s.io", "StorageClass"), name), Relation::Uses, Need::Degrades);
        });
    }

    fn add_volume(&mut self, volume: &'a Value, pods: Pods<'a>) {
        let mounts = pods.containers().flat_map(|(_, container)| container.get("volumeMounts").items());
        let mut mounts = mounts.filter(|mount| mount.get("name") == volume.get("name")).peekable();
        // The kubelet does not set up a volume that no container mounts.
        if mounts.peek().is_none() && volume.get("persistentVolumeClaim").is_null() {
            return;
        }
        let is_sub_path = mounts
            .all(|mount| non_empty_text(mount.get("subPath")).or(non_empty_text(mount.get("subPathExpr"))).is_some());
        let relation = if is_sub_path { Relation::MountsSubPath } else { Relation::Mounts };
        for source in volume.at("projected.sources").items().iter().chain([volume]) {
            self.add_data(CONFIG_MAP, source.get("configMap"), relation);
            self.add_data(SECRET, source.get("secret"), relation);
        }
        let claim = self.sibling(("", "PersistentVolumeClaim"), volume.at("persistentVolumeClaim.claimName"));
        self.add(claim, Relation::Mounts, Need::Breaks);
    }

    fn add_built_in(&mut self, object: &'a Value) {
        let spec = object.get("spec");
        match self.own.kind {
            "Ingress" => self.add_ingress(spec),
            "HorizontalPodAutoscaler" => self.add_autoscaler(spec.get("scaleTargetRef")),
            "RoleBinding" | "ClusterRoleBinding" => {
                let role = match object.at("roleRef.kind").as_str() {
                    Some("Role") => self.sibling((RBAC, "Role"), object.at("roleRef.name")),
                    _ => self.cluster_scoped((RBAC, "ClusterRole"), object.at("roleRef.name")),
                };
                self.add(role, Relation::Grants, Need::Breaks);
                for account in object
                    .get("subjects")
                    .items()
                    .iter()
                    .filter(|subject| subject.get("kind").as_str() == Some(SERVICE_ACCOUNT.1))
                {
                    self.add(self.namespaced(SERVICE_ACCOUNT, account), Relation::Binds, Need::Optional);
                }
            }
            "ServiceAccount" => visit_path(object, "imagePullSecrets.name", &mut |name| {
                self.add(self.sibling(SECRET, name), Relation::PullsWith, Need::Degrades);
            }),
            "PersistentVolumeClaim" => {
                self.add(
                    self.cluster_scoped(("", "PersistentVolume"), spec.get("volumeName")),
                    Relation::Uses,
                    Need::Breaks,
                );
                let class = self.cluster_scoped(("storage.k8s.io", "StorageClass"), spec.get("storageClassName"));
                self.add(class, Relation::Uses, Need::Optional);
            }
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
                visit_path(object, "webhooks", &mut |hook| {
                    let need = if hook.get("failurePolicy").as_str() == Some("Ignore") {
                        Need::Degrades
                    } else {
                        Need::Breaks
                    };
                    self.add(self.namespaced(SERVICE, hook.at("clientConfig.service")), Relation::Calls, need);
                })
            }
            "APIService" => self.add(self.namespaced(SERVICE, spec.get("service")), Relation::Calls, Need::Breaks),
            _ => {}
        }
    }

    fn add_ingress(&mut self, spec: &'a Value) {
        for path in ["defaultBackend.service", "rules.http.paths.backend.service"] {
            visit_path(spec, path, &mut |service| {
                let name = service.at("port.name");
                let port = if non_empty_text(name).is_some() { name } else { service.at("port.number") };
                self.add_port(self.sibling(SERVICE, service.get("name")), port, Relation::RoutesTo);
            });
        }
        visit_path(spec, "tls.secretName", &mut |name| {
            self.add(self.sibling(SECRET, name), Relation::Secures, Need::Breaks)
        });
        let class = self.cluster_scoped(("networking.k8s.io", "IngressClass"), spec.get("ingressClassName"));
        self.add(class, Relation::Uses, Need::Breaks);
    }

    fn add_autoscaler(&mut self, target: &'a Value) {
        let group = match group_of(target.get("apiVersion")) {
            "" | "extensions" if target.get("kind").as_str() != Some("ReplicationController") => "apps",
            group => group,
        };
        let kind = non_empty_text(target.get("kind")).unwrap_or("Deployment");
        self.add(self.sibling((group, kind), target.get("name")), Relation::Scales, Need::Degrades);
    }

    /// Adds the references of the custom resources of common operators.
    fn add_custom(&mut self, object: &'a Value) {
        let (own, spec) = (self.own, object.get("spec"));
        let own_secret = Some(own.sibling(SECRET, own.name));
        match (own.group, own.kind) {
            (GATEWAY_API, "Gateway") => visit_path(spec, "listeners.tls.certificateRefs", &mut |secret| {
                self.add(self.namespaced(SECRET, secret), Relation::Secures, Need::Breaks);
            }),
            (GATEWAY_API, _) => {
                visit_path(spec, "parentRefs", &mut |parent| {
                    self.add(self.namespaced((GATEWAY_API, "Gateway"), parent), Relation::Uses, Need::Breaks);
                });
                visit_path(spec, "rules.backendRefs", &mut |backend| {
                    let is_service = non_empty_text(backend.get("kind")).is_none_or(|kind| kind == SERVICE.1);
                    let service = self.namespaced(SERVICE, backend).filter(|_| is_service);
                    self.add_port(service, backend.get("port"), Relation::RoutesTo);
                });
            }
            ("keda.sh", "ScaledObject") => self.add_autoscaler(spec.get("scaleTargetRef")),
            ("external-secrets.io", "ExternalSecret") => {
                let is_owner = non_empty_text(spec.at("target.creationPolicy")).is_none_or(|policy| policy == "Owner");
                let relation = if is_owner { Relation::Produces } else { Relation::Issues };
                self.add(self.sibling(SECRET, spec.at("target.name")).or(own_secret), relation, Need::Optional);
                self.add_issuer(spec.get("secretStoreRef"), "SecretStore");
            }
            ("bitnami.com", "SealedSecret") | ("onepassword.com", "OnePasswordItem") => {
                self.add(own_secret, Relation::Produces, Need::Optional);
            }
            ("secrets.hashicorp.com", _) => {
                self.add(self.sibling(SECRET, spec.at("destination.name")), Relation::Produces, Need::Optional);
            }
            ("cert-manager.io", "Certificate") => {
                self.add(self.sibling(SECRET, spec.get("secretName")), Relation::Issues, Need::Optional);
                self.add_issuer(spec.get("issuerRef"), "Issuer");
            }
            ("helm.toolkit.fluxcd.io", "HelmRelease") if non_empty_text(spec.get("targetNamespace")).is_none() => {
                let name = non_empty_text(spec.get("releaseName")).unwrap_or(own.name);
                self.add(Some(own.sibling(Key::RELEASE, name)), Relation::Manages, Need::Optional);
            }
            ("helm.toolkit.fluxcd.io", "HelmRelease") => {
                self.add_release(spec.get("releaseName"), spec.get("targetNamespace"))
            }
            ("argoproj.io", "Application") if is_local(spec.get("destination")) => {
                for source in spec.get("sources").items().iter().chain([spec.get("source")]) {
                    let named = source.at("helm.releaseName");
                    let name = if named.is_null() && !source.get("chart").is_null() {
                        object.at("metadata.name")
                    } else {
                        named
                    };
                    self.add_release(name, spec.at("destination.namespace"));
                }
            }
            _ if !spec.get("forProvider").is_null() => self.add_managed_resource(spec),
            _ => {}
        }
    }

    /// Adds a reference to an issuer or a secret store. Kinds that start with `Cluster` are cluster-scoped.
    fn add_issuer(&mut self, issuer: &'a Value, usual_kind: &'a str) {
        let kind = (self.own.group, non_empty_text(issuer.get("kind")).unwrap_or(usual_kind));
        let target = match kind.1.starts_with("Cluster") {
            true => self.cluster_scoped(kind, issuer.get("name")),
            false => self.sibling(kind, issuer.get("name")),
        };
        self.add(target, Relation::Uses, Need::Degrades);
    }

    fn add_release(&mut self, name: &'a Value, namespace: &'a Value) {
        let release = self.sibling(Key::RELEASE, name).zip(non_empty_text(namespace));
        self.add(release.map(|(key, namespace)| Key { namespace, ..key }), Relation::Manages, Need::Optional);
    }

    fn add_managed_resource(&mut self, spec: &'a Value) {
        let (own, inputs) = (self.own, spec.get("forProvider"));
        let name = non_empty_text(spec.at("providerConfigRef.name")).unwrap_or("default");
        let settings = match non_empty_text(spec.at("providerConfigRef.kind")) {
            Some("ProviderConfig") => own.sibling((own.group, "ProviderConfig"), name),
            _ if own.namespace.is_empty() => own.cluster_scoped((own.group, "ProviderConfig"), name),
            _ => own.cluster_scoped((own.group, "ClusterProviderConfig"), name),
        };
        self.add(Some(settings), Relation::Uses, Need::Degrades);
        for list in ["varFiles", "env"] {
            visit_path(inputs, list, &mut |source| {
                for (field, kind) in [("configMapKeyRef", CONFIG_MAP), ("secretKeyRef", SECRET)] {
                    let part = Part::Entry(source.get(field).get("key"));
                    self.add_part(self.namespaced(kind, source.get(field)), part, Relation::Reads, Need::Degrades);
                }
            });
        }
        let manifest = inputs.get("manifest");
        if let Some(kind) = non_empty_text(manifest.get("kind")) {
            let target =
                self.cluster_scoped((group_of(manifest.get("apiVersion")), kind), manifest.at("metadata.name"));
            let namespace = non_empty_text(manifest.at("metadata.namespace")).unwrap_or_default();
            self.add(target.map(|key| Key { namespace, ..key }), Relation::Manages, Need::Optional);
        }
    }
}

/// Whether an Argo CD destination is the cluster that Argo CD runs in.
fn is_local(destination: &Value) -> bool {
    destination.get("name").as_str() == Some("in-cluster")
        || destination.get("server").as_str().is_some_and(|server| server.contains("kubernetes.default"))
}
