/* SQL expressions: read-only trees of plain data, in an arena.
 *
 * They mean what they mean in SQLite under the BINARY collation, apart from the differences in docs/sql.md. The
 * constructors work out which classes of value a node can give, and spell out every conversion that affinity or those
 * differences ask for as a node of its own. So whoever walks a tree needs to know neither. */
#ifndef ROWFS_EXPR_H
#define ROWFS_EXPR_H
#include <sqlite3.h>

#include "engine/value/sql_value.h"

enum expr_op {
    EXPR_COLUMN,
    EXPR_CONSTANT,

    /* For expr_unary. */
    EXPR_NEGATE,
    EXPR_PLUS, /* the value itself, with no affinity */
    EXPR_BIT_NOT,
    EXPR_NOT,
    EXPR_IS_NULL,
    EXPR_IS_TRUE,
    EXPR_IS_FALSE,

    /* For expr_binary. */
    EXPR_ADD,
    EXPR_SUBTRACT,
    EXPR_MULTIPLY,
    EXPR_DIVIDE,
    EXPR_REMAINDER,
    EXPR_BIT_AND,
    EXPR_BIT_OR,
    EXPR_SHIFT_LEFT,
    EXPR_SHIFT_RIGHT,
    EXPR_CONCAT,
    EXPR_EQUAL,
    EXPR_NOT_EQUAL,
    EXPR_LESS,
    EXPR_LESS_EQUAL,
    EXPR_GREATER,
    EXPR_GREATER_EQUAL,
    EXPR_IS,
    EXPR_IS_NOT,
    EXPR_AND,
    EXPR_OR,

    /* Made by the other constructors. */
    EXPR_CASE,      /* condition, result, condition, result… and last the ELSE */
    EXPR_COALESCE,  /* the first that is not null */
    EXPR_IN,        /* a value, then constants that are not null, in order */
    EXPR_CAST,      /* to `affinity` */
    EXPR_AFFINITY,  /* converts to `affinity` where nothing is lost, as before a comparison */
    EXPR_AS_NUMBER, /* a text column read as numbers; a value that is none fails the run */
    EXPR_CALL,      /* the scalar function `name`; LIKE, GLOB, -> and ->> are functions too */
    EXPR_AGGREGATE, /* only as one of a group's aggregates */
};

enum affinity { AFFINITY_NONE, AFFINITY_BLOB, AFFINITY_TEXT, AFFINITY_NUMERIC, AFFINITY_INTEGER, AFFINITY_REAL };

enum aggregate_op {
    AGGREGATE_COUNT, /* of rows, if it has no argument */
    AGGREGATE_SUM,
    AGGREGATE_TOTAL,
    AGGREGATE_AVG,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_CONCAT,
    AGGREGATE_BARE, /* the value in the row of the group's last min or max aggregate, or else in its first row */
};

/* Sets of the classes that a value may have. Any value may also be null. */
enum {
    MAY_INTEGER = 1 << SQL_CLASS_INTEGER,
    MAY_REAL = 1 << SQL_CLASS_REAL,
    MAY_TEXT = 1 << SQL_CLASS_TEXT,
    MAY_BLOB = 1 << SQL_CLASS_BLOB,
    MAY_NUMBER = MAY_INTEGER | MAY_REAL,
    MAY_ANY = MAY_NUMBER | MAY_TEXT | MAY_BLOB,
};

/* Opens a connection on which one worker evaluates the functions that have no native form. */
struct expr_connector {
    sqlite3 *(*open)(const struct expr_connector *connector, struct error *err);
    /* Asked after each batch of calls, even one that failed, whether they did what they must not. May be nullptr. */
    int (*check)(sqlite3 *db, struct error *err);
    void (*close)(sqlite3 *db);
};

struct expr {
    enum expr_op op;
    unsigned classes;
    enum affinity affinity;
    const struct expr **args;
    uint32_t arg_count;
    uint32_t size;    /* nodes from here down, counting a shared one each time */
    bool constant;    /* it has one value for all rows */
    const char *name; /* a column's or function's; a leading-zero number as it was written */
    union {
        struct {             /* EXPR_COLUMN */
            uint32_t column; /* in the schema of the operator's input */
            bool stored;     /* its values are a dataset's or view's own, not computed */
            struct type type;
        };
        struct sql_value value; /* EXPR_CONSTANT */
        struct {                /* EXPR_CALL: `function` is nullptr if only SQLite knows it */
            const struct function *function;
            const struct expr_connector *connector;
        };
        struct { /* EXPR_AGGREGATE */
            enum aggregate_op aggregate;
            bool distinct;
            const struct expr *filter; /* or nullptr */
        };
    };
};

/* Constructors return nullptr with *err set on failure, and also when given a nullptr operand, so calls can be nested
 * and checked once. They copy lists, names and values. The query must be one that SQLite has accepted. An operand may
 * be evaluated more than once, so none may call random(). */
struct expr_builder {
    struct arena *arena;
    struct error *err;
    const struct expr_connector *connector; /* outlives the plan; nullptr for a plain connection */
};

/* A dataset's or view's column. */
const struct expr *expr_column(const struct expr_builder *builder, uint32_t index, const struct column *column);
/* A column that an operator below filled with the values of `source`, whose affinity it keeps. */
const struct expr *expr_result(const struct expr_builder *builder, uint32_t index, const struct column *column,
                               const struct expr *source);
const struct expr *expr_constant(const struct expr_builder *builder, struct sql_value value);
/* A numeric token, decimal or hex. Pass a minus sign before it as `negative`, for -9223372036854775808. */
const struct expr *expr_number(const struct expr_builder *builder, struct span token, bool negative);

/* IS NOT NULL, NOT IN, NOT LIKE and the like are EXPR_NOT of the plain form. */
const struct expr *expr_unary(const struct expr_builder *builder, enum expr_op op, const struct expr *operand);
/* A comparison's args are its operands after conversion: they compare as sql_value_compare says, so those of an
 * EXPR_EQUAL can serve as join keys. */
const struct expr *expr_binary(const struct expr_builder *builder, enum expr_op op, const struct expr *left,
                               const struct expr *right);
const struct expr *expr_between(const struct expr_builder *builder, const struct expr *value, const struct expr *low,
                                const struct expr *high);
const struct expr *expr_in(const struct expr_builder *builder, const struct expr *value, const struct expr *const *list,
                           uint32_t count);
/* `arms` is WHEN, THEN, WHEN, THEN… and, if count is odd, the ELSE. `base` is nullptr in the searched form. */
const struct expr *expr_case(const struct expr_builder *builder, const struct expr *base,
                             const struct expr *const *arms, uint32_t count);
const struct expr *expr_cast(const struct expr_builder *builder, const struct expr *value, struct span type_name);
/* Any scalar function. `x LIKE p ESCAPE e` is like(p, x, e), `x GLOB p` is glob(p, x), and `a -> b` is "->"(a, b). */
const struct expr *expr_call(const struct expr_builder *builder, const char *name, const struct expr *const *args,
                             uint32_t count);

/* Whether expr_aggregate takes this call: count, sum, total, avg, min, max or group_concat. count(*) has no args. */
bool expr_names_aggregate(const char *name, uint32_t arg_count);
const struct expr *expr_aggregate(const struct expr_builder *builder, const char *name, const struct expr *const *args,
                                  uint32_t count, bool distinct, const struct expr *filter);
/* The aggregate for a column that a grouped query uses outside its keys and aggregates. */
const struct expr *expr_bare(const struct expr_builder *builder, const struct expr *value);

bool expr_equal(const struct expr *a, const struct expr *b);
/* Calls visit on each node, parents first, until one returns true. Returns whether one did. */
bool expr_find(const struct expr *expr, bool (*visit)(void *context, const struct expr *node), void *context);
/* A copy in which `replace` has been offered each node, parents first. It returns the node itself to go on into its
 * args, another that gives the same values to stand in its place, or nullptr to fail. */
typedef const struct expr *expr_replace_fn(void *context, const struct expr *node);
const struct expr *expr_rewrite(const struct expr_builder *builder, const struct expr *expr, expr_replace_fn *replace,
                                void *context);
/* A copy that reads column columns[i] in place of column i. */
const struct expr *expr_remap(const struct expr_builder *builder, const struct expr *expr, const uint32_t *columns);

/* The type of a column that holds these values between operators: a plain one where that loses nothing (integers,
 * text, a date column's ISO text), else TYPE_ANY. */
struct type expr_type(const struct expr *expr);
/* As SQL text, for plan.json: one string, or a list of them. */
json_t *expr_describe(const struct expr *expr);
json_t *expr_describe_list(const struct expr *const *exprs, uint32_t count);
#endif
