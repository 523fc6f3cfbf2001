- object:
    apiVersion: v1
    kind: Service
    spec: {selector: {app: web}, ports: [{port: 80}]}
  variants:
    - spec: {clusterIP: None, ports: [{port: 81}]}
    - spec: {type: NodePort}
    - spec: {sessionAffinity: ClientIP}
    - spec: {sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}}
    - spec: {type: LoadBalancer, loadBalancerClass: example.com/balancer}
    - spec: {type: LoadBalancer, externalTrafficPolicy: Local}
    - spec: {type: ExternalName, externalName: db.example.com, selector: null, ports: null}
- object:
    apiVersion: v1
    kind: Endpoints
    subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]
- object:
    apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    addressType: IPv4
    endpoints: [{addresses: [192.0.2.1], conditions: {ready: true}}]
    ports: [{port: 80}]
  variants:
    - endpoints: []
    - ports: [{port: 80, name: web, appProtocol: http}]
- object:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    spec:
      tls: [{hosts: [example.com], secretName: tls}]
      rules:
        - host: example.com
          http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
  variants:
    - spec: {defaultBackend: {service: {name: web, port: {name: http}}}}
- object:
    apiVersion: networking.k8s.io/v1
    kind: IngressClass
    spec: {controller: example.com/ingress, parameters: {kind: Settings, name: a}}
- object:
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    spec:
      podSelector: {matchLabels: {app: web}}
      ingress: [{from: [{podSelector: {}}, {ipBlock: {cidr: 192.0.2.0/24}}], ports: [{port: 80}]}]
  variants:
    - spec: {egress: [{to: [{namespaceSelector: {}}]}]}
    - spec: {policyTypes: [Ingress, Egress], egress: [{to: [{namespaceSelector: {}}], ports: [{port: 53}]}]}
- object:
    apiVersion: networking.k8s.io/v1
    kind: IPAddress
    metadata: {name: 192.0.2.77}
    spec: {parentRef: {group: example.com, resource: things, name: a}}
- object:
    apiVersion: networking.k8s.io/v1
    kind: ServiceCIDR
    spec: {cidrs: [192.0.2.0/28]}
  # Services would get their addresses from it.
  dryRunOnly: true
