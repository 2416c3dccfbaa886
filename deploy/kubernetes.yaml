# A nightly sweep on a cluster that the Dask operator keeps. Put your registry in the images, then:
#   kubectl create secret generic narrows-s3 --from-env-file=aws.env
#   kubectl create configmap narrows-sweep --from-file=deploy/sweep.toml
#   kubectl apply -f deploy/kubernetes.yaml
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: narrows
spec:
  scheduler:
    metadata:
      labels: {app: narrows}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: scheduler
          image: registry.example.com/narrows:0.3.0
          args: [dask, scheduler, --no-dashboard]
          ports:
            - {name: tcp-comm, containerPort: 8786}
            - {name: http-dashboard, containerPort: 8787}
          readinessProbe:
            httpGet: {port: http-dashboard, path: /health}
          resources:
            requests: {cpu: "1", memory: 2Gi}
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: narrows
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, protocol: TCP, port: 8786, targetPort: tcp-comm}
        - {name: http-dashboard, protocol: TCP, port: 8787, targetPort: http-dashboard}
  worker:
    replicas: 4
    metadata:
      labels: {app: narrows}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: worker
          image: registry.example.com/narrows:0.3.0
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --no-dashboard]
          envFrom:
            - secretRef: {name: narrows-s3}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: narrows
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3 # A retry does only what the store lacks.
      podFailurePolicy:
        rules:
          - action: FailJob # Exit code 2 is a mistake in the input or the config.
            onExitCodes: {operator: In, values: [2]}
      template:
        metadata:
          labels: {app: narrows}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          containers:
            - name: sweep
              image: registry.example.com/narrows:0.3.0
              args: [narrows, run, --config, /config/sweep.toml, --scheduler, "tcp://narrows-scheduler:8786"]
              envFrom:
                - secretRef: {name: narrows-s3}
              resources:
                requests: {cpu: "1", memory: 2Gi}
              volumeMounts:
                - {name: config, mountPath: /config, readOnly: true}
          volumes:
            - name: config
              configMap: {name: narrows-sweep}
---
# Dask runs whatever it is sent, so only these pods and the operator may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: narrows
spec:
  podSelector:
    matchLabels: {app: narrows}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: narrows}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: dask-operator}
