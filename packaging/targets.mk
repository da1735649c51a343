# Installing, and the Debian package.
PREFIX ?= /usr/local
UNIT_DIR ?= $(PREFIX)/lib/systemd/system

# Each is MODE:SOURCE:TARGET.
INSTALLED := \
	755:$(BUILD)/rowfs:$(PREFIX)/bin/rowfs \
	644:$(BUILD)/rowfs.1:$(PREFIX)/share/man/man1/rowfs.1 \
	644:$(BUILD)/rowfs-spec.5:$(PREFIX)/share/man/man5/rowfs-spec.5 \
	644:$(BUILD)/rowfs@.service:$(UNIT_DIR)/rowfs@.service \
	644:packaging/completion.bash:$(PREFIX)/share/bash-completion/completions/rowfs \
	$(foreach page,README.md $(wildcard docs/*.md docs/schema/*.json),644:$(page):$(PREFIX)/share/doc/rowfs/$(page))
field = $(word $(1),$(subst :, ,$(2)))

$(BUILD)/rowfs.1 $(BUILD)/rowfs-spec.5: $(BUILD)/%: docs/man/%.scd
	@mkdir -p $(@D) && scdoc <$< >$@.tmp && mv $@.tmp $@

.PHONY: install uninstall deb $(BUILD)/rowfs@.service
$(BUILD)/rowfs@.service: packaging/rowfs@.service.in
	@mkdir -p $(@D) && sed 's|@PREFIX@|$(PREFIX)|' $< >$@.tmp && mv -f $@.tmp $@

install: $(foreach file,$(INSTALLED),$(call field,2,$(file)))
	@set -e; $(foreach file,$(INSTALLED),install -Dv -m $(call field,1,$(file)) $(call field,2,$(file)) '$(DESTDIR)$(call field,3,$(file))';)

uninstall:
	@rm -fv $(foreach file,$(INSTALLED),'$(DESTDIR)$(call field,3,$(file))')
	@rm -dfv $(foreach dir,/docs/schema /docs /,'$(DESTDIR)$(PREFIX)/share/doc/rowfs$(dir)')

# debhelper wants debian/ at the top of a tree that it may clean, so it gets a copy. The compiler may be no package.
DEB_TREE := build/deb/rowfs-$(VERSION)
deb:
	@scripts/setup deb
	rm -rf build/deb && mkdir -p $(DEB_TREE)
	cp -r Makefile README.md CHANGELOG.md CONTRIBUTING.md $(CODE_DIRS) docs examples scripts packaging packaging/debian $(DEB_TREE)
	cd $(DEB_TREE) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --build=binary --no-sign --no-check-builddeps
	cp build/deb/rowfs_*.deb .
