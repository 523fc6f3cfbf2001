# Changes to releases of public charts, for `conformance charts record`. The charts are not in this project. Their
# source is on GitHub, at the last commit that gave Chart.yaml the version:
#
#   argo-cd, argo-workflows            argoproj/argo-helm, charts/ (redis-ha: DandyDeveloper/charts, charts/)
#   fluent-bit                         fluent/helm-charts, charts/
#   grafana, promtail                  grafana/helm-charts, charts/
#   ingress-nginx                      kubernetes/ingress-nginx, charts/
#   podinfo                            stefanprodan/podinfo, charts/
#   postgresql, redis                  bitnami/charts, bitnami/ (with common)
#   prometheus, kube-state-metrics,    prometheus-community/helm-charts, charts/ (with alertmanager and
#   prometheus-node-exporter           prometheus-pushgateway)
#   sealed-secrets                     bitnami-labs/sealed-secrets, helm/
#   traefik                            traefik/traefik-helm-chart, traefik/
#
# `disable_webhooks` is set where Helm would wait for a hook's Job, which the lab cannot run.

# Upgrades across a major version, or across a minor one below 1.0.

- name: argo-cd-major
  chart: argo-cd
  before: &argo-cd
    version: 7.9.1
    disable_webhooks: true
    values:
      global: {domain: argocd.example.com}
      configs:
        params: {server.insecure: true}
        rbac: {policy.default: "role:readonly"}
      server:
        replicas: 2
        ingress: {enabled: true, ingressClassName: nginx}
      controller:
        metrics: {enabled: true}
    set_sensitive: [{name: configs.secret.githubSecret, value: CANARYchart-argo-webhook}]
  after: {version: 8.6.4}

- name: argo-workflows-major
  chart: argo-workflows
  before:
    version: 0.47.5
    disable_webhooks: true
    values:
      workflow:
        serviceAccount: {create: true}
      controller: {parallelism: 20}
      server:
        authModes: [client]
        ingress: {enabled: true, ingressClassName: nginx, hosts: [workflows.example.com]}
  after: {version: 1.0.18}

- name: fluent-bit-major
  chart: fluent-bit
  before: &fluent-bit
    version: 0.57.9
    values:
      tolerations: [{operator: Exists}]
      resources:
        limits: {memory: 256Mi}
      config:
        outputs: |
          [OUTPUT]
              Name  loki
              Match kube.*
              Host  loki.logging.svc
  after: {version: 0.58.1}

- name: grafana-major
  chart: grafana
  before: &grafana
    version: 9.4.5
    values:
      persistence: {enabled: true, size: 10Gi}
      deploymentStrategy: {type: Recreate}
      ingress: {enabled: true, ingressClassName: nginx, hosts: [grafana.example.com]}
      sidecar:
        dashboards: {enabled: true}
      datasources:
        datasources.yaml:
          apiVersion: 1
          datasources: [{name: Prometheus, type: prometheus, url: "http://prometheus-server", isDefault: true}]
    set_sensitive: [{name: adminPassword, value: CANARYchart-grafana-admin}]
  after: {version: 10.5.15}

- name: ingress-nginx-major
  chart: ingress-nginx
  provider: 2.17.0
  before: &ingress-nginx
    version: 3.36.0
    disable_webhooks: true
    values:
      controller:
        replicaCount: 2
        config: {use-forwarded-headers: "true", proxy-body-size: 16m}
        metrics: {enabled: true}
        service:
          externalTrafficPolicy: Local
          annotations: {service.beta.kubernetes.io/aws-load-balancer-type: nlb}
  after: {version: 4.15.1}

- name: kube-state-metrics-major
  chart: kube-state-metrics
  before: &kube-state-metrics
    version: 5.37.0
    values:
      metricLabelsAllowlist: ["pods=[app,team]"]
      podSecurityPolicy: {enabled: false}
      resources:
        requests: {cpu: 50m, memory: 64Mi}
    set: [{name: replicas, value: "2"}]
  after: {version: 6.4.2}

- name: node-exporter-major
  chart: prometheus-node-exporter
  before: &node-exporter
    version: 3.4.0
    values:
      rbac: {pspEnabled: false}
      resources:
        requests: {cpu: 50m, memory: 32Mi}
  after: {version: 4.56.1}

- name: podinfo-major
  chart: podinfo
  before:
    version: 5.2.1
    values:
      replicaCount: 2
      redis: {enabled: true}
      serviceAccount: {enabled: true}
      ui: {message: Hello}
  after:
    version: 6.14.1
    values:
      ingress:
        enabled: true
        className: nginx
        hosts: [{host: podinfo.example.com, paths: [{path: /, pathType: Prefix}]}]

- name: postgresql-major
  chart: postgresql
  before: &postgresql
    version: 15.5.38
    values:
      auth: {username: shop, database: shop}
      primary:
        persistence: {size: 20Gi}
      metrics: {enabled: true}
    set_sensitive:
      - {name: auth.password, value: CANARYchart-postgres-user}
      - {name: auth.postgresPassword, value: CANARYchart-postgres-admin}
  after: {version: 16.7.27}

- name: prometheus-major
  chart: prometheus
  before: &prometheus
    version: 27.52.0
    values:
      server:
        retention: 30d
        persistentVolume: {size: 50Gi}
        ingress: {enabled: true, ingressClassName: nginx, hosts: [prometheus.example.com]}
      alertmanager:
        persistence: {size: 2Gi}
  after: {version: 28.16.0}

- name: promtail-major
  chart: promtail
  provider: 2.17.0
  before:
    version: 5.1.0
    values:
      config:
        clients: [{url: "http://loki.logging.svc:3100/loki/api/v1/push"}]
      initContainer: {enabled: true, fsInotifyMaxUserInstances: 512}
    set_sensitive:
      - {name: "config.clients[0].bearer_token", value: CANARYchart-promtail-token}
  after: {version: 6.17.1}

- name: redis-major
  chart: redis
  before: &redis
    version: 20.13.4
    values:
      master:
        persistence: {size: 4Gi}
      replica: {replicaCount: 2}
      metrics: {enabled: true}
    set_sensitive: [{name: auth.password, value: CANARYchart-redis-auth}]
  after: {version: 21.2.19}

- name: sealed-secrets-major
  chart: sealed-secrets
  before:
    version: 1.16.1
    values:
      fullnameOverride: sealed-secrets-controller
      resources:
        requests: {cpu: 50m, memory: 64Mi}
  after: {version: 2.18.5}

- name: traefik-major
  chart: traefik
  before:
    version: 38.0.2
    values:
      deployment: {replicas: 2}
      podDisruptionBudget: {enabled: true, maxUnavailable: 1}
      logs:
        access: {enabled: true}
      ingressRoute:
        dashboard: {enabled: true}
  after: {version: 39.0.5}

# Upgrades with something more to them.

- name: traefik-moved-value
  chart: traefik
  before:
    version: 38.0.2
    values:
      ports:
        web:
          redirections:
            entryPoint: {to: websecure, scheme: https}
  after: {version: 39.0.5}

- name: node-exporter-atomic
  chart: prometheus-node-exporter
  before: *node-exporter
  after: {version: 4.56.1, atomic: true, timeout: 20}

- name: kube-state-metrics-forced
  chart: kube-state-metrics
  before: *kube-state-metrics
  after: {version: 6.4.2, force_update: true}

# Changes to values alone.

- name: grafana-misspelled
  chart: grafana
  before: *grafana
  after:
    values:
      persistence: null
      persistance: {enabled: true, size: 10Gi}

- name: grafana-smaller-claim
  chart: grafana
  before: *grafana
  after:
    values:
      persistence: {size: 5Gi}
      ingress: {enabled: false}
      podDisruptionBudget: {maxUnavailable: 1}

- name: grafana-drawn-password
  chart: grafana
  before: {version: 10.5.15}
  after:
    set: [{name: replicas, value: "2"}]

- name: prometheus-larger-claim
  chart: prometheus
  before: *prometheus
  after:
    values:
      server:
        persistentVolume: {size: 100Gi}
      prometheus-pushgateway: {enabled: false}

- name: postgresql-larger-claim
  chart: postgresql
  before: *postgresql
  after:
    values:
      primary:
        persistence: {size: 50Gi}

- name: postgresql-drawn-password
  chart: postgresql
  before: {version: 16.7.27}
  after:
    values:
      primary: {resourcesPreset: small}

- name: redis-unknown-password
  chart: redis
  before: *redis
  resources:
    random_password:
      redis: {length: 24, special: false}
  after:
    set_sensitive: [{name: auth.password, value: "${random_password.redis.result}"}]

- name: podinfo-unknown-message
  chart: podinfo
  before: {version: 6.14.1, set: [{name: replicaCount, value: "2"}]}
  resources:
    random_pet:
      message: {length: 2}
  after:
    set: [{name: replicaCount, value: "3"}, {name: ui.message, value: "${random_pet.message.id}"}]

- name: fluent-bit-unknown-values
  chart: fluent-bit
  before: *fluent-bit
  resources:
    random_id:
      cluster: {byte_length: 4}
  after:
    values:
      env: [{name: CLUSTER, value: "cluster-${random_id.cluster.hex}"}]

- name: ingress-nginx-settings
  chart: ingress-nginx
  before: {<<: *ingress-nginx, version: 4.15.1}
  after:
    values:
      controller:
        config: {proxy-body-size: 64m}
        autoscaling: {enabled: true, minReplicas: 2, maxReplicas: 6}

- name: argo-cd-settings
  chart: argo-cd
  before: {<<: *argo-cd, version: 8.6.4}
  after:
    values:
      dex: {enabled: false}
      configs:
        cm: {timeout.reconciliation: 300s}

# Whole releases.

- name: argo-cd-uninstall
  chart: argo-cd
  before: *argo-cd
  after: null

- name: grafana-renamed
  chart: grafana
  before: *grafana
  after:
    set: [{name: fullnameOverride, value: dashboards}]

- name: redis-install
  chart: redis
  before: null
  after: {<<: *redis, version: 21.2.19}
