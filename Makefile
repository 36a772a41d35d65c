# Python 3.11 or newer, to create .venv with.
PYTHON ?= python3
BIN := .venv/bin
# Many tests wait for servers, so there are more workers than a small machine has cores.
WORKERS ?= 3
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n $(WORKERS) --dist worksteal
# The tests start many processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-kafka test-tools lint bench

install: .venv/installed
	@sh deploy/get-redis.sh

demo: install
	$(BIN)/hometown demo

# On the embedded broker and a real Redis, with the examples in docstrings.
test: install
	$(PYTEST)

# The integration tests on Apache Kafka, the slow ones too. Needs Java 17 and Maven.
test-kafka: install
	$(PYTEST) tests/integration tests/adapters -m 'not tools' --broker apache

# Pages, deployment files and packaging. Needs Chromium, Prometheus, promtool, docker-compose and
# kustomize on PATH; .ci/run installs them.
test-tools: install .venv/tools-installed
	$(BIN)/pytest -m tools

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: install
	$(if $(DATA),,$(error Name the folder of data sets: make bench DATA=FOLDER))
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[baselines]"
	$(BIN)/python -m benchmarks --data "$(DATA)"

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing hometown into .venv"
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	@touch $@

.venv/tools-installed: .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[tools]"
	@touch $@
