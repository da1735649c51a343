/* What sets one server's SQL apart from another's: quoting, type names, and the few statements that differ. */
#ifndef ROWFS_DIALECT_H
#define ROWFS_DIALECT_H
#include "engine/remote/db/db_type.h"
#include "engine/remote/pad.h"

enum dialect_family { DIALECT_OTHER, DIALECT_POSTGRES, DIALECT_MYSQL, DIALECT_SQLITE };

struct dialect {
    enum dialect_family family;
    char quote;        /* around names; 0 if the server has none */
    size_t name_limit; /* longer names would be cut without an error; 0 if they would not */

    /* For new tables. A kind with no name is kept as text. */
    struct type_name {
        const char *plain;
        const char *sized; /* takes a length, or digits and decimals */
        int32_t most;      /* the greatest length; for a time, the digits of its seconds */
    } types[DB_KIND_COUNT];
    int32_t most_scale;
    const char *length_unit; /* stands after the length of text; may be nullptr */
    bool sizes_text;         /* `plain` text is a large object, to be used only where `sized` is too short */
    const char *table_options;
    bool transactional_ddl;

    /* Statements, each of which may be nullptr. The last three take a schema (or nullptr) and a table, as literals. */
    const char *setup, *write_setup, *read_only;
    const char *horizon;     /* the oldest transaction that is open, and the next to start, as numbers */
    const char *primary_key; /* its columns' names */
    const char *hazards;     /* why the table cannot be changed as a whole or not at all */
    const char *cascades;    /* tables that would change if its rows were deleted */
};

extern const struct dialect postgres_dialect, mysql_dialect, sqlite_dialect;

struct table_name {
    const char *parts[3];
    unsigned count;
};

/* From "table", "schema.table" or a list of such parts, which may then hold dots. */
int table_name_parse(struct table_name *out, struct pad *pad, const json_t *table, bool has_schemas, struct error *err);
/* Fails for a name that the server would not keep as it is. */
int dialect_check_name(const struct dialect *dialect, const char *name, struct error *err);

const char *dialect_name(const struct dialect *dialect, struct pad *pad, const char *name);
const char *dialect_table(const struct dialect *dialect, struct pad *pad, const struct table_name *table);
/* Fills in one of the statements above that ask about a table. */
const char *dialect_ask(const struct dialect *dialect, struct pad *pad, const char *question,
                        const struct table_name *table);
/* A value as a literal that compares with a column of this kind. nullptr if it cannot be written safely. */
const char *dialect_literal(const struct dialect *dialect, struct pad *pad, const char *value, enum db_kind kind,
                            struct error *err);
/* A user's query with each ? replaced by the next of `params`, a list or nullptr. It must be one query that reads. */
const char *dialect_query(const struct dialect *dialect, struct pad *pad, const char *query, const json_t *params,
                          struct error *err);
#endif
