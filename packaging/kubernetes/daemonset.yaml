# Ships the logs of every container in a cluster to Kafka. It is untested on a cluster: a test only runs
# the agent with this configuration. Set the image, built from the Dockerfile, and BROKERS.
apiVersion: v1
kind: Namespace
metadata:
  name: millrace
  labels:
    pod-security.kubernetes.io/enforce: privileged # the other levels forbid hostPath
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: millrace
  namespace: millrace
data:
  # After a change: kubectl -n millrace rollout restart daemonset/millrace
  agent.yaml: |
    data_dir: /var/lib/millrace
    kafka:
      brokers: ${BROKERS}
    admin: {listen: 0.0.0.0:9310}
    sources:
      containers:
        type: file
        paths: /var/log/containers/*.log
        exclude: 'millrace-*_millrace_*.log' # its own
        container: auto
        fields: {host: '${NODE_NAME}'} # it would else be the pod's name
    sinks:
      out:
        type: kafka
        topic: container-logs
        encoding: json
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: millrace
  namespace: millrace
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: millrace}
  template:
    metadata:
      labels: {app.kubernetes.io/name: millrace}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 15
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: registry.example.com/millrace:1.2.3
          args: [agent, -c, /etc/millrace]
          env:
            - name: BROKERS
              value: kafka.kafka.svc:9092
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          ports:
            - {name: admin, containerPort: 9310}
          # There is no readiness probe: /readyz fails while Kafka is away, which would halt a rollout.
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            failureThreshold: 6
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsUser: 0 # root owns the logs and the data folder, so no capability is needed
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/millrace, readOnly: true}
            # With Docker as the runtime, the links lead on to /var/lib/docker/containers: mount that too.
            - {name: logs, mountPath: /var/log, readOnly: true}
            - {name: data, mountPath: /var/lib/millrace}
      volumes:
        - name: config
          configMap: {name: millrace}
        - name: logs
          hostPath: {path: /var/log}
        # The positions outlive the pod. It is not /var/lib/millrace, which a packaged agent on the node may use.
        - name: data
          hostPath: {path: /var/lib/millrace-pods, type: DirectoryOrCreate}
