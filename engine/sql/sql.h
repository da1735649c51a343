/* SQL: from a statement's text to a plan. docs/sql.md says what users may rely on. */
#ifndef ROWFS_SQL_H
#define ROWFS_SQL_H
#include "engine/plan/plan.h"

#define SQL_MAX_COLUMNS 2000

enum sql_verb { SQL_CREATE_VIEW, SQL_DROP_VIEW, SQL_QUERY };

struct sql_statement {
    enum sql_verb verb;
    const char *name;           /* unquoted; `pay.tsv` needs no quotes. nullptr for a query */
    const char *query;          /* with no final ';'. A view's column list is folded into it. nullptr for a drop */
    bool if_exists, if_missing; /* IF EXISTS, IF NOT EXISTS */
};

/* Reads CREATE [OR REPLACE] VIEW [IF NOT EXISTS] name [(columns)] AS query, DROP VIEW [IF EXISTS] name, or a bare
 * query, and refuses every other statement. The query itself is checked when it is planned. */
int sql_statement_parse(struct arena *arena, struct span text, struct sql_statement *out, struct error *err);

/* Where a query's tables come from. */
struct sql_catalog {
    /* The dataset or view with this name (FILE.TABLE too), in any case. Fails with the nearest name. */
    const struct plan *(*open)(void *context, const char *name, struct error *err);
    void *context;
};

struct sql_query {
    const char *text;
    const json_t *params; /* a list for ?, an object for :name, or nullptr */
    bool bare_strings;
    bool may_vary; /* the clock and random() are allowed */
    struct sql_catalog catalog;
    /* An object that lasts through all the attempts at one computation, or nullptr. Where the consumer depends on the
     * type of a computed column, the guess is checked, and a wrong one is corrected here for the redo. */
    json_t *learned;
};

/* Plans a query. An unknown column fails with ENXIO. *observed holds the result's true types once it has been read. */
const struct plan *sql_plan(struct arena *arena, const struct sql_query *query, const struct schema **observed,
                            struct error *err);

/* The rows of `input`, unchanged and in order, for which a condition over its columns is false. As in a CHECK
 * constraint, null is not false. */
const struct plan *sql_plan_violations(struct arena *arena, const struct plan *input, const char *condition,
                                       bool may_vary, struct error *err);
#endif
