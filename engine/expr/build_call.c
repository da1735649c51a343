/* The constructors of function calls and aggregates. */
#include <ctype.h>
#include <strings.h>

#include "engine/expr/function.h"
#include "engine/expr/node.h"

const struct expr *expr_call(const struct expr_builder *builder, const char *name, const struct expr *const *args,
                             uint32_t count)
{
    if (strcasecmp(name, "iif") == 0)
        return expr_case(builder, nullptr, args, count);
    if (strcasecmp(name, "coalesce") == 0 || strcasecmp(name, "ifnull") == 0)
        return node_new(builder, (struct expr){.op = EXPR_COALESCE, .classes = node_classes(args, count)}, args, count);
    char *lower = arena_copy(builder->arena, name, strlen(name), builder->err);
    if (!lower)
        return nullptr;
    for (char *letter = lower; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    const struct function *function = function_find(lower, count);
    struct expr model = {
        .op = EXPR_CALL,
        .classes = function ? function->classes : MAY_ANY,
        .name = lower,
        .function = function,
        .connector = builder->connector,
    };
    if (model.classes == CLASSES_OF_ARGS)
        model.classes = node_classes(args, count);
    if (model.classes == CLASSES_OF_FIRST_OR_TEXT)
        model.classes = MAY_TEXT | node_classes(args, 1);
    return node_new(builder, model, args, count);
}

static const struct aggregate_name {
    const char *name;
    enum aggregate_op aggregate;
    uint32_t least_args, most_args;
} aggregate_names[] = {
    {"count", AGGREGATE_COUNT, 0, 1},
    {"sum", AGGREGATE_SUM, 1, 1},
    {"total", AGGREGATE_TOTAL, 1, 1},
    {"avg", AGGREGATE_AVG, 1, 1},
    {"min", AGGREGATE_MIN, 1, 1},
    {"max", AGGREGATE_MAX, 1, 1},
    {"group_concat", AGGREGATE_CONCAT, 1, 2},
};

static const struct aggregate_name *find_aggregate(const char *name, uint32_t arg_count)
{
    for (const struct aggregate_name *row = aggregate_names; row < aggregate_names + COUNT_OF(aggregate_names); row++)
        if (strcasecmp(row->name, name) == 0 && arg_count >= row->least_args && arg_count <= row->most_args)
            return row;
    return nullptr;
}

bool expr_names_aggregate(const char *name, uint32_t arg_count)
{
    return find_aggregate(name, arg_count);
}

static unsigned aggregate_classes(enum aggregate_op aggregate, unsigned given)
{
    switch (aggregate) {
    case AGGREGATE_COUNT:
        return MAY_INTEGER;
    case AGGREGATE_SUM:
        return given & ~MAY_NUMBER ? MAY_NUMBER : given;
    case AGGREGATE_TOTAL:
    case AGGREGATE_AVG:
        return MAY_REAL;
    case AGGREGATE_CONCAT:
        return MAY_TEXT;
    default:
        return given;
    }
}

const struct expr *expr_aggregate(const struct expr_builder *builder, const char *name, const struct expr *const *args,
                                  uint32_t count, bool distinct, const struct expr *filter)
{
    const struct aggregate_name *row = find_aggregate(name, count);
    if (!row) {
        error_format(builder->err, EINVAL, "%s() is not an aggregate that groups compute", name);
        return nullptr;
    }
    const struct expr *given[2] = {count > 0 ? args[0] : nullptr, count > 1 ? args[1] : nullptr};
    bool extreme = row->aggregate == AGGREGATE_MIN || row->aggregate == AGGREGATE_MAX;
    if (extreme && given[0] && given[0]->op == EXPR_COLUMN && given[0]->type.mostly == TYPE_NUMBER)
        given[0] = node_as_number(builder, given[0]);
    struct expr model = {
        .op = EXPR_AGGREGATE,
        .classes = aggregate_classes(row->aggregate, node_classes(given, 1)),
        .name = row->name,
        .aggregate = row->aggregate,
        .distinct = distinct && count && !extreme,
        .filter = filter,
    };
    return node_new(builder, model, given, count);
}

const struct expr *expr_bare(const struct expr_builder *builder, const struct expr *value)
{
    struct expr model = {
        .op = EXPR_AGGREGATE, .classes = node_classes(&value, 1), .name = "bare", .aggregate = AGGREGATE_BARE};
    return node_new(builder, model, &value, 1);
}
