/* A session with a database server. A connector is one file that fills in struct database_ops.
 * A session is used by one thread at a time. Every wait in it ends on its connection's timeout or its run's
 * cancellation, and closing it rolls back whatever was not committed. */
#ifndef ROWFS_DATABASE_H
#define ROWFS_DATABASE_H
#include "engine/remote/connection.h"
#include "engine/remote/db/dialect.h"
#include "engine/remote/row_file.h"

struct database { /* the start of each connector's own struct */
    const struct database_ops *ops;
    const struct connection *connection;
    const struct dialect *dialect;
    struct run *run;
    bool writing;
    struct pad pad; /* for statements and descriptions; it lasts as long as the session */
};

/* What a column of SQLite, whose types go with values, was seen to hold. */
enum { HELD_INTEGER = 1, HELD_REAL = 2, HELD_TEXT = 4, HELD_BLOB = 8 };

/* Where fetched rows go. A connector adds a row to the chunk, and then calls row_sink_advance. */
struct row_sink {
    struct chunk *chunk;
    const struct db_column *columns; /* as described; nullptr to have every value as the server prints it */
    uint8_t *held;                   /* for each column, or nullptr */
    int (*take)(struct row_sink *sink, struct error *err); /* borrows the chunk */
};

/* Rows for a table, each value spelled as the connector's `bytes` and the dialect ask. */
struct load {
    const char *table; /* quoted */
    struct db_columns columns;
    const struct row_file *rows;
};

enum bytes_spelling { BYTES_RAW, BYTES_HEX, BYTES_BACKSLASH_HEX, BYTES_BASE64 };

struct database_ops {
    size_t size;                   /* of the connector's struct, which starts zeroed */
    const struct dialect *dialect; /* nullptr if `connect` finds it out */
    enum bytes_spelling bytes;
    int (*connect)(struct database *db, struct error *err);
    void (*disconnect)(struct database *db); /* called even if `connect` failed */
    int (*begin)(struct database *db, struct error *err);
    int (*commit)(struct database *db, struct error *err); /* nullptr: the statement COMMIT */
    /* *rows is the number that the statement matched or added, or UINT64_MAX if the server does not tell. */
    int (*execute)(struct database *db, const char *sql, uint64_t *rows, struct error *err);
    /* A query's columns, without fetching its rows. Fails with ENOENT if a table is missing. */
    int (*describe)(struct database *db, const char *sql, struct db_columns *out, struct error *err);
    int (*fetch)(struct database *db, const char *sql, struct row_sink *sink, struct error *err);
    /* Fails if the server warns of a changed value. *confirmed is the number of rows that it says it took. */
    int (*load)(struct database *db, const struct load *load, uint64_t *confirmed, struct error *err);
    /* Has reading sessions, of which only the first has been used, see the same rows. `table` is quoted, or nullptr for
     * a query. Returns 1, or 0 if the first must read alone. nullptr if it always must. */
    int (*share)(struct database **team, unsigned count, const char *table, struct error *err);
};

extern const struct database_ops postgres_ops, mysql_ops, sqlite_ops, odbc_ops;

/* The connection must be unlocked. A session for reading is read-only, and in one transaction from the start. */
struct database *database_open(const struct connection *connection, struct run *run, bool writing, struct error *err);
void database_close(struct database *db);

/* These call the connector, once they know that the pad was not exhausted. Errors name the connection. */
int database_begin(struct database *db, struct error *err);
int database_commit(struct database *db, struct error *err);
/* `rows` may be nullptr. */
int database_execute(struct database *db, const char *sql, uint64_t *rows, struct error *err);
int database_describe(struct database *db, const char *sql, struct db_columns *out, struct error *err);
/* Provides the sink's chunk, and has it take the last rows too. */
int database_fetch(struct database *db, const char *sql, uint32_t width, struct row_sink *sink, struct error *err);
/* Fails unless the server confirms every row. */
int database_load(struct database *db, const struct load *load, struct error *err);

#define ANSWER_MAX_VALUES 256
struct answer { /* the first values of a small result, row by row; nullptr is null */
    const char *values[ANSWER_MAX_VALUES];
    size_t count;
};

int database_ask(struct database *db, const char *sql, uint32_t width, struct answer *out, struct error *err);
/* A table's columns; none if it does not exist. Call it outside a transaction, which a miss may spoil. */
int database_table(struct database *db, const char *table, struct db_columns *out, struct error *err);
/* Quoted names, separated by commas. */
const char *database_names(struct database *db, const struct db_columns *columns);
/* Runs a statement that tidies up after a failure or a cancellation, in a new session. It may fail unnoticed. */
void database_tidy(const struct connection *connection, struct run *failed, const char *sql);

/* For connectors */

int row_sink_flush(struct row_sink *sink, struct error *err);
static inline int row_sink_advance(struct row_sink *sink, struct error *err)
{
    return likely(sink->chunk->size < CHUNK_BYTES - 4 * KIB) ? 0 : row_sink_flush(sink, err);
}
/* Fails unless a result is as wide as it was described. */
int row_sink_expect(const struct row_sink *sink, size_t width, struct error *err);
/* Room in the pad for a description. */
int database_columns_new(struct database *db, size_t count, struct db_columns *out, struct error *err);
/* What follows INSERT, with a ? for each column. */
const char *database_insert_target(struct database *db, const struct load *load);
#endif
