/* Rewrites of a bound expression that hold on both engines. Some spell out what native operators could not run. The
 * others make booleans and times, which are text to SQL, compare as whoever wrote the query meant. */
#include <strings.h>

#include "engine/sql/bind.h"
#include "engine/sql/translate.h"

/* Longer rows are left for SQLite to compare, as spelling them out nests too deeply. */
#define MOST_COMPARED_VALUES 32
#define DATE_SIZE 10
#define DATE_MINUTES_SIZE 16

static bool calls(const struct node *node, const char *name)
{
    return node->kind == NODE_CALL && node->args.count && strcmp(node->name, name) == 0;
}

static const struct type no_origin = {};

static const struct type *origin_of(struct node *node);

static const struct type *origin_of_result(const struct select *select, uint32_t index)
{
    const struct type *first = origin_of(select->cores.items[0]->results.items[index].node);
    for (uint32_t i = 1; i < select->cores.count; i++) {
        const struct type *other = origin_of(select->cores.items[i]->results.items[index].node);
        if (other->kind != first->kind || other->flavor != first->flavor || other->has_zone != first->has_zone)
            return &no_origin;
    }
    return first;
}

/* The type of the tables' columns from which a node's values come unchanged, or TYPE_EMPTY. */
static const struct type *origin_of(struct node *node)
{
    if (node->args.count == 1 &&
        (calls(node, "min") || calls(node, "max") || calls(node, "lag") || calls(node, "lead")))
        return origin_of(node->args.items[0]);
    if (node_is_stored(node))
        return &node->source->table->schema.columns[node->index].type;
    if (node->kind != NODE_COLUMN || node->source->kind != SOURCE_SELECT)
        return &no_origin;
    if (!node->origin)
        node->origin = origin_of_result(node->source->select, node->index);
    return node->origin;
}

struct node *bind_truth(struct compiler *compiler, struct node *node)
{
    if (!node || origin_of(node)->flavor != FLAVOR_BOOLEAN)
        return node;
    return node_binary(compiler, EXPR_EQUAL, node, node_text(compiler, span_of("true")));
}

static bool is_number(const struct node *node)
{
    return node->kind == NODE_NUMBER || sql_class_is_number(node->value.class);
}

/* Whether the node takes this operand for a number, or for true or false. */
static bool takes_truth(const struct node *node, uint32_t position)
{
    switch (node->kind) {
    case NODE_UNARY:
        return node->op == EXPR_NOT;
    case NODE_BINARY:
        return node_compares(node) ? is_number(node->args.items[!position]) : node->op != EXPR_CONCAT;
    case NODE_IN_LIST:
        return !position && node->args.count > 1 && is_number(node->args.items[1]);
    case NODE_CASE:
        return node->has_base ? !position && is_number(node->args.items[1])
                              : position % 2 == 0 && position + 1 < node->args.count;
    case NODE_CAST:
        return strcasestr(node->name, "int") || strcasestr(node->name, "real") || strcasestr(node->name, "bool");
    default:
        return !position && (calls(node, "iif") || calls(node, "sum") || calls(node, "total") || calls(node, "avg") ||
                             (calls(node, "coalesce") && is_number(node->args.items[node->args.count - 1])));
    }
}

/* SQL sees a column's times in one spelling, whatever the file's was: with seconds, and with a T only if they have
 * zones. So a constant that they are compared with is spelt likewise. */
static struct node *respell_time(struct compiler *compiler, struct node *node, const struct type *type, bool whole)
{
    struct span text = node->value.bytes;
    if (node->value.class != SQL_CLASS_TEXT || text.size <= DATE_SIZE || text.data[4] != '-' ||
        (text.data[DATE_SIZE] != 'T' && text.data[DATE_SIZE] != ' '))
        return node;
    char *spelt = compiler_printf(compiler, "%.*s%s", (int)text.size, text.data,
                                  whole && text.size == DATE_MINUTES_SIZE ? ":00" : "");
    if (strlen(spelt) < text.size) /* it holds a NUL */
        return node;
    spelt[DATE_SIZE] = type->has_zone ? 'T' : ' ';
    return node_text(compiler, span_of(spelt));
}

static void respell_times(struct compiler *compiler, struct node *node)
{
    bool pattern = calls(node, "like") || calls(node, "glob");
    if (!pattern && !node_compares(node) && node->kind != NODE_BETWEEN && node->kind != NODE_IN_LIST)
        return;
    const struct type *type = &no_origin;
    for (uint32_t i = 0; type->kind != TYPE_DATE && i < node->args.count; i++)
        type = origin_of(node->args.items[i]);
    for (uint32_t i = 0; type->kind == TYPE_DATE && i < node->args.count; i++)
        node->args.items[i] = respell_time(compiler, node->args.items[i], type, !pattern);
}

/* IS NULL, IS TRUE and IS FALSE are operators of their own. */
static struct node *simplify_is(struct compiler *compiler, struct node *node)
{
    const struct node *right = node->args.items[1];
    if (right->kind != NODE_VALUE || right->value.class > SQL_CLASS_INTEGER)
        return node;
    enum expr_op op = right->value.integer ? EXPR_IS_TRUE : EXPR_IS_FALSE;
    struct node *test = node_unary(compiler, right->value.class ? op : EXPR_IS_NULL, node->args.items[0]);
    return node->op == EXPR_IS ? test : node_unary(compiler, EXPR_NOT, test);
}

/* Rows compare as their first values that differ. */
static struct node *compare_rows(struct compiler *compiler, enum expr_op op, node_list left, node_list right)
{
    struct node *a = left.items[0], *b = right.items[0];
    if (left.count == 1)
        return node_binary(compiler, op, a, b);
    struct node *rest = compare_rows(compiler, op, (node_list){left.items + 1, left.count - 1},
                                     (node_list){right.items + 1, right.count - 1});
    if (op < EXPR_LESS || op > EXPR_GREATER_EQUAL)
        return node_binary(compiler, op == EXPR_EQUAL || op == EXPR_IS ? EXPR_AND : EXPR_OR,
                           node_binary(compiler, op, a, b), rest);
    return node_binary(compiler, EXPR_OR, node_binary(compiler, op < EXPR_GREATER ? EXPR_LESS : EXPR_GREATER, a, b),
                       node_binary(compiler, EXPR_AND, node_binary(compiler, EXPR_EQUAL, a, b), rest));
}

/* A table's text column or a string, perhaps under COLLATE NOCASE, in lower case; else nullptr. */
static struct node *lower_text(struct compiler *compiler, struct node *node)
{
    if (node->kind == NODE_COLLATE && strcasecmp(node->name, "nocase") == 0)
        node = node->args.items[0];
    bool simple = node_is_stored(node) || node->kind == NODE_VALUE || node->kind == NODE_PARAMETER;
    return simple && translate_shadow(compiler, node)->classes == MAY_TEXT ? node_call(compiler, "lower", node)
                                                                           : nullptr;
}

static struct node *simplify_comparison(const struct scope *scope, struct node *node, unsigned holds)
{
    struct compiler *compiler = scope->compiler;
    struct node *left = node->args.items[0], *right = node->args.items[1];
    if (left->kind == NODE_LIST && right->kind == NODE_LIST && left->args.count == right->args.count &&
        left->args.count <= MOST_COMPARED_VALUES && !node_varies(node))
        return compare_rows(compiler, node->op, left->args, right->args);
    if ((left->kind == NODE_COLLATE || right->kind == NODE_COLLATE) && (left = lower_text(compiler, left)) &&
        (right = lower_text(compiler, right))) {
        scope->select->holds = holds;
        return node_binary(compiler, node->op, left, right);
    }
    return node->op >= EXPR_IS ? simplify_is(compiler, node) : node;
}

struct node *bind_rewrite(const struct scope *scope, struct node *node, unsigned holds)
{
    for (uint32_t i = 0; i < node->args.count; i++)
        if (takes_truth(node, i))
            node->args.items[i] = bind_truth(scope->compiler, node->args.items[i]);
    node->filter = bind_truth(scope->compiler, node->filter);
    respell_times(scope->compiler, node);
    return node_compares(node) ? simplify_comparison(scope, node, holds) : node;
}
