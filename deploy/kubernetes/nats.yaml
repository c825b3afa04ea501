apiVersion: v1
kind: Service
metadata: {name: oned-nats}
spec:
  clusterIP: None
  # The servers must find each other to become ready.
  publishNotReadyAddresses: true
  selector: {app: oned-nats}
  ports:
    - {name: client, port: 4222}
    - {name: cluster, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: oned-nats}
spec:
  serviceName: oned-nats
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: oned-nats}
  template:
    metadata:
      labels: {app: oned-nats}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 4222
        fsGroup: 4222
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nats
          image: nats:2.9-alpine
          command: [nats-server, --config=/etc/nats/nats.conf]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: oned-nats, key: password}}
            # Without the quotes, NATS reads one that starts with a digit as a number.
            - {name: NATS_PASSWORD, value: '"$(PASSWORD)"'}
          ports:
            - {name: client, containerPort: 4222}
            - {name: cluster, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            initialDelaySeconds: 60
          readinessProbe:
            httpGet: {path: /healthz, port: monitor}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: config, mountPath: /etc/nats}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: oned-nats}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: oned-nats}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: oned-nats}
---
# Whoever reaches NATS can read and forge all jobs, and only this guards the cluster's port.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: oned-nats}
spec:
  podSelector:
    matchLabels: {app: oned-nats}
  ingress:
    - from: [{podSelector: {matchLabels: {app: oned}}}]
      ports: [{port: 4222}]
    - from: [{podSelector: {matchLabels: {app: oned-nats}}}]
      ports: [{port: 6222}]
