# A connector is built if pkg-config finds its client library's headers. The library itself is not linked: it is
# loaded on first use (library.h). WITHOUT='libpq odbc' leaves connectors out even so.
CONNECTOR_libpq := engine/remote/db/postgres.c
CONNECTOR_libmariadb := engine/remote/db/mysql.c
CONNECTOR_odbc := $(wildcard engine/remote/db/odbc*.c)
CONNECTOR_libcurl := engine/remote/net/curl.c engine/remote/net/ftp.c $(wildcard engine/remote/export/salesforce*.c)

CONNECTORS := libpq libmariadb odbc libcurl
CONNECTORS_FOUND := $(foreach name,$(filter-out $(WITHOUT),$(CONNECTORS)),$(shell $(PKG_CONFIG) --exists $(name) 2>/dev/null && echo $(name)))
SOURCES := $(filter-out $(foreach name,$(filter-out $(CONNECTORS_FOUND),$(CONNECTORS)),$(CONNECTOR_$(name))),$(SOURCES))
PACKAGE_CFLAGS += $(addprefix -DROWFS_WITH_,$(CONNECTORS_FOUND)) \
	$(if $(strip $(CONNECTORS_FOUND)),$(patsubst -I%,-idirafter %,$(shell $(PKG_CONFIG) --cflags-only-I $(CONNECTORS_FOUND))))
