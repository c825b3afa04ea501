apiVersion: v1
kind: Service
metadata: {name: oned}
spec:
  selector: {app: oned}
  # Attached jobs and served models stay with one daemon.
  sessionAffinity: ClientIP
  ports:
    - {name: grpc, port: 7700}
    - {name: https, port: 7701}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: oned}
spec:
  serviceName: oned
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: oned}
  template:
    metadata:
      labels: {app: oned}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pod's first process then reaps what a worker's driver leaves behind.
      shareProcessNamespace: true
      # Longer than the daemon's grace_seconds.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 7700
        fsGroup: 7700
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: oned
          image: oned
          command: [oned, --config=/etc/oned/oned.cfg]
          env:
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: oned-nats, key: password}}
            - name: ONED_NATS
              value: "nats://oned:$(PASSWORD)@oned-nats-0.oned-nats:4222,\
                nats://oned:$(PASSWORD)@oned-nats-1.oned-nats:4222,\
                nats://oned:$(PASSWORD)@oned-nats-2.oned-nats:4222"
          ports:
            - {name: grpc, containerPort: 7700}
            - {name: https, containerPort: 7701}
          # It answers once any model repository is loaded. Kubernetes' gRPC probes have no TLS.
          startupProbe:
            httpGet: {scheme: HTTPS, path: /v2/health/live, port: https}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {scheme: HTTPS, path: /v2/health/live, port: https}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {scheme: HTTPS, path: /v2/health/ready, port: https}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {cpu: "2", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: config, mountPath: /etc/oned}
            - {name: access, mountPath: /var/lib/oned-access}
            - {name: state, mountPath: /var/lib/oned}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: oned}}
        - {name: access, secret: {secretName: oned-access, defaultMode: 0440}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 20Gi}}
