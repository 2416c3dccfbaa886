# One image for the command, the Dask scheduler, its workers and Prefect. From the project's root:
#   docker build -f deploy/Dockerfile -t narrows .
FROM python:3.11-slim AS build
RUN pip install --no-cache-dir "uv>=0.9"
WORKDIR /source
COPY pyproject.toml uv.lock README.md ./
COPY flows flows
COPY kernels kernels
COPY pipeline pipeline
RUN UV_PROJECT_ENVIRONMENT=/opt/narrows uv sync --frozen --no-dev --no-editable --compile-bytecode \
    --extra s3 --extra cells --extra web

FROM python:3.11-slim
COPY --from=build /opt/narrows /opt/narrows
# Kernels are compiled on first use, for the CPU that they run on, into the home folder.
RUN useradd --create-home --uid 1000 narrows && install -d -o narrows /home/narrows/.prefect
USER 1000
WORKDIR /home/narrows
# Prefect's server writes its UI at the start, by default into a package folder that belongs to root.
# Dask manages none of a worker's memory, so one that paused at 80% would never resume.
# Its debugging logs would keep the data of the last 1,000 messages.
ENV PATH=/opt/narrows/bin:$PATH \
    DASK_DISTRIBUTED__ADMIN__LOW_LEVEL_LOG_LENGTH=2 \
    DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE=False \
    DASK_DISTRIBUTED__WORKER__MEMORY__SPILL=False \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_UI_STATIC_DIRECTORY=/home/narrows/prefect-ui
CMD ["narrows", "--help"]
