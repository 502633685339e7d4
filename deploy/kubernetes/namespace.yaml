apiVersion: v1
kind: Namespace
metadata: {name: roca}
---
# Dask runs whatever it is sent, so only this namespace may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-from-inside, namespace: roca}
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {}}]
