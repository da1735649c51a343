# rowfs. `make` builds build/rowfs; see CONTRIBUTING.md for the other targets.
# SANITIZE=address (with UBSan) or SANITIZE=thread builds into a directory of its own.
VERSION := 0.1.0
BUILD ?= build$(if $(SANITIZE),/$(SANITIZE))
ifeq ($(origin CC),default)
CC := $(shell scripts/compiler)
endif
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3
PYTEST = $(PYTHON) -B -m pytest -q -n auto --dist loadfile tests/integration
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/rowfs-tools

PACKAGES := fuse3 sqlite3 jansson libxxhash zlib libisal libdeflate libzstd liblz4 liblzma libutf8proc
CFLAGS ?= $(if $(SANITIZE),-O1 -g1,-O2 -g)
WERROR ?= -Werror
ROWFS_CFLAGS = -std=c23 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DROWFS_VERSION='"$(VERSION)"' -I. -pthread \
	-Wall -Wextra $(WERROR) -Wshadow -Wmissing-prototypes $(PACKAGE_CFLAGS) $(SANITIZE_$(SANITIZE))
PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null))
PACKAGE_LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null)
NEED_PACKAGES = $(if $(and $(PACKAGE_LIBS),$(MACHINE)),,$(error Packages are missing: scripts/setup lists them, and `make demo` installs them))
LIBS := $(PACKAGE_LIBS) -lbz2 -lsnappy -lstemmer -lm -pthread
SANITIZE_address := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -DROWFS_GUARDED_HEAP
# Clang 19 objects to adding 0 to a null pointer, which GCC and later Clangs define.
SANITIZE_address += $(if $(filter clang-19,$(CC)),-fno-sanitize=pointer-overflow)
SANITIZE_thread := -fsanitize=thread $(if $(filter clang-19,$(CC)),-D__SANITIZE_THREAD__) # GCC defines it

# Each *_kernel.c is compiled once for every vector level of the target: see engine/base/simd.h.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
LEVELS := portable $(if $(filter x86_64,$(MACHINE)),avx2 avx512) $(if $(filter aarch64,$(MACHINE)),neon)
AVX2_FEATURES := -mavx2 -mbmi -mbmi2 -mlzcnt -mpopcnt -mpclmul
LEVEL_avx2 := -DSIMD_WITH_AVX2 $(AVX2_FEATURES)
LEVEL_avx512 := -DSIMD_WITH_AVX512 $(AVX2_FEATURES) $(addprefix -mavx512,f bw dq vl cd vbmi vbmi2)
LEVEL_neon := -DSIMD_WITH_NEON
ROWFS_CFLAGS += $(if $(filter x86_64,$(MACHINE)),,-fsigned-char)

.DEFAULT_GOAL := $(BUILD)/rowfs
CODE_DIRS := engine views mountconf fs
SOURCES := $(sort $(shell find $(wildcard $(CODE_DIRS)) -name '*.c'))
-include engine/remote/connectors.mk
KERNELS := $(filter %_kernel.c,$(SOURCES))
OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out $(KERNELS),$(SOURCES))) \
	$(foreach level,$(LEVELS),$(patsubst %.c,$(BUILD)/%.$(level).o,$(KERNELS)))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/%.tidy,$(SOURCES) $(shell find tests -name '*.c'))
COMPILE = $(NEED_PACKAGES)mkdir -p $(@D) && $(CC) $(ROWFS_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@
LINK = $(CC) $(SANITIZE_$(SANITIZE)) $(CFLAGS) $(LDFLAGS) $^ -o $@ -Wl,--as-needed $(LIBS)

$(BUILD)/rowfs: $(BUILD)/fs/main.o $(BUILD)/librowfs.a
	$(LINK)

$(BUILD)/librowfs.a: $(filter-out $(BUILD)/fs/main.o,$(OBJECTS))
	@rm -f $@ && $(AR) rcsT $@ $^

$(BUILD)/%.o: %.c
	@echo CC $< && $(COMPILE)

define kernel_rule
$$(BUILD)/%.$(1).o: %.c
	@echo CC $$< $(1) && $$(COMPILE) -DSIMD_SUFFIX=$(1) $$(LEVEL_$(1))
endef
$(foreach level,$(LEVELS),$(eval $(call kernel_rule,$(level))))

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(BUILD)/librowfs.a
	@$(LINK) -lcmocka

# Targets that install packages go on in a second make, which asks pkg-config afresh.
PARALLEL := --no-print-directory -j$(shell nproc)
.PHONY: demo test unit integration lint clean
demo:
	@scripts/setup build
	@$(MAKE) $(PARALLEL)
	@scripts/demo $(BUILD)/rowfs

test:
	@scripts/setup test
	@$(MAKE) $(PARALLEL) unit integration
	@$(MAKE) $(PARALLEL) unit integration SANITIZE=address PYTEST_FLAGS='-m "not unsanitized"'
	@$(MAKE) $(PARALLEL) unit integration SANITIZE=thread PYTEST_FLAGS='-m "engine and not unsanitized"'

unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $(EMULATOR) $$test; done

integration: $(BUILD)/rowfs
	ROWFS=$< $(PYTEST) $(PYTEST_FLAGS)

lint:
	@scripts/setup test lint
	@$(MAKE) $(PARALLEL) lint-format lint-scripts $(TIDY_STAMPS)

.PHONY: lint-format lint-scripts
lint-format:
	@clang-format-22 --dry-run --Werror $(shell find $(CODE_DIRS) tests -name '*.[ch]')

lint-scripts:
	PATH=$(TOOLS)/lint/bin:$$PATH; ruff check -q --no-cache . && ruff format -q --no-cache --check .
	$(PYTHON) -m mypy --cache-dir=$(BUILD)/mypy $(shell find . -name '*.py' -not -path './tests/integration/*' -not -path './build/*')
	shellcheck packaging/completion.bash $(shell grep -rlIE '^.!/bin/(ba)?sh' .ci scripts tests examples)

# A kernel is checked at the widest level too, where its intrinsics are.
TIDY = clang-tidy-22 --quiet $< -- $(ROWFS_CFLAGS)
$(BUILD)/%.tidy: %.c .clang-tidy $(shell find $(wildcard $(CODE_DIRS)) -name '*.h')
	@mkdir -p $(@D) && { $(TIDY) $(if $(filter %_kernel.c,$<),&& $(TIDY) $(LEVEL_$(lastword $(LEVELS)))); } >$@.log 2>&1 \
		|| { cat $@.log; exit 1; }
	@mv $@.log $@

clean:
	rm -rf build

-include $(wildcard tests/*/targets.mk packaging/targets.mk)
-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(UNIT_SUPPORT:.o=.d)
