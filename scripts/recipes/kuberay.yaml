# A Ray cluster for sweeps, for the KubeRay operator. Build the image from Containerfile, put its
# name below, and then:
#
#   export RAY_AUTH_TOKEN=$(openssl rand -hex 32)
#   kubectl create secret generic carleman-ray --from-literal=auth_token=$RAY_AUTH_TOKEN
#   kubectl apply -f scripts/recipes/kuberay.yaml
#   kubectl port-forward service/carleman-head-svc 8265 &
#   carleman sweep suite=paper out=results/paper cluster=job \
#     cluster.address=http://127.0.0.1:8265 cluster.wait=600 tracking.uri=http://MLFLOW-HOST:5000
#
# The head runs no cells, so `cluster.wait` is the time that the autoscaler has to add a worker.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: carleman-results
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: carleman
spec:
  enableInTreeAutoscaling: true
  autoscalerOptions:
    env: &token
      - name: RAY_AUTH_MODE
        value: token
      - name: RAY_AUTH_TOKEN
        valueFrom:
          secretKeyRef: {name: carleman-ray, key: auth_token}
  headGroupSpec:
    rayStartParams:
      num-cpus: "0"  # the head runs the driver, and no cells
    template:
      spec:
        securityContext:
          fsGroup: 1000
        containers:
          - name: head
            image: &image REGISTRY/carleman:0.1.0
            env: *token
            resources:
              limits: {cpu: "2", memory: 6Gi}
            volumeMounts:
              # The default `cluster.folder`, so that a new head resumes what the old one began.
              - {name: results, mountPath: /home/ray/carleman-results}
        volumes:
          - name: results
            persistentVolumeClaim: {claimName: carleman-results}
  workerGroupSpecs:
    - groupName: cells
      replicas: 4
      minReplicas: 0
      maxReplicas: 64
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: worker
              image: *image
              env: *token
              resources:
                limits: {cpu: "8", memory: 16Gi}
