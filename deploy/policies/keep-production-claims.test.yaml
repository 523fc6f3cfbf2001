policy: keep-production-claims
cases:
  - name: in production
    expect: deny
    oldObject: &claim {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}}
    with: [{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {environment: production}}}]
  - name: in staging
    expect: pass
    oldObject: *claim
    with: [{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {environment: staging}}}]
  - name: in a namespace that the plan lacks
    expect: cannot-tell
    oldObject: *claim
