# Jobs far larger than their memory, outside CI. At full size they need about 35 GB and 45 GB free in BENCH_DIR.
BENCH_DIR ?= /var/tmp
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

.PHONY: bench-terasort bench-employee-join
bench-terasort: $(BUILD)/rowfs $(TERASORT_TOOLS)
	$(LARGE_JOB) terasort --rows $(TERASORT_RECORDS) --memory-mib $(TERASORT_MEMORY_MIB) --order $(TERASORT_ORDER)

bench-employee-join: $(BUILD)/rowfs $(JOIN_TOOLS)
	$(LARGE_JOB) employee-join --rows $(JOIN_RECORDS) --memory-mib $(JOIN_MEMORY_MIB)
