/* The bridge: an operator whose inputs are loaded into a private SQLite database, and whose rows are a query's over it.
 *
 * Input 3 is the table t3, and the value of its column 5 is v3_5. The cells that are only carried through stand
 * untouched in one blob, r3. Only what is read is loaded, each input is read once, and the database spills to the run's
 * directory. */
#ifndef ROWFS_BRIDGE_H
#define ROWFS_BRIDGE_H
#include "engine/sql/compiler.h"
#include "engine/value/key.h"

struct bridge_query {
    LIST(struct bridge_table {
        const struct plan *plan;
        struct bridge_column {
            bool read; /* as a value */
            enum affinity affinity;
        } *columns;
    })
    tables;
    /* Indexes that might help. Those that SQLite's plan uses are built. */
    LIST(struct bridge_index {
        uint32_t table;
        const char *terms;
    })
    indexes;

    /* The result has the columns that the text computes, and then those that are carried: cells of an input, with its
     * type. These are added to the text, at `carry_at`, only if they are wanted. */
    struct text sql;
    size_t carry_at;
    LIST(struct column) computed;
    LIST(struct bridge_carried { uint32_t table, column; }) carried;

    /* The text may call rowfs_number(value, n) to read a value of text column n as a number, and rowfs_order(value, n)
     * for a key that orders it as a sort would. */
    LIST(struct bridge_text {
        const char *name;
        struct key_part order;
    })
    texts;
    bool orders_text;   /* the result depends on what most values of a text column are */
    uint32_t sorts;     /* how many SQLite may have to hold in memory at once */
    uint64_t rows_hint; /* 0 if it is not known */
    const struct sql_value *params;
    const struct expr_connector *rules;
};

/* Copies the struct, and borrows what it points to. */
struct plan *bridge_plan(struct arena *arena, const struct bridge_query *query, struct error *err);

/* The rest is shared between the bridge's files. */

/* How one input's columns are loaded in one run. */
struct bridge_load {
    struct want *wants; /* those read as values, and then those carried */
    uint32_t values, carried;
};

/* Creates and fills the tables, and builds the indexes that `sql` will use. */
int bridge_fill(sqlite3 *db, struct run *run, const struct bridge_query *query, const struct bridge_load *loads,
                const char *sql, struct error *err);
/* Returns SQLite's code. */
int bridge_register_functions(sqlite3 *db, const struct bridge_query *query);
#endif
