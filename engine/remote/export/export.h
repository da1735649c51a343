/* Exports: sending a plan's rows to a connection. Each kind of connection has an exporter, in a file of its own.
 * All of them read and check every row before they send any, so ERROR_REDO never follows a change outside. */
#ifndef ROWFS_EXPORT_H
#define ROWFS_EXPORT_H
#include "engine/plan/plan.h"
#include "engine/remote/connection.h"
#include "engine/value/key.h"

enum export_mode { MODE_CREATE, MODE_APPEND, MODE_REPLACE, MODE_UPSERT, MODE_UPDATE, MODE_DELETE };

struct export
{
    struct arena *arena;
    struct pad *pad;
    json_t *body;
    struct connection *connection, *via; /* via may be nullptr */
    enum export_mode mode;
    const struct plan *plan;                               /* under the target's column names */
    struct key key, partition_by, clustered_by, sorted_by; /* each may be empty */

    /* For a file: the spec's `output`, and the name and `output` of the view that is sent. Each may be nullptr. */
    json_t *output, *view_output;
    const char *view_file;

    /* For sending */
    struct run *run;
    run_reject_fn *reject;
    void *reject_context;
    uint64_t rows, bytes; /* those that arrived */
    int claim;            /* export_claim's own */
};

struct exporter {
    const char *const *keys;  /* of the body, ending with nullptr */
    const char *const *modes; /* the names of enum export_mode from the first on, ending with nullptr */
    int (*check)(struct export *export, struct error *err);
    int (*send)(struct export *export, struct error *err);
};

#define EXPORT_KEYS "from", "to", "mode", "columns"

extern const struct exporter table_exporter, file_exporter, hive_exporter, oracle_exporter, salesforce_exporter;

/* Checks the body's keys, and sets the mode. It needs only the body and the connection. */
int export_parse(struct export *export, struct error *err);
/* Checks the rest against the plan's columns, without contacting anyone. */
int export_check(struct export *export, struct error *err);
/* After export_check, with a run. */
int export_send(struct export *export, struct error *err);

/* For exporters */

bool key_has_column(const struct key *key, uint32_t column);
/* Whether it is one or more ASCII letters, digits and characters of `also`. */
bool is_plain_name(const char *name, const char *also);
/* Waits until no other export with this cache directory has the target, and keeps it until export_send returns. An
 * exporter that reads its target and writes it back needs that, or one of two appends would be lost. */
int export_claim(struct export *export, const char *target, struct error *err);
/* The error for a target that is there, in the mode `create`. */
int export_refuse_existing(const char *what, const char *name, struct error *err);
#endif
