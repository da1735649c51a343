# `make fuzz` runs every libFuzzer target for FUZZ_SECONDS under ASan and UBSan; `make fuzz-NAME` runs one.
FUZZ_SECONDS ?= 600
FUZZ_BUILD := build/fuzz
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c)))
SANITIZE_fuzz := $(SANITIZE_address) -fsanitize=fuzzer-no-link

$(FUZZ_NAMES:%=$(BUILD)/fuzz_%): $(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(FUZZ_SUPPORT) $(BUILD)/librowfs.a
	@$(LINK) -fsanitize=fuzzer

.PHONY: fuzz $(FUZZ_NAMES:%=fuzz-%)
fuzz: $(FUZZ_NAMES:%=fuzz-%)

$(FUZZ_NAMES:%=fuzz-%): fuzz-%:
	$(MAKE) SANITIZE=fuzz CC='$(filter ccache,$(CC)) clang-22' $(FUZZ_BUILD)/fuzz_$*
	mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/fuzz_$* -max_total_time=$(FUZZ_SECONDS) -timeout=30 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*)

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
