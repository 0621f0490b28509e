PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEERS := .venv-bench
PAGE_TOOLS := node_modules/.package-lock.json
DEMO_MODEL := local/HuggingFaceTB/SmolLM2-1.7B-Instruct

# Programs that the tests and benchmarks use may lie here: see CONTRIBUTING.md.
export PATH := $(CURDIR)/.tools/temporal/bin:$(CURDIR)/.tools/ollama/bin:$(CURDIR)/.tools/node/bin:$(PATH)

.PHONY: demo console test lint lock manual bench bench-model stress fuzz

demo: $(VENV)/.for-demo
	$(BIN)/surestep run workflows/triage.yaml --input @workflows/inputs/triage.json --model $(DEMO_MODEL)

# Exit code 4 says that the run waits for a person.
console: $(VENV)/.for-console
	@$(BIN)/surestep run workflows/refund.yaml --input @workflows/inputs/refund.json < /dev/null > /dev/null || test $$? = 4
	$(BIN)/surestep ui workflows

# A local model needs the cores to itself, so those tests run last and alone.
test: $(VENV)/.for-tests $(PAGE_TOOLS)
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m "not real_model"
	$(BIN)/pytest -q -m real_model

lint: $(VENV)/.for-tests $(PAGE_TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports
	npm run --silent lint

manual: $(VENV)/.for-tests
	$(BIN)/python scripts/manual.py

lock:
	uv pip compile pyproject.toml --quiet --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock

bench: $(PEERS)/.installed
	@for name in steps durable cold sloppy checker editor store serving console batch wire reuse shots; do \
		echo; echo "benchmarks/$$name.py"; $(PEERS)/bin/python benchmarks/$$name.py || missed="$$missed $$name"; \
	done; test -z "$$missed" || { echo "Failed or missed a target:$$missed"; exit 1; }

bench-model: $(PEERS)/.installed
	@test -n "$(DATA)" || { echo "Name the data with DATA=: see docs/benchmarks.md."; exit 2; }
	for data in $(DATA); do \
		$(PEERS)/bin/python benchmarks/$$(test -d $$data && echo labelled || echo real_model).py $$data || exit; \
	done

stress: $(VENV)/.for-tests
	for name in crashes soak replicas; do $(BIN)/python benchmarks/$$name.py || exit; done

fuzz: $(PEERS)/.installed
	for target in reader splitter loader checker; do $(PEERS)/bin/python benchmarks/fuzz.py $$target || exit; done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.for-demo: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing Surestep into $(VENV). This takes a few minutes, once."
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[local]'
	@touch $@

$(VENV)/.for-console: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing Surestep into $(VENV). This takes a minute or two, once."
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[server]'
	@touch $@

$(VENV)/.for-tests: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing Surestep and its test tools into $(VENV). This takes a few minutes, once."
	$(BIN)/python -m pip install --quiet --requirement requirements.lock --editable .
	$(BIN)/python -m compileall -q engine
	@touch $@ $(VENV)/.for-demo $(VENV)/.for-console

$(PAGE_TOOLS): package.json package-lock.json
	npm ci --no-audit --no-fund

$(PEERS)/.installed: pyproject.toml benchmarks/requirements.txt
	test -d $(PEERS) || $(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --requirement benchmarks/requirements.txt --editable '.[local,lsp,server]'
	@touch $@
