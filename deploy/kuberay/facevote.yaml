# An example that has NOT been run: the tests have no Kubernetes. It needs KubeRay 1.6 or later; see docs/cluster.md.
#
# Build the image with `docker build --build-arg EXTRAS=ray -t facevote:ray .`, and put it where the pods can pull it.
# It holds PyAV, whose wheel bundles x264 and x265, which are under the GPL.
#
#   kubectl create secret generic facevote-ray --from-literal=auth_token="$(openssl rand -hex 32)"
#   kubectl apply -f deploy/kuberay/facevote.yaml
#   kubectl port-forward service/facevote 8470
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: facevote-data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 5Gi }
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: facevote
spec:
  rayVersion: "2.61.0"
  authOptions: { mode: token, secretName: facevote-ray }
  headGroupSpec:
    rayStartParams: { num-cpus: "0", include-dashboard: "false", disable-usage-stats: "true" }
    template:
      metadata:
        labels: { app: facevote-hub }
      spec:
        securityContext: &user { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch }
        containers:
          - name: ray-head
            image: facevote:ray
            env:
              - { name: RAY_USAGE_STATS_ENABLED, value: "0" }
              - { name: RAY_health_check_period_ms, value: "1000" }
              - { name: RAY_health_check_timeout_ms, value: "1000" }
              - { name: RAY_health_check_failure_threshold, value: "5" }
            resources:
              limits: { cpu: "1", memory: 2Gi }
            # KubeRay's own probes ask the dashboard, which the plain `ray` package lacks.
            livenessProbe: &gcs { tcpSocket: { port: 6379 }, initialDelaySeconds: 20 }
            readinessProbe: *gcs
            volumeMounts:
              - { name: ray, mountPath: /tmp/ray }
          # Ray's driver needs the sockets of a node on its own machine, so the hub shares the head's pod.
          - name: hub
            image: facevote:ray
            args: [run, --cluster, "127.0.0.1:6379", --host, 0.0.0.0, --data-dir, /data/facevote]
            env:
              - name: RAY_AUTH_TOKEN
                valueFrom:
                  secretKeyRef: { name: facevote-ray, key: auth_token }
            resources:
              limits: { cpu: "1", memory: 1Gi }
            volumeMounts:
              - { name: ray, mountPath: /tmp/ray }
              - { name: data, mountPath: /data }
        volumes:
          - { name: ray, emptyDir: {} }
          - { name: data, persistentVolumeClaim: { claimName: facevote-data } }
  workerGroupSpecs:
    - groupName: yard
      replicas: 2
      minReplicas: 0
      maxReplicas: 20
      # Cameras with `node = "yard"` run only in this group. Those without `node` run in any.
      labels: { facevote: yard }
      rayStartParams: { node-manager-port: "6380" }
      template:
        spec:
          securityContext: *user
          containers:
            - name: ray-worker
              image: facevote:ray
              env:
                - { name: RAY_worker_niceness, value: "0" }
              resources:
                limits: { cpu: "4", memory: 4Gi }
              livenessProbe: &raylet { tcpSocket: { port: 6380 }, initialDelaySeconds: 20 }
              readinessProbe: *raylet
---
apiVersion: v1
kind: Service
metadata:
  name: facevote
spec:
  selector: { app: facevote-hub }
  ports:
    - { name: http, port: 8470 }
