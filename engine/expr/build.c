/* The constructors of columns, constants and operators, and with them the rules of affinity. */
#include <ctype.h>
#include <stdlib.h>

#include "engine/base/memory.h"
#include "engine/expr/node.h"
#include "engine/value/sql_convert.h"

/* Larger trees are not searched for a bound on their values. */
#define BOUNDED_SIZE 64

const struct expr *expr_column(const struct expr_builder *builder, uint32_t index, const struct column *column)
{
    static const struct {
        unsigned classes;
        enum affinity affinity;
    } kinds[] = {
        [TYPE_EMPTY] = {0, AFFINITY_BLOB},         [TYPE_INTEGER] = {MAY_INTEGER, AFFINITY_INTEGER},
        [TYPE_NUMBER] = {MAY_REAL, AFFINITY_REAL}, [TYPE_DATE] = {MAY_TEXT, AFFINITY_TEXT},
        [TYPE_TEXT] = {MAY_TEXT, AFFINITY_TEXT},   [TYPE_ANY] = {MAY_ANY, AFFINITY_NONE},
    };
    const struct type *type = &column->type;
    bool binary = type->kind == TYPE_TEXT && type->flavor == FLAVOR_BINARY;
    struct expr model = {
        .op = EXPR_COLUMN,
        .classes = binary ? MAY_BLOB : kinds[type->kind].classes,
        .affinity = binary ? AFFINITY_BLOB : kinds[type->kind].affinity,
        .name = arena_printf(builder->arena, builder->err, "%s", column->name ? column->name : ""),
        .column = index,
        .stored = type->kind != TYPE_ANY,
        .type = *type,
    };
    return model.name ? node_new(builder, model, nullptr, 0) : nullptr;
}

const struct expr *expr_result(const struct expr_builder *builder, uint32_t index, const struct column *column,
                               const struct expr *source)
{
    const struct expr *plain = source ? expr_column(builder, index, column) : nullptr;
    if (!plain)
        return nullptr;
    if (source->op == EXPR_AGGREGATE && source->aggregate == AGGREGATE_BARE)
        source = source->args[0];
    struct expr model = *plain;
    model.classes = source->classes;
    model.affinity = source->op == EXPR_AFFINITY ? AFFINITY_NONE : source->affinity;
    model.stored = source->op == EXPR_COLUMN && source->stored;
    return node_new(builder, model, nullptr, 0);
}

static struct expr *new_constant(const struct expr_builder *builder, struct sql_value value)
{
    if (sql_class_has_bytes(value.class)) {
        char *copy = arena_alloc(builder->arena, value.bytes.size + MEMORY_SLACK, builder->err);
        if (!copy)
            return nullptr;
        value.bytes.data = value.bytes.size ? memcpy(copy, value.bytes.data, value.bytes.size) : copy;
    }
    struct expr model = {.op = EXPR_CONSTANT, .classes = 1U << value.class & MAY_ANY, .value = value};
    return node_new(builder, model, nullptr, 0);
}

const struct expr *expr_constant(const struct expr_builder *builder, struct sql_value value)
{
    return new_constant(builder, value);
}

const struct expr *expr_number(const struct expr_builder *builder, struct span token, bool negative)
{
    char *written =
        arena_printf(builder->arena, builder->err, "%s%.*s", negative ? "-" : "", (int)token.size, token.data);
    if (!written)
        return nullptr;
    bool leading_zero = token.size > 1 && token.data[0] == '0';
    if (leading_zero && tolower((unsigned char)token.data[1]) == 'x')
        return new_constant(builder, sql_integer((int64_t)strtoull(written, nullptr, 16)));
    struct sql_value text = sql_text(span_of(written));
    struct expr *node = new_constant(builder, sql_to_number(&text));
    if (node && leading_zero && isdigit((unsigned char)token.data[1]))
        node->name = written;
    return node;
}

static bool is_text_column(const struct expr *node)
{
    return node->op == EXPR_COLUMN && node->stored && node->type.kind == TYPE_TEXT && node->classes == MAY_TEXT;
}

const struct expr *node_as_number(const struct expr_builder *builder, const struct expr *operand)
{
    if (!operand || !is_text_column(operand))
        return operand;
    return node_new(builder, (struct expr){.op = EXPR_AS_NUMBER, .classes = MAY_NUMBER}, &operand, 1);
}

static double bound_of(const struct expr *node);

/* No result of an operator on these integers is larger than this, whatever its sign. */
static double bound_of_result(enum expr_op op, const struct expr *left, const struct expr *right)
{
    switch (op) {
    case EXPR_ADD:
    case EXPR_SUBTRACT:
        return bound_of(left) + bound_of(right);
    case EXPR_MULTIPLY:
        return bound_of(left) * bound_of(right);
    case EXPR_DIVIDE:
        return bound_of(left) / (right->op == EXPR_CONSTANT ? MAX(bound_of(right), 1) : 1);
    default:
        return bound_of(right);
    }
}

static double bound_of(const struct expr *node)
{
    if (node->op == EXPR_CONSTANT && node->value.class == SQL_CLASS_INTEGER)
        return fabs((double)node->value.integer);
    if (node->op >= EXPR_ADD && node->op <= EXPR_REMAINDER && node->size < BOUNDED_SIZE)
        return bound_of_result(node->op, node->args[0], node->args[1]);
    if (node->op >= EXPR_EQUAL && node->op <= EXPR_OR)
        return 1;
    return node->op == EXPR_COLUMN && node->type.plain ? 1e18 : 0x1p63;
}

/* Integers may overflow into reals, but a real operand never gives an integer. */
static unsigned arithmetic_classes(enum expr_op op, const struct expr *left, const struct expr *right)
{
    if (left->classes == MAY_REAL || right->classes == MAY_REAL)
        return MAY_REAL;
    if ((left->classes | right->classes) & ~MAY_INTEGER)
        return MAY_NUMBER;
    return op == EXPR_REMAINDER || bound_of_result(op, left, right) < 9e18 ? MAY_INTEGER : MAY_NUMBER;
}

const struct expr *expr_unary(const struct expr_builder *builder, enum expr_op op, const struct expr *operand)
{
    if (op == EXPR_NEGATE || op == EXPR_BIT_NOT)
        operand = node_as_number(builder, operand);
    if (!operand)
        return nullptr;
    struct expr model = {.op = op, .classes = op == EXPR_PLUS ? operand->classes : MAY_INTEGER};
    if (op == EXPR_NEGATE)
        model.classes = operand->classes == MAY_REAL ? MAY_REAL : MAY_NUMBER;
    return node_new(builder, model, &operand, 1);
}

/* An operand as it is compared under an affinity. Constants are converted now. */
static const struct expr *with_affinity(const struct expr_builder *builder, const struct expr *operand,
                                        enum affinity affinity)
{
    bool numeric = affinity >= AFFINITY_NUMERIC;
    unsigned changed = numeric ? MAY_TEXT : affinity == AFFINITY_TEXT ? MAY_NUMBER : 0;
    if (!operand || !(operand->classes & changed))
        return operand;
    if (operand->op == EXPR_CONSTANT) {
        struct sql_value number;
        char text[SQL_NUMBER_MAX];
        if (numeric)
            return sql_value_parse_number(operand->value.bytes, &number) ? new_constant(builder, number) : operand;
        struct span printed = {text, (size_t)(sql_print_number(text, &operand->value) - text)};
        return new_constant(builder, sql_text(operand->name ? span_of(operand->name) : printed));
    }
    struct expr model = {
        .op = EXPR_AFFINITY,
        .classes = numeric ? operand->classes | MAY_NUMBER : (operand->classes & ~MAY_NUMBER) | MAY_TEXT,
        .affinity = numeric ? AFFINITY_NUMERIC : AFFINITY_TEXT,
    };
    return node_new(builder, model, &operand, 1);
}

static enum affinity comparison_affinity(enum affinity left, enum affinity right)
{
    if (left == AFFINITY_NONE || right == AFFINITY_NONE || MAX(left, right) >= AFFINITY_NUMERIC)
        return MAX(left, right);
    return AFFINITY_BLOB;
}

/* Whether a text column ordered against this is to be read as numbers. A leading zero asks for text. */
static bool is_number(const struct expr *node)
{
    return node->classes && !(node->classes & ~MAY_NUMBER) && !(node->op == EXPR_CONSTANT && node->name);
}

static const struct expr *new_binary(const struct expr_builder *builder, enum expr_op op, unsigned classes,
                                     const struct expr *left, const struct expr *right)
{
    return node_new(builder, (struct expr){.op = op, .classes = classes}, (const struct expr *[]){left, right}, 2);
}

static const struct expr *compare_under(const struct expr_builder *builder, enum expr_op op, const struct expr *left,
                                        const struct expr *right, enum affinity affinity)
{
    return new_binary(builder, op, MAY_INTEGER, with_affinity(builder, left, affinity),
                      with_affinity(builder, right, affinity));
}

static const struct expr *new_comparison(const struct expr_builder *builder, enum expr_op op, const struct expr *left,
                                         const struct expr *right)
{
    bool ordering = op >= EXPR_LESS && op <= EXPR_GREATER_EQUAL;
    if (ordering && ((is_text_column(left) && is_number(right)) || (is_text_column(right) && is_number(left))))
        return new_binary(builder, op, MAY_INTEGER, node_as_number(builder, left), node_as_number(builder, right));
    return compare_under(builder, op, left, right, comparison_affinity(left->affinity, right->affinity));
}

const struct expr *expr_binary(const struct expr_builder *builder, enum expr_op op, const struct expr *left,
                               const struct expr *right)
{
    if (op <= EXPR_SHIFT_RIGHT) {
        left = node_as_number(builder, left);
        right = node_as_number(builder, right);
    }
    if (!left || !right)
        return nullptr;
    if (op <= EXPR_REMAINDER)
        return new_binary(builder, op, arithmetic_classes(op, left, right), left, right);
    if (op >= EXPR_EQUAL && op <= EXPR_IS_NOT)
        return new_comparison(builder, op, left, right);
    return new_binary(builder, op, op == EXPR_CONCAT ? MAY_TEXT : MAY_INTEGER, left, right);
}

const struct expr *expr_between(const struct expr_builder *builder, const struct expr *value, const struct expr *low,
                                const struct expr *high)
{
    return expr_binary(builder, EXPR_AND, expr_binary(builder, EXPR_GREATER_EQUAL, value, low),
                       expr_binary(builder, EXPR_LESS_EQUAL, value, high));
}

/* Balanced, so that a long list does not make a deep tree. */
static const struct expr *any_of(const struct expr_builder *builder, const struct expr *const *tests, uint32_t count)
{
    if (count <= 1)
        return count ? tests[0] : new_constant(builder, sql_integer(0));
    return expr_binary(builder, EXPR_OR, any_of(builder, tests, count / 2),
                       any_of(builder, tests + count / 2, count - count / 2));
}

static int compare_constants(const void *a, const void *b)
{
    return sql_value_compare(&(*(const struct expr *const *)a)->value, &(*(const struct expr *const *)b)->value);
}

/* The constants make one node, and each other item an equality of its own. Only the value's affinity counts. */
const struct expr *expr_in(const struct expr_builder *builder, const struct expr *value, const struct expr *const *list,
                           uint32_t count)
{
    const struct expr **members = arena_array(builder->arena, const struct expr *, 2 * (size_t)count + 1, builder->err);
    if (!value || !members)
        return nullptr;
    const struct expr **tests = members + count + 1;
    uint32_t member_count = 0, test_count = 0;
    members[member_count++] = value;
    for (uint32_t i = 0; i < count; i++) {
        const struct expr *item = with_affinity(builder, list[i], value->affinity);
        if (!item)
            return nullptr;
        if (item->op == EXPR_CONSTANT && item->classes && count > 1)
            members[member_count++] = item;
        else
            tests[test_count++] = compare_under(builder, EXPR_EQUAL, value, list[i], value->affinity);
    }
    qsort(members + 1, member_count - 1, sizeof *members, compare_constants);
    if (member_count > 1)
        tests[test_count++] =
            node_new(builder, (struct expr){.op = EXPR_IN, .classes = MAY_INTEGER}, members, member_count);
    return any_of(builder, tests, test_count);
}

const struct expr *expr_case(const struct expr_builder *builder, const struct expr *base,
                             const struct expr *const *arms, uint32_t count)
{
    uint32_t last = count & ~1U;
    const struct expr **args = arena_array(builder->arena, const struct expr *, last + 1, builder->err);
    if (!args)
        return nullptr;
    args[last] = count % 2 ? arms[last] : new_constant(builder, (struct sql_value){});
    struct expr model = {.op = EXPR_CASE, .classes = node_classes(&args[last], 1)};
    for (uint32_t i = 0; i < last; i += 2) {
        args[i] = base ? expr_binary(builder, EXPR_EQUAL, base, arms[i]) : arms[i];
        args[i + 1] = arms[i + 1];
        model.classes |= node_classes(&arms[i + 1], 1);
    }
    return node_new(builder, model, args, last + 1);
}

const struct expr *expr_cast(const struct expr_builder *builder, const struct expr *value, struct span type_name)
{
    static const struct { /* "Determination Of Column Affinity": the first rule that fits */
        const char *word;
        enum affinity affinity;
        unsigned classes;
    } rules[] = {
        {"int", AFFINITY_INTEGER, MAY_INTEGER}, {"char", AFFINITY_TEXT, MAY_TEXT}, {"clob", AFFINITY_TEXT, MAY_TEXT},
        {"text", AFFINITY_TEXT, MAY_TEXT},      {"blob", AFFINITY_BLOB, MAY_BLOB}, {"real", AFFINITY_REAL, MAY_REAL},
        {"floa", AFFINITY_REAL, MAY_REAL},      {"doub", AFFINITY_REAL, MAY_REAL}, {"", AFFINITY_NUMERIC, MAY_NUMBER},
    };
    const char *name = arena_copy(builder->arena, type_name.data, type_name.size, builder->err);
    if (!name)
        return nullptr;
    size_t rule = 0;
    while (!strcasestr(name, rules[rule].word))
        rule++;
    struct expr model = {.op = EXPR_CAST, .classes = rules[rule].classes, .affinity = rules[rule].affinity};
    return node_new(builder, model, &value, 1);
}
