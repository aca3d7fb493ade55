# From the checkout's root: docker build -f docker/Dockerfile --build-arg FLAVOR=cuda -t wsdgpu:cuda .
# FLAVOR is cpu, cuda, cuda12 or rapids. See docs/deployment.md.
ARG FLAVOR=cuda
ARG CPU_BASE=python:3.12-slim
ARG CUDA_BASE=nvidia/cuda:13.0.2-base-ubuntu24.04

FROM ${CPU_BASE} AS cpu

# The CUDA libraries come as wheels, and the driver from the host.
FROM ${CUDA_BASE} AS cuda
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates python3-venv \
    && rm -rf /var/lib/apt/lists/*

FROM cuda AS rapids

# NVIDIA's own bases refuse a driver that is older than their CUDA, and this flavor is for old drivers.
FROM cpu AS cuda12
# With these, NVIDIA's container runtime mounts the host's driver.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM ${FLAVOR}
ARG FLAVOR
# More extras, with commas between them, such as dask,reproduce.
ARG EXTRAS=""
# The build writes beside the source, so it gets a copy, which is gone before the layer ends.
RUN --mount=type=bind,target=/checkout \
    extras="${FLAVOR#cpu},${EXTRAS}" && extras="${extras#,}" && extras="${extras%,}" \
    && cp -r /checkout /tmp/source \
    && python3 -m venv /opt/wsdgpu \
    && /opt/wsdgpu/bin/pip install --no-cache-dir "/tmp/source${extras:+[$extras]}" \
    && install -m 755 /checkout/docker/entrypoint.sh /usr/local/bin/entrypoint \
    && install -d -m 1777 /cache /data \
    && rm -r /tmp/source

ENV PATH=/opt/wsdgpu/bin:${PATH}
USER 1000:1000
VOLUME /cache
WORKDIR /data
ENTRYPOINT ["/usr/local/bin/entrypoint"]
CMD ["--help"]
