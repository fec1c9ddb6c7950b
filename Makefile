# Each target first creates .venv and installs what it needs, at the versions in requirements.lock.
PYTHON ?= $(firstword $(foreach name,python3.13 python3.12 python3.11 python3,\
	$(shell $(name) -c '' 2>/dev/null && echo $(name))))
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock --editable

.PHONY: demo test lint benchmark lock

demo: .venv/installed
	$(BIN)/reviewstream demo

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 3 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# DATA is a folder of the public corpora; see docs/speed.md.
benchmark: .venv/installed-benchmark
	$(BIN)/python -m benchmarks.worker --data $(DATA) --chart docs/speed.svg \
		--kinds posts products languages --only reviewstream reviewstream-confluent hand-tuned floor

lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --no-header --quiet --output-file requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing into .venv; torch is large, so the first time takes a few minutes."
	$(INSTALL) .
	@touch $@

# Apart from the rest, because it needs an older confluent-kafka.
.venv/quix: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --target $@ 'quixstreams[postgresql]==3.28.1'

.venv/installed-%: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing the $* extra into .venv."
	$(INSTALL) '.[$*]'
	@touch $@
