# Needs a Secret called brama with DATABASE_URL, BRAMA_MASTER_KEY and BRAMA_ADMIN_TOKEN.
apiVersion: v1
kind: ConfigMap
metadata:
  name: brama
data:
  brama.toml: |
    [server]
    listen = "0.0.0.0:8080"
    # Narrow this to the pod network, or to the ingress that ends TLS.
    trusted_peers = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"]
    database = { env = "DATABASE_URL" }
    master_key = { env = "BRAMA_MASTER_KEY" }
    admin_token = { env = "BRAMA_ADMIN_TOKEN" }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: brama
spec:
  replicas: 3
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: brama }
  template:
    metadata:
      labels: { app.kubernetes.io/name: brama }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause below, ten minutes of draining, and one for a refresh that has begun.
      terminationGracePeriodSeconds: 685
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: brama
          image: brama:0.1.0
          envFrom:
            - secretRef: { name: brama }
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /health, port: http }
          # Not /readyz: that is 503 on every node at once when no account can serve, and callers
          # would get a refused connection in place of Brama's reason.
          readinessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 2
          lifecycle:
            # Lets the Service stop sending requests before the draining begins.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/brama, readOnly: true }
            - { name: state, mountPath: /var/lib/brama }
      volumes:
        - name: config
          configMap: { name: brama }
        - name: state
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: brama
spec:
  selector: { app.kubernetes.io/name: brama }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: brama
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: brama }
