# The soak test at its full length.
SOAK_SECONDS ?= 600

.PHONY: soak
soak:
	@scripts/setup test
	@$(MAKE) $(PARALLEL)
	ROWFS=$(BUILD)/rowfs ROWFS_SOAK_SECONDS=$(SOAK_SECONDS) $(PYTHON) -B -m pytest -qs tests/integration/test_soak.py
