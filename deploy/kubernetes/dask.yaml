apiVersion: apps/v1
kind: Deployment
metadata: {name: dask-scheduler, namespace: roca}
spec:
  replicas: 1
  selector:
    matchLabels: {app: dask-scheduler}
  template:
    metadata:
      labels: {app: dask-scheduler}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: dask-scheduler
          image: roca:cpu
          command: [dask, scheduler, --no-dashboard]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata: {name: dask-scheduler, namespace: roca}
spec:
  selector: {app: dask-scheduler}
  ports: [{port: 8786}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dask-worker, namespace: roca}
spec:
  replicas: 4
  selector:
    matchLabels: {app: dask-worker}
  template:
    metadata:
      labels: {app: dask-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: dask-worker
          image: roca:cpu
          command: [dask, worker, "tcp://dask-scheduler:8786", --nthreads, "1", --no-dashboard, --memory-limit, 4GiB]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          envFrom: [{secretRef: {name: roca-storage}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dask-gpu-worker, namespace: roca}
spec:
  replicas: 1
  selector:
    matchLabels: {app: dask-gpu-worker}
  template:
    metadata:
      labels: {app: dask-gpu-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      containers:
        - name: dask-gpu-worker
          image: roca:cuda
          command: [dask, worker, "tcp://dask-scheduler:8786", --nthreads, "1", --no-dashboard]
          args: [--memory-limit, 16GiB, --resources, GPU=1]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources:
            requests: {cpu: "4", memory: 16Gi}
            limits: {memory: 16Gi, nvidia.com/gpu: "1"}
          envFrom: [{secretRef: {name: roca-storage}}]
