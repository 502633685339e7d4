apiVersion: apps/v1
kind: Deployment
metadata: {name: prefect-server, namespace: roca}
spec:
  replicas: 1
  selector:
    matchLabels: {app: prefect-server}
  template:
    metadata:
      labels: {app: prefect-server}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: prefect-server
          image: roca:cpu
          command: [prefect, server, start, --host, 0.0.0.0]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
          readinessProbe:
            httpGet: {path: /api/health, port: 4200}
          env:
            # Runs and their logs go after 30 days. The store keeps every version.
            - {name: PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED, value: "events,flow_runs"}
            - {name: PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD, value: "2592000"}
            - {name: PREFECT_SERVER_UI_API_URL, value: "http://127.0.0.1:4200/api"}
            - {name: PREFECT_SERVER_UI_STATIC_DIRECTORY, value: /home/roca/ui}
            - name: PREFECT_SERVER_DATABASE_CONNECTION_URL
              valueFrom: {secretKeyRef: {name: roca-prefect, key: database-url}}
            - name: PREFECT_SERVER_API_AUTH_STRING
              valueFrom: {secretKeyRef: {name: roca-prefect, key: auth}}
---
apiVersion: v1
kind: Service
metadata: {name: prefect-server, namespace: roca}
spec:
  selector: {app: prefect-server}
  ports: [{port: 4200}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: prefect-worker, namespace: roca}
spec:
  replicas: 1
  selector:
    matchLabels: {app: prefect-worker}
  template:
    metadata:
      labels: {app: prefect-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: catalog, configMap: {name: roca-catalog}}]
      containers:
        - name: prefect-worker
          image: roca:cpu
          command:
            - sh
            - -c
            - >-
              prefect work-pool create roca --type process --overwrite
              && prefect --no-prompt deploy --all --prefect-file /opt/roca/deploy/prefect.yaml
              && exec prefect worker start --pool roca
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          volumeMounts: [{name: catalog, mountPath: /etc/roca, readOnly: true}]
          envFrom: [{secretRef: {name: roca-storage}}]
          env:
            - {name: ROCA_CATALOG, value: /etc/roca/roca.yaml}
            - {name: PREFECT_API_URL, value: "http://prefect-server:4200/api"}
            - name: PREFECT_API_AUTH_STRING
              valueFrom: {secretKeyRef: {name: roca-prefect, key: auth}}
