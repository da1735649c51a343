/* A query as a tree. The parser builds it, and the binder fills in what names mean. */
#ifndef ROWFS_SYNTAX_H
#define ROWFS_SYNTAX_H
#include "engine/sql/compiler.h"

enum node_kind {
    NODE_NAME,   /* only until it is bound */
    NODE_STAR,   /* likewise */
    NODE_COLUMN, /* each column of a source has exactly one node */
    NODE_NUMBER, /* as written, in `text` */
    NODE_VALUE,  /* nullptr, TRUE, FALSE, a string or a blob */
    NODE_PARAMETER,
    NODE_UNARY,
    NODE_BINARY,
    NODE_BETWEEN,
    NODE_IN_LIST,
    NODE_CASE, /* the base if `has_base`, then WHEN, THEN… and perhaps the ELSE */
    NODE_CAST,
    NODE_COLLATE,
    NODE_CALL,
    NODE_LIST, /* a row value, or a part of a window */
    NODE_SUBQUERY,
    NODE_EXISTS,
    NODE_IN_SELECT,
    NODE_TERM,    /* of ORDER BY or GROUP BY */
    NODE_WINDOW,  /* a list for each window_part */
    NODE_KEYWORD, /* in a window's frame */
};

enum window_part { WINDOW_PARTITION, WINDOW_ORDER, WINDOW_FRAME, WINDOW_PARTS };

typedef LIST(struct node *) node_list;
typedef LIST(const char *) name_list;

struct node {
    enum node_kind kind;
    enum expr_op op;
    node_list args;
    struct span text;
    uint32_t height;
    const char *name;         /* of a column, function, type, collation, parameter or base window */
    const char *table, *file; /* a name's or star's qualifiers */
    bool bare;                /* a name with neither quotes nor qualifiers */
    struct sql_value value;
    uint32_t index; /* a column's; from 1, a parameter's number, or the result that a term stands for */
    struct source *source;
    struct select *select;

    struct node *filter, *over;
    const struct core *core; /* of an aggregate or window call */
    uint32_t top;            /* of a row_number or rank: rows beyond this are filtered out later; or 0 */
    bool distinct, aggregate, varies;
    bool has_base;
    bool merges; /* it is the coalesce that USING makes of a full join's keys */
    bool descending, nulls_first;

    const struct type *origin; /* of a subquery's column, once the binder has asked */
    const struct expr *shadow; /* see translate.h */
};

enum source_kind {
    SOURCE_TABLE, /* a dataset or view; until it is bound, any name */
    SOURCE_SELECT,
    SOURCE_RECURSION, /* a common table's mention of itself */
    SOURCE_FUNCTION,
    SOURCE_JOIN,
};

/* Which sides' unmatched rows a join keeps. */
enum { KEEPS_LEFT = 1, KEEPS_RIGHT = 2 };

/* An entry of FROM. */
struct source {
    enum source_kind kind;
    const char *name, *file, *alias;
    struct span text; /* FILE.TABLE as written */
    struct select *select;
    node_list args;

    struct source *left, *right;
    unsigned keeps;
    bool natural;
    name_list shared; /* USING */
    struct node *on;  /* once bound, it includes USING and NATURAL */

    uint32_t id;
    struct select *owner;
    node_list columns;
    struct node *rowid; /* if the query asks for it */
    bool nullable;      /* an outer join may fill it with nulls */
    const struct plan *table;
};

struct result_column {
    struct node *node;
    const char *name;
    bool aliased; /* by AS or by a star, so that other clauses can use the name */
};

enum compound_op { COMPOUND_UNION_ALL, COMPOUND_UNION, COMPOUND_INTERSECT, COMPOUND_EXCEPT };

/* SELECT up to HAVING, or VALUES. */
struct core {
    const struct select *select;
    enum compound_op op; /* how it is combined with those before it */
    bool distinct;
    LIST(struct result_column) results;
    struct source *from;
    struct node *where, *having;
    node_list pushed_down; /* conjuncts that its only reader would have tested */
    node_list group;
    LIST(struct named_window {
        const char *name;
        struct node *window;
    })
    windows;
    node_list rows; /* of VALUES */
    bool aggregated;
};

/* What a select holds, itself or in those within it. */
enum {
    HOLDS_COLLATION = 1,
    HOLDS_RECURSION = 2, /* so it may have no end but the one that its reader sets */
    HOLDS_JSON = 4,      /* SQLite marks JSON values in a way that no table keeps */
};

struct select {
    LIST(struct common_table {
        const char *name;
        name_list columns;
        struct select *select;
    })
    with;
    LIST(struct core *) cores;
    node_list order;
    struct node *limit, *offset;

    enum { SELECT_PARSED, SELECT_BINDING, SELECT_BOUND } state;
    struct source *output; /* stands for its result */
    node_list outer;       /* the columns of enclosing queries that it reads, and their aggregates by alias */
    unsigned holds;
    uint32_t depth, readers;
    bool recursive;
    bool whole; /* it cannot be taken apart: SQLite runs all of it */
    const struct plan *plan;
};

/* How tightly operators bind. */
enum precedence {
    PRECEDENCE_OR = 1,
    PRECEDENCE_AND,
    PRECEDENCE_NOT,
    PRECEDENCE_EQUAL,
    PRECEDENCE_LESS,
    PRECEDENCE_BITS,
    PRECEDENCE_ADD,
    PRECEDENCE_MULTIPLY,
    PRECEDENCE_CONCAT,
    PRECEDENCE_COLLATE,
    PRECEDENCE_SIGN,
};

/* The binary operators, ending with one that has no text. */
extern const struct binary_operator {
    const char *text;
    enum expr_op op;
    enum precedence precedence;
} binary_operators[];

struct node *node_make(struct compiler *compiler, enum node_kind kind);
void node_add(struct compiler *compiler, struct node *parent, struct node *arg);
struct node *node_wrap(struct compiler *compiler, enum node_kind kind, struct node *arg);
struct node *node_unary(struct compiler *compiler, enum expr_op op, struct node *operand);
struct node *node_binary(struct compiler *compiler, enum expr_op op, struct node *left, struct node *right);
struct node *node_text(struct compiler *compiler, struct span text);
/* A call with its first argument. */
struct node *node_call(struct compiler *compiler, const char *name, struct node *arg);
struct node *node_aggregate(struct compiler *compiler, const char *name, struct node *arg);
/* count(*), bound to a core. */
struct node *node_count_rows(struct compiler *compiler, const struct core *core);

static inline bool node_is(const struct node *node, enum expr_op op)
{
    return (node->kind == NODE_UNARY || node->kind == NODE_BINARY) && node->op == op;
}

static inline bool node_compares(const struct node *node)
{
    return node->kind == NODE_BINARY && node->op >= EXPR_EQUAL && node->op <= EXPR_IS_NOT;
}

/* Whether it is an integer, perhaps with signs, or if `params` a parameter that holds one. */
bool node_integer(const struct node *node, bool params, int64_t *out);
/* Whether both always give the same value. A name that is not bound equals a column of that name. */
bool node_equal(const struct node *a, const struct node *b);
/* The position of an equal node, or -1. Items may be nullptr. */
int node_position(node_list nodes, const struct node *node);

enum visit { VISIT_INTO, VISIT_PAST, VISIT_FOUND };
typedef enum visit node_visit_fn(void *context, struct node *node);
/* Visits a tree, which may be nullptr, parents first, and returns whether anything was found. Of a subquery it sees
 * only the outer columns. */
bool node_find(struct node *node, node_visit_fn *visit, void *context);
bool node_reads_columns(struct node *node);
bool node_varies(struct node *node);
/* Whether it is a column of a dataset or view. */
bool node_is_stored(const struct node *node);
bool node_has_subquery(struct node *node);
bool node_has_window(struct node *node);
/* Whether every column that the node reads is from within this source, and every aggregate is over its rows. */
bool node_within(struct node *node, const struct source *source);
/* Appends conditions that all hold exactly when this one does. The condition may be nullptr. */
void node_split(struct compiler *compiler, struct node *condition, node_list *conjuncts);

/* The only core of a select that is neither compound nor VALUES, else nullptr. */
struct core *select_core(const struct select *select);
#endif
