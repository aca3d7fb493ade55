# From the checkout's root: docker build -f docker/Dockerfile --build-arg FLAVOR=cuda -t wsdgpu:cuda .
# FLAVOR is cpu, cuda, cuda12 or rapids. See docs/deployment.md.
ARG FLAVOR=cuda
ARG CPU_BASE=python:3.14-slim
ARG CUDA_BASE=python:3.14-slim

FROM ${CPU_BASE} AS cpu

# The CUDA libraries come as wheels, and the driver from the host.
FROM ${CUDA_BASE} AS cuda
# With these, NVIDIA's container runtime mounts the host's driver.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM cuda AS cuda12
FROM cuda AS rapids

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
