policy: owner-label
cases:
  - name: with an owner
    expect: pass
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop, labels: {owner: payments}}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "web:1"}]
  - name: without one
    expect: warn
    object: &unowned
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "web:1"}]
  - name: an old violation that the change leaves alone
    expect: pass
    oldObject: *unowned
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: "web:2"}]
