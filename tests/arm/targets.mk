# The NEON kernels, outside CI: rowfs is built for arm64, and the unit and engine tests run it under qemu-user.
ARM_ROOT := $(TOOLS)/arm64
ARM_CC := clang-22 --target=aarch64-linux-gnu --sysroot=$(ARM_ROOT)
ARM_EMULATOR := qemu-aarch64 -L $(ARM_ROOT)

.PHONY: test-arm
test-arm:
	@scripts/setup test arm
	@PKG_CONFIG_SYSROOT_DIR=$(ARM_ROOT) PKG_CONFIG_LIBDIR=$(ARM_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig \
		$(MAKE) $(PARALLEL) BUILD=build/arm CC='$(ARM_CC)' \
		EMULATOR='$(ARM_EMULATOR)' build/arm/rowfs unit
	@printf '#!/bin/sh\nexec $(ARM_EMULATOR) $(CURDIR)/build/arm/rowfs "$$@"\n' | install /dev/stdin build/arm/emulated
	ROWFS=build/arm/emulated $(PYTEST) -m "engine and not unsanitized" $(PYTEST_FLAGS)
