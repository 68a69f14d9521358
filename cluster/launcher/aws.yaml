# An autoscaling cluster on EC2. Run `ray up` from the repository's root: see docs/deploying.md.
cluster_name: amc-sweep
auth_mode: token # `ray up` copies your token to the nodes
max_workers: 10
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2 # EDIT
  cache_stopped_nodes: false

auth:
  ssh_user: ec2-user

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # the head plans and writes the result, and takes no batches
    node_config:
      InstanceType: m7i.xlarge
      # EDIT: your region's x86-64 Amazon Linux 2023 image with NVIDIA's driver, such as the Deep Learning Base AMI.
      ImageId: &image ami-00000000000000000
      # EDIT: a profile that may use the bucket, run instances and pass its own role on to them.
      IamInstanceProfile: {Name: amc-sweep-head}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/xvda
          Ebs: {VolumeSize: 150, VolumeType: gp3}
  cpu:
    min_workers: 0
    max_workers: 8
    resources: {}
    node_config:
      InstanceType: c7a.4xlarge
      ImageId: *image
      IamInstanceProfile: &worker {Name: amc-sweep-worker} # EDIT: a profile that may use the bucket
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot} # a lost node costs only its unfinished batches
  gpu:
    min_workers: 0
    max_workers: 2
    resources: {}
    node_config:
      InstanceType: g5.2xlarge
      ImageId: *image
      IamInstanceProfile: *worker
      BlockDeviceMappings: *disk

file_mounts:
  ~/amc-sweep/pyproject.toml: pyproject.toml
  ~/amc-sweep/constraints.txt: constraints.txt
  ~/amc-sweep/README.md: README.md
  ~/amc-sweep/sweep: sweep
  ~/amc-sweep/tasks: tasks
  ~/amc-sweep/cluster: cluster
rsync_exclude: ["**/__pycache__"]

setup_commands:
  - sudo dnf install --assumeyes python3.11
  - python3.11 -m venv ~/venv
  - grep -q venv/bin/activate ~/.bashrc || echo 'source ~/venv/bin/activate' >> ~/.bashrc
  # The autoscaler needs boto3. Installed together, it and s3fs agree on a botocore.
  - cd ~/amc-sweep && ~/venv/bin/pip install --constraint constraints.txt ".[s3]" boto3
head_setup_commands: []
worker_setup_commands: []

# These machines are the cluster's own, so `ray stop` ends nobody else's work.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
