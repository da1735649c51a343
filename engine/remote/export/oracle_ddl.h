/* The SQL of an Oracle external table over a CSV file. */
#ifndef ROWFS_ORACLE_DDL_H
#define ROWFS_ORACLE_DDL_H
#include "engine/remote/export/export.h"
#include "engine/remote/export/stage.h"

struct external_table {
    const char *name, *directory;   /* as SQL; the directory is nullptr with a `ddl` */
    const char *path;               /* of the data file, under the connection that carries it */
    const char *ddl;                /* the user's statement, or nullptr */
    struct span ddl_name, ddl_file; /* where it names the table and the file */
};

extern const struct dialect oracle_dialect;
extern const struct notation oracle_notation;

/* Reads and checks the export's keys. With a `ddl`, the name and the path default to those in it. */
int external_table_parse(struct external_table *out, const struct export *export, struct error *err);
/* The CREATE TABLE for staged rows, with this name, over this file: the user's own, if there is one. */
const char *external_table_ddl(const struct external_table *table, const struct export *export, struct staged *staged,
                               struct error *err);
#endif
