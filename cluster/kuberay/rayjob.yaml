# One grid, on a cluster that is made for it and deleted afterwards. Needs KubeRay 1.6 or later, and
# two Secrets: see docs/deploying.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: amc-sweep-job
spec:
  # EDIT the grid and the bucket. The GPU group starts empty, and only --gpu required makes it grow.
  entrypoint: >-
    sweep submit /opt/amc-sweep/grids/eve_vs_power.yaml --address auto
    --cache s3://my-bucket/cache --out s3://my-bucket/results/eve_vs_power.zarr
    --gpu required --patience 900
  backoffLimit: 1 # a retry gets a new cluster, and resumes from the cache
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
      secretName: amc-sweep-token # its key is auth_token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      idleTimeoutSeconds: 120
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # the head plans and writes the result, and takes no batches
      template:
        metadata:
          annotations:
            cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
        spec:
          containers:
            - name: ray-head
              image: &image registry.example.com/amc-sweep:0.1.0 # EDIT: built from cluster/Dockerfile
              envFrom: &storage
                - secretRef:
                    name: amc-sweep-storage # the AWS_* settings
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray-worker
                image: *image
                envFrom: *storage
                resources:
                  requests: {cpu: "8", memory: 16Gi}
                  limits: {cpu: "8", memory: 16Gi}
      # A batch takes one CPU, so a GPU needs at least 1 / --gpu-share of them to be full.
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: *image
                envFrom: *storage
                resources:
                  requests: {cpu: "6", memory: 24Gi, nvidia.com/gpu: "1"}
                  limits: {cpu: "6", memory: 24Gi, nvidia.com/gpu: "1"}
