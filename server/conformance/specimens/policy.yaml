- object:
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
  variants:
    - spec: {minAvailable: null, maxUnavailable: 1}
- object:
    apiVersion: v1
    kind: LimitRange
    spec: {limits: [{type: Container, max: {cpu: "4"}}]}
  variants:
    - spec: {limits: [{type: Pod, max: {cpu: "4"}}]}
- object:
    apiVersion: v1
    kind: ResourceQuota
    spec: {hard: {pods: "100"}}
  values:
    spec.scopeSelector.matchExpressions.values: [low]
  variants:
    - spec: {scopes: [BestEffort]}
    - spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}}
