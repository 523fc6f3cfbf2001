# A definition that uses what those of real operators do, and objects of it.
definition:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: databases.NAMESPACE.example.com}
  spec:
    group: NAMESPACE.example.com
    scope: Namespaced
    names: {plural: databases, kind: Database}
    versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                required: [engine]
                x-kubernetes-validations:
                  - rule: "!has(self.maxReplicas) || self.replicas <= self.maxReplicas"
                    message: replicas may not exceed maxReplicas
                  - rule: "!has(oldSelf.region) || has(self.region)"
                    message: region may not be removed
                  - rule: "!(has(self.host) && has(self.ip))"
                    message: host and ip exclude each other
                properties:
                  engine:
                    type: string
                    enum: [Postgres, MySQL]
                    x-kubernetes-validations: [{rule: self == oldSelf, message: engine is immutable}]
                  region:
                    type: string
                    maxLength: 20
                    x-kubernetes-validations: [{rule: self == oldSelf}]
                  version:
                    type: integer
                    x-kubernetes-validations: [{rule: self >= oldSelf, messageExpression: "'no downgrades'"}]
                  replicas: {type: integer, minimum: 0, maximum: 100, default: 1}
                  maxReplicas: {type: integer, minimum: 1}
                  paused: {type: boolean, default: false}
                  host: {type: string, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'}
                  ip: {type: string, format: ipv4}
                  image:
                    type: string
                    maxLength: 100
                    x-kubernetes-validations: [{rule: "!self.endsWith(':latest')", message: pin the image}]
                  maxUnavailable: {x-kubernetes-int-or-string: true}
                  zones: {type: array, maxItems: 3, x-kubernetes-list-type: set, items: {type: string, minLength: 1}}
                  parameters: {type: object, maxProperties: 3, additionalProperties: {type: string}}
                  backup:
                    type: object
                    properties:
                      enabled: {type: boolean, default: true}
                      schedule: {type: string}
                      copies: {type: integer, default: 7, minimum: 1}
                  listeners:
                    type: array
                    maxItems: 8
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    x-kubernetes-validations:
                      - rule: self.all(a, self.exists_one(b, a.port == b.port))
                        message: ports must be unique
                    items:
                      type: object
                      required: [name, port]
                      properties:
                        name: {type: string, maxLength: 63}
                        port: {type: integer, minimum: 1, maximum: 65535}
                        protocol:
                          type: string
                          enum: [TCP, TLS]
                          default: TCP
                          x-kubernetes-validations: [{rule: self == oldSelf, message: protocol is immutable}]
                  users:
                    type: array
                    items:
                      type: object
                      required: [name]
                      properties:
                        name: {type: string}
                        role: {type: string, enum: [Reader, Writer], default: Reader}
specs:
  - {engine: Postgres}
  - {engine: MySQL, region: north, version: 3, replicas: 2, maxReplicas: 3, host: db.example.com, image: "db:1"}
  - engine: Postgres
    zones: [a, b]
    parameters: {tier: fast}
    backup: {schedule: "@daily"}
    listeners: [{name: sql, port: 5432}, {name: secure, port: 8443, protocol: TLS}]
    users: [{name: shop, role: Writer}, {name: reports}]
