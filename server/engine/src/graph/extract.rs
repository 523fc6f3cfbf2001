//! The objects that an object names.

use super::{Key, Need, Part, Reference, Relation};
use crate::kube::schema;
use crate::kube::workload::Pods;
use crate::value::Value;

const CONFIG_MAP: (&str, &str) = ("", "ConfigMap");
const SECRET: (&str, &str) = ("", "Secret");
const SERVICE: (&str, &str) = ("", "Service");
const ACCOUNT: (&str, &str) = ("", "ServiceAccount");
const RBAC: &str = "rbac.authorization.k8s.io";
const GATEWAY_API: &str = "gateway.networking.k8s.io";

pub(super) fn references<'a>(own: Key<'a>, object: &'a Value) -> Vec<Reference<'a>> {
    let mut found = Found { own, references: Vec::new() };
    match Pods::of(object) {
        Some(pods) => found.of_pods(pods, object),
        None if schema::is_namespaced(own.group, own.kind).is_some() => found.of_built_in(object),
        None => found.of_custom(object),
    }
    found.references
}

/// The values at a dotted path, through every list on the way.
fn each<'a>(value: &'a Value, dotted: &str, visit: &mut impl FnMut(&'a Value)) {
    match value {
        Value::Null => {}
        Value::List(items) => items.iter().for_each(|item| each(item, dotted, visit)),
        _ if dotted.is_empty() => visit(value),
        _ => {
            let (key, rest) = dotted.split_once('.').unwrap_or((dotted, ""));
            each(value.get(key), rest, visit);
        }
    }
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn group_of(api_version: &Value) -> &str {
    api_version.as_str().and_then(|version| version.rsplit_once('/')).unwrap_or_default().0
}

struct Found<'a> {
    own: Key<'a>,
    references: Vec<Reference<'a>>,
}

impl<'a> Found<'a> {
    fn sibling(&self, kind: (&'a str, &'a str), name: &'a Value) -> Option<Key<'a>> {
        Some(self.own.sibling(kind, text(name)?))
    }

    fn global(&self, kind: (&'a str, &'a str), name: &'a Value) -> Option<Key<'a>> {
        Some(self.own.global(kind, text(name)?))
    }

    /// From a `name` and, where it differs from the object's own, a `namespace`.
    fn located(&self, kind: (&'a str, &'a str), place: &'a Value) -> Option<Key<'a>> {
        let key = self.sibling(kind, place.get("name")).filter(|_| !place.get("namespace").is_unknown())?;
        Some(Key { namespace: text(place.get("namespace")).unwrap_or(key.namespace), ..key })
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

    /// A ConfigMap or Secret, whole or by its `key` or `items`.
    fn add_data(&mut self, kind: (&'a str, &'a str), source: &'a Value, relation: Relation) {
        if source.is_null() {
            return;
        }
        let target = self.sibling(kind, source.get("name")).or(self.sibling(kind, source.get("secretName")));
        let is_optional = source.get("optional").is_true() || source.get("optional").is_unknown();
        let need = if is_optional { Need::Optional } else { Need::Breaks };
        let known = self.references.len();
        for key in source.get("items").items().iter().chain([source]).map(|item| item.get("key")) {
            self.add_part(target.filter(|_| text(key).is_some()), Part::Entry(key), relation, need);
        }
        if self.references.len() == known {
            self.add(target, relation, need);
        }
    }

    fn of_pods(&mut self, pods: Pods<'a>, object: &'a Value) {
        let spec = pods.spec();
        for (_, container) in pods.containers() {
            each(container, "env.valueFrom", &mut |source| {
                self.add_data(CONFIG_MAP, source.get("configMapKeyRef"), Relation::Reads);
                self.add_data(SECRET, source.get("secretKeyRef"), Relation::Reads);
            });
            each(container, "envFrom", &mut |source| {
                self.add_data(CONFIG_MAP, source.get("configMapRef"), Relation::Reads);
                self.add_data(SECRET, source.get("secretRef"), Relation::Reads);
            });
        }
        each(spec, "volumes", &mut |volume| self.of_volume(volume, pods));
        each(spec, "imagePullSecrets.name", &mut |name| {
            self.add(self.sibling(SECRET, name), Relation::PullsWith, Need::Degrades);
        });
        let account = self.sibling(ACCOUNT, spec.get("serviceAccountName"));
        self.add(account.or(self.sibling(ACCOUNT, spec.get("serviceAccount"))), Relation::RunsAs, Need::Breaks);
        let classes = [
            ("priorityClassName", ("scheduling.k8s.io", "PriorityClass")),
            ("runtimeClassName", ("node.k8s.io", "RuntimeClass")),
        ];
        for (field, class) in classes {
            self.add(self.global(class, spec.get(field)), Relation::Uses, Need::Breaks);
        }
        self.add(self.sibling(SERVICE, object.at("spec.serviceName")), Relation::Uses, Need::Degrades);
        each(object, "spec.volumeClaimTemplates.spec.storageClassName", &mut |name| {
            self.add(self.global(("storage.k8s.io", "StorageClass"), name), Relation::Uses, Need::Degrades);
        });
    }

    fn of_volume(&mut self, volume: &'a Value, pods: Pods<'a>) {
        let mounts = pods.containers().flat_map(|(_, container)| container.get("volumeMounts").items());
        let mut mounts = mounts.filter(|mount| mount.get("name") == volume.get("name")).peekable();
        // The kubelet does not set up a volume that no container mounts.
        if mounts.peek().is_none() && volume.get("persistentVolumeClaim").is_null() {
            return;
        }
        let is_copy = mounts.all(|mount| text(mount.get("subPath")).or(text(mount.get("subPathExpr"))).is_some());
        let relation = if is_copy { Relation::MountsCopy } else { Relation::Mounts };
        for source in volume.at("projected.sources").items().iter().chain([volume]) {
            self.add_data(CONFIG_MAP, source.get("configMap"), relation);
            self.add_data(SECRET, source.get("secret"), relation);
        }
        let claim = self.sibling(("", "PersistentVolumeClaim"), volume.at("persistentVolumeClaim.claimName"));
        self.add(claim, Relation::Mounts, Need::Breaks);
    }

    fn of_built_in(&mut self, object: &'a Value) {
        let spec = object.get("spec");
        match self.own.kind {
            "Ingress" => self.of_ingress(spec),
            "HorizontalPodAutoscaler" => self.of_autoscaler(spec.get("scaleTargetRef")),
            "RoleBinding" | "ClusterRoleBinding" => {
                let role = match object.at("roleRef.kind").as_str() {
                    Some("Role") => self.sibling((RBAC, "Role"), object.at("roleRef.name")),
                    _ => self.global((RBAC, "ClusterRole"), object.at("roleRef.name")),
                };
                self.add(role, Relation::Grants, Need::Breaks);
                for account in
                    object.get("subjects").items().iter().filter(|s| s.get("kind").as_str() == Some(ACCOUNT.1))
                {
                    self.add(self.located(ACCOUNT, account), Relation::Binds, Need::Optional);
                }
            }
            "ServiceAccount" => each(object, "imagePullSecrets.name", &mut |name| {
                self.add(self.sibling(SECRET, name), Relation::PullsWith, Need::Degrades);
            }),
            "PersistentVolumeClaim" => {
                self.add(self.global(("", "PersistentVolume"), spec.get("volumeName")), Relation::Uses, Need::Breaks);
                let class = self.global(("storage.k8s.io", "StorageClass"), spec.get("storageClassName"));
                self.add(class, Relation::Uses, Need::Optional);
            }
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
                each(object, "webhooks", &mut |hook| {
                    let need = if hook.get("failurePolicy").as_str() == Some("Ignore") {
                        Need::Degrades
                    } else {
                        Need::Breaks
                    };
                    self.add(self.located(SERVICE, hook.at("clientConfig.service")), Relation::Calls, need);
                })
            }
            "APIService" => self.add(self.located(SERVICE, spec.get("service")), Relation::Calls, Need::Breaks),
            _ => {}
        }
    }

    fn of_ingress(&mut self, spec: &'a Value) {
        for path in ["defaultBackend.service", "rules.http.paths.backend.service"] {
            each(spec, path, &mut |service| {
                let name = service.at("port.name");
                let port = if text(name).is_some() { name } else { service.at("port.number") };
                self.add_port(self.sibling(SERVICE, service.get("name")), port, Relation::RoutesTo);
            });
        }
        each(spec, "tls.secretName", &mut |name| self.add(self.sibling(SECRET, name), Relation::Secures, Need::Breaks));
        let class = self.global(("networking.k8s.io", "IngressClass"), spec.get("ingressClassName"));
        self.add(class, Relation::Uses, Need::Breaks);
    }

    fn of_autoscaler(&mut self, target: &'a Value) {
        let group = match group_of(target.get("apiVersion")) {
            "" | "extensions" if target.get("kind").as_str() != Some("ReplicationController") => "apps",
            group => group,
        };
        let kind = text(target.get("kind")).unwrap_or("Deployment");
        self.add(self.sibling((group, kind), target.get("name")), Relation::Scales, Need::Degrades);
    }

    /// The operators that most clusters run.
    fn of_custom(&mut self, object: &'a Value) {
        let (own, spec) = (self.own, object.get("spec"));
        let own_secret = Some(own.sibling(SECRET, own.name));
        match (own.group, own.kind) {
            (GATEWAY_API, "Gateway") => each(spec, "listeners.tls.certificateRefs", &mut |secret| {
                self.add(self.located(SECRET, secret), Relation::Secures, Need::Breaks);
            }),
            (GATEWAY_API, _) => {
                each(spec, "parentRefs", &mut |parent| {
                    self.add(self.located((GATEWAY_API, "Gateway"), parent), Relation::Uses, Need::Breaks);
                });
                each(spec, "rules.backendRefs", &mut |backend| {
                    let is_service = text(backend.get("kind")).is_none_or(|kind| kind == SERVICE.1);
                    let service = self.located(SERVICE, backend).filter(|_| is_service);
                    self.add_port(service, backend.get("port"), Relation::RoutesTo);
                });
            }
            ("keda.sh", "ScaledObject") => self.of_autoscaler(spec.get("scaleTargetRef")),
            ("external-secrets.io", "ExternalSecret") => {
                let is_owner = text(spec.at("target.creationPolicy")).is_none_or(|policy| policy == "Owner");
                let relation = if is_owner { Relation::Produces } else { Relation::Issues };
                self.add(self.sibling(SECRET, spec.at("target.name")).or(own_secret), relation, Need::Optional);
                self.of_issuer(spec.get("secretStoreRef"), "SecretStore");
            }
            ("bitnami.com", "SealedSecret") | ("onepassword.com", "OnePasswordItem") => {
                self.add(own_secret, Relation::Produces, Need::Optional);
            }
            ("secrets.hashicorp.com", _) => {
                self.add(self.sibling(SECRET, spec.at("destination.name")), Relation::Produces, Need::Optional);
            }
            ("cert-manager.io", "Certificate") => {
                self.add(self.sibling(SECRET, spec.get("secretName")), Relation::Issues, Need::Optional);
                self.of_issuer(spec.get("issuerRef"), "Issuer");
            }
            ("helm.toolkit.fluxcd.io", "HelmRelease") if text(spec.get("targetNamespace")).is_none() => {
                let name = text(spec.get("releaseName")).unwrap_or(own.name);
                self.add(Some(own.sibling(Key::RELEASE, name)), Relation::Manages, Need::Optional);
            }
            ("helm.toolkit.fluxcd.io", "HelmRelease") => {
                self.of_release(spec.get("releaseName"), spec.get("targetNamespace"))
            }
            ("argoproj.io", "Application") if is_local(spec.get("destination")) => {
                for source in spec.get("sources").items().iter().chain([spec.get("source")]) {
                    let named = source.at("helm.releaseName");
                    let name = if named.is_null() && !source.get("chart").is_null() {
                        object.at("metadata.name")
                    } else {
                        named
                    };
                    self.of_release(name, spec.at("destination.namespace"));
                }
            }
            _ if !spec.get("forProvider").is_null() => self.of_managed_resource(spec),
            _ => {}
        }
    }

    /// A namespaced kind, or its `Cluster` twin.
    fn of_issuer(&mut self, issuer: &'a Value, usual_kind: &'a str) {
        let kind = (self.own.group, text(issuer.get("kind")).unwrap_or(usual_kind));
        let target = match kind.1.starts_with("Cluster") {
            true => self.global(kind, issuer.get("name")),
            false => self.sibling(kind, issuer.get("name")),
        };
        self.add(target, Relation::Uses, Need::Degrades);
    }

    fn of_release(&mut self, name: &'a Value, namespace: &'a Value) {
        let release = self.sibling(Key::RELEASE, name).zip(text(namespace));
        self.add(release.map(|(key, namespace)| Key { namespace, ..key }), Relation::Manages, Need::Optional);
    }

    fn of_managed_resource(&mut self, spec: &'a Value) {
        let (own, inputs) = (self.own, spec.get("forProvider"));
        let name = text(spec.at("providerConfigRef.name")).unwrap_or("default");
        let settings = match text(spec.at("providerConfigRef.kind")) {
            Some("ProviderConfig") => own.sibling((own.group, "ProviderConfig"), name),
            _ if own.namespace.is_empty() => own.global((own.group, "ProviderConfig"), name),
            _ => own.global((own.group, "ClusterProviderConfig"), name),
        };
        self.add(Some(settings), Relation::Uses, Need::Degrades);
        for list in ["varFiles", "env"] {
            each(inputs, list, &mut |source| {
                for (field, kind) in [("configMapKeyRef", CONFIG_MAP), ("secretKeyRef", SECRET)] {
                    let part = Part::Entry(source.get(field).get("key"));
                    self.add_part(self.located(kind, source.get(field)), part, Relation::Reads, Need::Degrades);
                }
            });
        }
        let manifest = inputs.get("manifest");
        if let Some(kind) = text(manifest.get("kind")) {
            let target = self.global((group_of(manifest.get("apiVersion")), kind), manifest.at("metadata.name"));
            let namespace = text(manifest.at("metadata.namespace")).unwrap_or_default();
            self.add(target.map(|key| Key { namespace, ..key }), Relation::Manages, Need::Optional);
        }
    }
}

/// Whether an Argo CD destination is the cluster that Argo CD runs in.
fn is_local(destination: &Value) -> bool {
    destination.get("name").as_str() == Some("in-cluster")
        || destination.get("server").as_str().is_some_and(|server| server.contains("kubernetes.default"))
}
