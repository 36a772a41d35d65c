# From the top of the checkout: docker build -f deploy/Dockerfile -t hometown:0.2.0 .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY schemas schemas
COPY services services
RUN python -m venv /opt/hometown && /opt/hometown/bin/pip install --no-cache-dir .
# The gazetteer's tables are built here, and not in each new container.
RUN mkdir /opt/hometown/cache && HOMETOWN_CACHE=/opt/hometown/cache \
    /opt/hometown/bin/python -c "from hometown.places.names import names; names(); \
    from hometown.model.starter import starter_model; starter_model()"

FROM python:3.11-slim
COPY --from=build /opt/hometown /opt/hometown
RUN useradd --uid 10001 --no-create-home --home-dir /tmp hometown
# Nothing is written outside /tmp. Kernels are compiled there, for the processor at hand.
ENV PATH=/opt/hometown/bin:$PATH \
    HOMETOWN_CACHE=/opt/hometown/cache \
    NUMBA_CACHE_DIR=/tmp/numba \
    HOMETOWN_METRICS=0.0.0.0:9464
USER 10001
EXPOSE 9464
ENTRYPOINT ["hometown"]
CMD ["run", "--model", "/model"]
