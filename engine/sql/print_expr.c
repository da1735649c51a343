/* Writes expressions, with only the parentheses that they need, since SQLite's parser has a shallow stack. On the way
 * it notes which columns must be loaded and which terms might be worth an index. */
#include "engine/sql/print.h"

#define BRIDGE_MAX_TABLES 2000

static void print_above(struct printer *printer, struct node *node, enum precedence least);

uint32_t print_add_table(struct printer *printer, struct relation relation, const struct source *source)
{
    struct compiler *compiler = printer->compiler;
    if (printer->tables.count == BRIDGE_MAX_TABLES)
        compiler_fail(compiler, "the query is too complex");
    struct bridge_column *columns = compiler_new(compiler, struct bridge_column, relation.columns.count);
    list_push(compiler, printer->query.tables, {relation.plan, columns});
    list_push(compiler, printer->tables, {.columns = relation.columns, .source = source});
    return printer->tables.count - 1;
}

bool print_find(const struct printer *printer, const struct node *node, struct bridge_carried *place)
{
    if (node->kind == NODE_NUMBER || node->kind == NODE_VALUE || node->kind == NODE_PARAMETER)
        return false;
    for (uint32_t table = printer->tables.count; table-- > 0;) {
        int column = node_position(printer->tables.items[table].columns, node);
        if (column >= 0) {
            *place = (struct bridge_carried){table, (uint32_t)column};
            return true;
        }
    }
    return false;
}

/* The affinity of a table's column converts what is stored, so it must be one that leaves these values alone. */
static enum affinity storing_affinity(const struct expr *shadow)
{
    switch (shadow->classes) {
    case MAY_INTEGER:
        return AFFINITY_INTEGER;
    case MAY_REAL:
        return AFFINITY_REAL;
    case MAY_TEXT:
        return AFFINITY_TEXT;
    default:
        return shadow->affinity == AFFINITY_NUMERIC ? AFFINITY_NUMERIC : AFFINITY_BLOB;
    }
}

/* A value with no affinity of its own is read through a plus sign wherever the column's could show. */
static void print_stored(struct printer *printer, struct node *node, struct bridge_carried place, bool may_show)
{
    const struct expr *shadow = translate_shadow(printer->compiler, node);
    printer->query.tables.items[place.table].columns[place.column] =
        (struct bridge_column){true, storing_affinity(shadow)};
    print(printer, "%sv%u_%u", may_show && shadow->affinity == AFFINITY_NONE ? "+" : "", place.table, place.column);
}

static void print_value(struct printer *printer, const struct sql_value *value)
{
    if (value->class == SQL_CLASS_TEXT) {
        print(printer, "%Q", compiler_copy(printer->compiler, value->bytes));
    } else if (value->class == SQL_CLASS_BLOB) {
        print(printer, "x'");
        for (size_t i = 0; i < value->bytes.size; i++)
            print(printer, "%02x", (unsigned char)value->bytes.data[i]);
        print(printer, "'");
    } else {
        print(printer, value->class == SQL_CLASS_NULL ? "NULL" : value->integer ? "TRUE" : "FALSE");
    }
}

/* Applies one of the bridge's functions to a text column. */
static void print_text_as(struct printer *printer, const char *function, struct node *node)
{
    struct column column = {.name = node->shadow->name, .type = node->shadow->type};
    struct bridge_text text = {.name = column.name, .order.mode = KEY_AUTO};
    const struct schema *schema = &(struct schema){.columns = &column, .count = 1};
    if (key_resolve(&(struct key){&text.order, 1}, &schema, 1, true, printer->compiler->err) < 0)
        compiler_abort(printer->compiler);
    print(printer, "%s(", function);
    print_node(printer, node);
    print(printer, ", %u)", printer->query.texts.count);
    list_push(printer->compiler, printer->query.texts, text);
    printer->query.orders_text = true;
}

static void print_operand(struct printer *printer, struct node *node, uint32_t position, enum precedence least)
{
    struct node *operand = node->args.items[position];
    switch (translate_reading(printer->compiler, node, position)) {
    case READ_AS_NUMBER:
        print_text_as(printer, "rowfs_number", operand);
        break;
    case READ_AS_WRITTEN:
        print(printer, "'%.*s'", (int)operand->text.size, operand->text.data);
        break;
    default:
        print_above(printer, operand, least);
    }
}

static void print_operands(struct printer *printer, struct node *node, uint32_t first)
{
    for (uint32_t i = first; i < node->args.count; i++) {
        print(printer, i > first ? ", " : "");
        print_operand(printer, node, i, PRECEDENCE_OR);
    }
}

enum { NO_TABLE = -1, SEVERAL_TABLES = -2 };

struct reach {
    const struct printer *printer;
    int table;
};

static enum visit extend_reach(void *context, struct node *node)
{
    struct reach *reach = context;
    struct bridge_carried place;
    bool found = print_find(reach->printer, node, &place);
    if (!found && node->kind != NODE_COLUMN && !node->select)
        return VISIT_INTO;
    bool same = found && (reach->table == NO_TABLE || reach->table == (int)place.table);
    reach->table = same ? (int)place.table : SEVERAL_TABLES;
    return same ? VISIT_PAST : VISIT_FOUND;
}

static int table_read_by(const struct printer *printer, struct node *node)
{
    struct reach reach = {printer, NO_TABLE};
    node_find(node, extend_reach, &reach);
    return reach.table;
}

/* Notes that what has been written since `start` looks up the rows of a table. */
static void note_lookup(struct printer *printer, int table, size_t start, bool equal)
{
    const char *term = compiler_copy(printer->compiler, span_of(printer->query.sql.data + start));
    name_list *terms = equal ? &printer->tables.items[table].equal : &printer->tables.items[table].ranged;
    for (uint32_t i = 0; i < terms->count; i++)
        if (strcmp(terms->items[i], term) == 0)
            return;
    list_push(printer->compiler, *terms, term);
}

/* An operand of a comparison, BETWEEN or IN. */
static void print_compared(struct printer *printer, struct node *node, uint32_t position, enum precedence least)
{
    struct node *operand = node->args.items[position];
    int table = table_read_by(printer, operand);
    bool plain = !node->select, probed = node->select;
    for (uint32_t i = 0; i < node->args.count; i++) {
        if (i == position || (i && position))
            continue;
        int other = table_read_by(printer, node->args.items[i]);
        probed |= other != NO_TABLE && other != table;
        plain = plain && translate_compare_plainly(printer->compiler, operand, node->args.items[i]);
    }
    size_t start = printer->query.sql.size;
    struct bridge_carried place;
    if (plain && print_find(printer, operand, &place))
        print_stored(printer, operand, place, false);
    else
        print_operand(printer, node, position, least);
    bool ranged = node->kind == NODE_BETWEEN || (node_compares(node) && node->op >= EXPR_LESS && node->op < EXPR_IS);
    if (table >= 0 && probed && !node->select && !node_is(node, EXPR_NOT_EQUAL) && !node_is(node, EXPR_IS_NOT))
        note_lookup(printer, table, start, !ranged);
}

static const struct binary_operator *operator_of(const struct node *node)
{
    const struct binary_operator *binary = binary_operators;
    while (binary->op != node->op)
        binary++;
    return binary;
}

static void print_binary(struct printer *printer, struct node *node)
{
    const struct binary_operator *binary = operator_of(node);
    (node_compares(node) ? print_compared : print_operand)(printer, node, 0, binary->precedence);
    print(printer, " %s ", binary->text);
    (node_compares(node) ? print_compared : print_operand)(printer, node, 1, binary->precedence + 1);
}

static const struct unary_form {
    const char *before, *after;
    enum precedence precedence;
} unary_forms[] = {
    [EXPR_NEGATE] = {"- ", "", PRECEDENCE_SIGN},           [EXPR_PLUS] = {"+", "", PRECEDENCE_SIGN},
    [EXPR_BIT_NOT] = {"~", "", PRECEDENCE_SIGN},           [EXPR_NOT] = {"NOT ", "", PRECEDENCE_NOT},
    [EXPR_IS_NULL] = {"", " IS NULL", PRECEDENCE_EQUAL},   [EXPR_IS_TRUE] = {"", " IS TRUE", PRECEDENCE_EQUAL},
    [EXPR_IS_FALSE] = {"", " IS FALSE", PRECEDENCE_EQUAL},
};

static void print_case(struct printer *printer, struct node *node)
{
    print(printer, "CASE");
    for (uint32_t i = 0; i < node->args.count; i++) {
        if (i < node->has_base)
            print(printer, " ");
        else if ((i - node->has_base) % 2)
            print(printer, " THEN ");
        else
            print(printer, i + 1 < node->args.count ? " WHEN " : " ELSE ");
        print_operand(printer, node, i, PRECEDENCE_OR);
    }
    print(printer, " END");
}

/* Whether the order of a node's values is that of a text column, which depends on what most of them are. */
static bool orders_as_text(struct printer *printer, struct node *node)
{
    const struct expr *shadow = translate_shadow(printer->compiler, node);
    bool text = node->kind != NODE_COLLATE && shadow->op == EXPR_COLUMN && shadow->type.kind == TYPE_TEXT;
    printer->query.orders_text |= text;
    return text;
}

/* Writes a position in place of the expression, where the term has one. */
static void print_term(struct printer *printer, struct node *subject, uint32_t position)
{
    if (!position) {
        print_node(printer, subject);
    } else if (subject->kind == NODE_COLLATE) {
        print_term(printer, subject->args.items[0], position);
        print(printer, " COLLATE \"%w\"", subject->name);
    } else {
        print(printer, "%u", position);
    }
}

static void print_ordered(struct printer *printer, struct node *subject)
{
    struct bridge_carried place;
    if (print_find(printer, subject, &place))
        print_stored(printer, subject, place, false);
    else
        print_node(printer, subject);
}

void print_order(struct printer *printer, node_list terms, bool by_value)
{
    printer->query.sorts += terms.count > 0;
    for (uint32_t i = 0; i < terms.count; i++) {
        const struct node *term = terms.items[i];
        struct node *subject = term->args.items[0];
        print(printer, i ? ", " : " ORDER BY ");
        size_t start = printer->query.sql.size;
        if (by_value && orders_as_text(printer, subject) && subject->shadow->type.mostly)
            print_text_as(printer, "rowfs_order", subject);
        else if (table_read_by(printer, subject) >= 0)
            print_ordered(printer, subject);
        else
            print_term(printer, subject, term->index);
        if (!i && table_read_by(printer, subject) >= 0) /* the first row of those looked up is then found at once */
            note_lookup(printer, table_read_by(printer, subject), start, false);
        print(printer, term->descending ? " DESC" : "");
        if (term->nulls_first == term->descending)
            print(printer, term->nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
}

static void print_window(struct printer *printer, const struct node *window)
{
    node_list frame = window->args.items[WINDOW_FRAME]->args;
    bool measures = false; /* RANGE n PRECEDING needs the values themselves */
    for (uint32_t i = 1; i < frame.count; i++)
        measures |= frame.items[i]->kind != NODE_KEYWORD && (frame.items[0]->text.data[1] | 0x20) == 'a';
    printer->query.sorts++;
    print(printer, " OVER (");
    print_nodes(printer, "PARTITION BY ", window->args.items[WINDOW_PARTITION]->args, ", ");
    print_order(printer, window->args.items[WINDOW_ORDER]->args, !measures);
    print_nodes(printer, " ", frame, " ");
    print(printer, ")");
}

static void print_call(struct printer *printer, struct node *call)
{
    if (call->aggregate && call->core != printer->core && !call->args.count) /* SQLite would count the wrong rows */
        compiler_fail(printer->compiler, "a subquery cannot use an outer count(*) here: select it in a subquery first");
    bool extreme = call->args.count == 1 && (strcmp(call->name, "min") == 0 || strcmp(call->name, "max") == 0);
    if (extreme)
        orders_as_text(printer, call->args.items[0]);
    bool word = !call->name[strspn(call->name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
    print(printer, word ? "%s(%s" : "\"%w\"(%s", call->name, call->distinct ? "DISTINCT " : "");
    bool folds_filter = extreme && call->over && call->filter; /* SQLite 3.40 ignores it once a frame's start moves */
    if (folds_filter) {
        print_nodes(printer, "CASE WHEN ", (node_list){&call->filter, 1}, "");
        print(printer, " THEN ");
    }
    print_operands(printer, call, 0);
    print(printer, folds_filter ? " END)" : ")");
    if (call->filter && !folds_filter) {
        print(printer, " FILTER (WHERE ");
        print_node(printer, call->filter);
        print(printer, ")");
    }
    if (call->over)
        print_window(printer, call->over);
}

static void print_test(struct printer *printer, struct node *node)
{
    print_compared(printer, node, 0, PRECEDENCE_EQUAL);
    if (node->kind == NODE_BETWEEN) {
        print(printer, " BETWEEN ");
        print_compared(printer, node, 1, PRECEDENCE_LESS);
        print(printer, " AND ");
        print_compared(printer, node, 2, PRECEDENCE_LESS);
    } else if (node->select) {
        print(printer, " IN ");
        print_subquery(printer, node->select);
    } else {
        print(printer, " IN (");
        print_operands(printer, node, 1);
        print(printer, ")");
    }
}

static void print_form(struct printer *printer, struct node *node)
{
    switch (node->kind) {
    case NODE_COLUMN:
        if (node->source->kind == SOURCE_FUNCTION)
            print(printer, "s%u.\"%w\"", node->source->id, node->name);
        else
            print(printer, "s%u.c%u", node->source->id, node->index);
        break;
    case NODE_VALUE:
        print_value(printer, &node->value);
        break;
    case NODE_PARAMETER:
        print(printer, "?%u", node->index);
        break;
    case NODE_UNARY:
        print(printer, unary_forms[node->op].before);
        print_operand(printer, node, 0, unary_forms[node->op].precedence);
        print(printer, unary_forms[node->op].after);
        break;
    case NODE_BINARY:
        print_binary(printer, node);
        break;
    case NODE_BETWEEN:
    case NODE_IN_LIST:
    case NODE_IN_SELECT:
        print_test(printer, node);
        break;
    case NODE_CASE:
        print_case(printer, node);
        break;
    case NODE_CAST:
        print_nodes(printer, "CAST(", node->args, "");
        print(printer, " AS \"%w\")", node->name);
        break;
    case NODE_COLLATE:
        print_above(printer, node->args.items[0], PRECEDENCE_COLLATE);
        print(printer, " COLLATE \"%w\"", node->name);
        break;
    case NODE_CALL:
        print_call(printer, node);
        break;
    case NODE_LIST:
        print_nodes(printer, "(", node->args, ", ");
        print(printer, ")");
        break;
    case NODE_EXISTS:
    case NODE_SUBQUERY:
        print(printer, node->kind == NODE_EXISTS ? "EXISTS " : "");
        print_subquery(printer, node->select);
        break;
    case NODE_TERM:
        print_term(printer, node->args.items[0], node->index);
        break;
    default:
        print(printer, "%.*s", (int)node->text.size, node->text.data);
    }
}

static enum precedence precedence_of(const struct node *node)
{
    switch (node->kind) {
    case NODE_UNARY:
        return unary_forms[node->op].precedence;
    case NODE_BINARY:
        return operator_of(node)->precedence;
    case NODE_BETWEEN:
    case NODE_IN_LIST:
    case NODE_IN_SELECT:
        return PRECEDENCE_EQUAL;
    case NODE_COLLATE:
        return PRECEDENCE_COLLATE;
    default:
        return PRECEDENCE_SIGN;
    }
}

static void print_above(struct printer *printer, struct node *node, enum precedence least)
{
    struct bridge_carried place;
    if (print_find(printer, node, &place)) {
        print_stored(printer, node, place, true);
        return;
    }
    bool wrapped = precedence_of(node) < least;
    print(printer, wrapped ? "(" : "");
    print_form(printer, node);
    print(printer, wrapped ? ")" : "");
}

void print_node(struct printer *printer, struct node *node)
{
    print_above(printer, node, PRECEDENCE_OR);
}

void print_nodes(struct printer *printer, const char *before, node_list nodes, const char *between)
{
    for (uint32_t i = 0; i < nodes.count; i++) {
        print(printer, "%s", i ? between : before);
        print_node(printer, nodes.items[i]);
    }
}

void print_conditions(struct printer *printer, const char *before, node_list conjuncts)
{
    for (uint32_t i = 0; i < conjuncts.count; i++) {
        print(printer, "%s", i ? " AND " : before);
        print_above(printer, conjuncts.items[i], PRECEDENCE_NOT);
    }
}
