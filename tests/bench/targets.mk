# The benchmarks, outside CI. At full size each needs up to 45 GB free in BENCH_DIR.
BENCH_DIR ?= /var/tmp
BENCH_ROWS ?= 1000 1000000 20000000
TERASORT_RECORDS ?= 100000000
TERASORT_MEMORY_MIB ?= 1024
TERASORT_ORDER ?= random
JOIN_RECORDS ?= 224683000
JOIN_MEMORY_MIB ?= 256

TERASORT_TOOLS := $(addprefix $(BUILD)/tests/bench/terasort/,generate validate)
JOIN_TOOLS := $(BUILD)/tests/bench/employee_join/generate
LARGE_JOB = $(PYTHON) -B tests/bench/large.py --build $(BUILD) --scratch $(BENCH_DIR)

$(TERASORT_TOOLS) $(JOIN_TOOLS): %: %.o
	@$(LINK)

WITH_PEERS = PATH=$(TOOLS)/peers/bin:$$PATH python -B
BENCH_FLAGS = --rowfs $(BUILD)/rowfs --scratch $(BENCH_DIR)

.PHONY: bench bench-conditions bench-setup bench-terasort bench-employee-join
bench-setup:
	@scripts/setup bench
	@$(MAKE) $(PARALLEL)

bench: bench-setup
	$(WITH_PEERS) tests/bench/everything.py $(BENCH_FLAGS) --rows $(BENCH_ROWS) --save $(BUILD)/bench.json
	$(WITH_PEERS) tests/bench/report.py $(BUILD)/bench.json docs/performance.md

bench-conditions: bench-setup
	$(WITH_PEERS) tests/bench/conditions.py $(BENCH_FLAGS) --rows $(lastword $(BENCH_ROWS))

bench-terasort: $(BUILD)/rowfs $(TERASORT_TOOLS)
	$(LARGE_JOB) terasort --rows $(TERASORT_RECORDS) --memory-mib $(TERASORT_MEMORY_MIB) --order $(TERASORT_ORDER)

bench-employee-join: $(BUILD)/rowfs $(JOIN_TOOLS)
	$(LARGE_JOB) employee-join --rows $(JOIN_RECORDS) --memory-mib $(JOIN_MEMORY_MIB)

.PHONY: bench-databases
bench-databases: $(BUILD)/rowfs
	PYTHONPATH=tests/integration $(PYTHON) -B tests/bench/databases.py --rowfs $<

.PHONY: bench-derived bench-h2o
bench-derived bench-h2o: bench-%: bench-setup
	$(WITH_PEERS) tests/bench/$*.py $(BENCH_FLAGS)

.PHONY: bench-spark
bench-spark: bench-setup
	@scripts/setup test
	$(WITH_PEERS) tests/bench/spark.py $(BENCH_FLAGS) --home $(TOOLS)/spark
