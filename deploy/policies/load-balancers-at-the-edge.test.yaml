policy: load-balancers-at-the-edge
cases:
  - name: no type, which the API server makes ClusterIP
    expect: pass
    object: {apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {ports: [{port: 80}]}}
  - name: at the edge
    expect: pass
    object: {apiVersion: v1, kind: Service, metadata: {name: web, namespace: edge}, spec: {type: LoadBalancer, ports: [{port: 80}]}}
  - name: elsewhere
    expect: deny
    object: {apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {type: LoadBalancer, ports: [{port: 80}]}}
