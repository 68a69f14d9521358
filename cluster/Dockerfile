# One image for the head and for CPU and GPU workers: PyTorch's Linux wheel brings its own CUDA libraries.
# Build it from the repository's root:
#
#   docker build -f cluster/Dockerfile -t amc-sweep:0.1.0 .
FROM python:3.11-slim-bookworm

# KubeRay's probes call wget wherever they do not use plain HTTP.
# Debian drops superseded versions, so a pinned one would soon fail to install.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 sweep

# Into the system's Python, since KubeRay starts Ray in a login shell, which resets PATH.
WORKDIR /opt/amc-sweep
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt ".[s3]"

ENV PYTHONUNBUFFERED=1 \
    RAY_USAGE_STATS_ENABLED=0 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000
WORKDIR /home/sweep
CMD ["sweep", "--help"]
