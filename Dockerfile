FROM python:3.13-slim AS build
WORKDIR /src
COPY pyproject.toml requirements.txt README.md ./
COPY makegood makegood
COPY config config
COPY tasks tasks
COPY workers workers
RUN python -m venv /opt/makegood
# As a constraint, requirements.txt pins the versions without bringing in the development tools.
RUN /opt/makegood/bin/pip install --no-cache-dir --constraint requirements.txt ".[bedrock,otel,stripe,vertex]"

FROM python:3.13-slim
RUN useradd --uid 10001 --user-group --create-home makegood
COPY --from=build /opt/makegood /opt/makegood
ENV PATH=/opt/makegood/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /home/makegood
CMD ["makegood", "worker"]
