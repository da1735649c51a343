/* The stages that SQLite runs: values that no native expression gives, joins with no key, and whole selects.
 * Within them, each table and each subquery that stands by itself is still planned natively, filters included. */
#include "engine/ops/basic.h"
#include "engine/sql/planner.h"
#include "engine/sql/print.h"

static void print_select(struct printer *printer, struct select *select, bool outermost);

/* Whether a select gives the same rows when it is run apart from its reader. */
static bool stands_alone(const struct select *select, unsigned binding)
{
    return !select->outer.count && !(select->holds & (HOLDS_COLLATION | HOLDS_RECURSION | binding));
}

void print_subquery(struct printer *printer, struct select *select)
{
    if (stands_alone(select, HOLDS_JSON)) {
        uint32_t table = print_add_table(printer, plan_select(printer->compiler, select, select->output), nullptr);
        print_nodes(printer, "(SELECT ", select->output->columns, ", ");
        print(printer, " FROM t%u)", table);
        printer->tables.items[table].columns.count = 0; /* nothing outside can see them */
    } else {
        print(printer, "(");
        print_select(printer, select, false);
        print(printer, ")");
    }
}

/* Makes a table of each source that can be one, and returns the conjuncts that were not applied in doing so. */
static node_list add_sources(struct printer *printer, struct source *source, node_list conjuncts)
{
    if (source->kind == SOURCE_JOIN)
        return add_sources(printer, source->right, add_sources(printer, source->left, conjuncts));
    if (source->kind != SOURCE_TABLE && (source->kind != SOURCE_SELECT || !stands_alone(source->select, 0)))
        return conjuncts;
    node_list pushed_down = {}, left_over = {};
    for (uint32_t i = 0; i < conjuncts.count; i++) {
        struct node *conjunct = conjuncts.items[i];
        bool local = !source->nullable && translate_can(conjunct, source->columns) && !node_varies(conjunct);
        node_list *list = local ? &pushed_down : &left_over;
        list_push(printer->compiler, *list, conjunct);
    }
    print_add_table(printer, plan_from(printer->compiler, source, pushed_down), source);
    return left_over;
}

static const char *join_words(struct printer *printer, unsigned keeps)
{
    static const char *const words[] = {" JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "};
    printer->keeps_right |= keeps >= JOIN_RIGHT - JOIN_INNER;
    return words[keeps];
}

/* SQLite 3.40 tests a constant ON once for the whole query, and so loses the rows that a later RIGHT JOIN keeps.
 * It does not take a subquery for a constant. */
static void print_join_condition(struct printer *printer, struct node *condition)
{
    node_list conjuncts = {};
    node_split(printer->compiler, condition, &conjuncts);
    for (uint32_t i = 0; i < conjuncts.count; i++) {
        struct node *conjunct = conjuncts.items[i];
        bool constant = !node_reads_columns(conjunct) && !node_varies(conjunct);
        print(printer, "%s%s", i ? " AND " : " ON ", constant ? "(SELECT " : "(");
        print_node(printer, conjunct);
        print(printer, ")");
    }
}

static void print_source(struct printer *printer, struct source *source)
{
    for (uint32_t table = printer->tables.count; table-- > 0;) {
        if (printer->tables.items[table].source == source) {
            print(printer, "t%u", table);
            return;
        }
    }
    if (source->kind == SOURCE_JOIN) {
        bool nested = source->right->kind == SOURCE_JOIN;
        print_source(printer, source->left);
        print(printer, "%s%s", join_words(printer, source->keeps), nested ? "(" : "");
        print_source(printer, source->right);
        print(printer, nested ? ")" : "");
        print_join_condition(printer, source->on);
        return;
    }
    if (source->kind == SOURCE_RECURSION) {
        print(printer, "w%u", source->select->output->id);
    } else if (source->kind == SOURCE_FUNCTION) {
        print(printer, "%s(", source->name);
        print_nodes(printer, "", source->args, ", ");
        print(printer, ")");
    } else {
        print(printer, "(");
        print_select(printer, source->select, false);
        print(printer, ")");
    }
    print(printer, " AS s%u", source->id);
}

static void print_values(struct printer *printer, const struct core *core)
{
    for (uint32_t i = 0; i < core->results.count; i++)
        print(printer, "%scolumn%u AS c%u", i ? ", " : "SELECT ", i + 1, i);
    print_nodes(printer, " FROM (VALUES ", core->rows, ", ");
    print(printer, ")");
}

static void print_core(struct printer *printer, struct core *core, bool carries)
{
    printer->core = core;
    node_list conjuncts = {};
    node_split(printer->compiler, core->where, &conjuncts);
    if (core->from)
        conjuncts = add_sources(printer, core->from, conjuncts);
    print(printer, core->distinct ? "SELECT DISTINCT " : "SELECT ");
    for (uint32_t i = 0; i < core->results.count; i++) {
        print(printer, i ? ", " : "");
        print_node(printer, core->results.items[i].node);
        print(printer, " AS c%u", i);
    }
    if (carries)
        printer->query.carry_at = printer->query.sql.size;
    if (core->from) {
        print(printer, " FROM ");
        print_source(printer, core->from);
    }
    print_conditions(printer, " WHERE ", conjuncts);
    print_nodes(printer, " GROUP BY ", core->group, ", ");
    print_nodes(printer, " HAVING ", (node_list){&core->having, core->having != nullptr}, "");
    printer->query.sorts += core->group.count > 0;
}

static void print_select(struct printer *printer, struct select *select, bool outermost)
{
    static const char *const compounds[] = {" UNION ALL ", " UNION ", " INTERSECT ", " EXCEPT "};
    const struct core *around = printer->core;
    if (select->recursive)
        print(printer, "WITH RECURSIVE w%u AS (", select->output->id);
    for (uint32_t i = 0; i < select->cores.count; i++) {
        struct core *core = select->cores.items[i];
        print(printer, i ? compounds[core->op] : "");
        if (core->rows.count)
            print_values(printer, core);
        else
            print_core(printer, core, outermost);
    }
    print_order(printer, select->order, select_core(select));
    print_nodes(printer, " LIMIT ", (node_list){&select->limit, select->limit != nullptr}, "");
    print_nodes(printer, " OFFSET ", (node_list){&select->offset, select->offset != nullptr}, "");
    if (select->recursive)
        print(printer, ") SELECT * FROM w%u", select->output->id);
    printer->core = around;
}

static void add_computed(struct printer *printer, struct node *node)
{
    const struct expr *shadow = translate_shadow(printer->compiler, node);
    const char *name = node->kind == NODE_COLUMN || node->kind == NODE_CALL ? node->name : "value";
    list_push(printer->compiler, printer->query.computed, {.name = name, .type = expr_type(shadow)});
    list_push(printer->compiler, printer->outputs, node);
}

static void add_carried(struct printer *printer, struct bridge_carried place)
{
    list_push(printer->compiler, printer->query.carried, place);
    list_push(printer->compiler, printer->outputs, printer->tables.items[place.table].columns.items[place.column]);
}

static void carry_table(struct printer *printer, uint32_t table)
{
    for (uint32_t column = 0; column < printer->tables.items[table].columns.count; column++)
        add_carried(printer, (struct bridge_carried){table, column});
}

/* SQLite 3.40 takes an indexed expression's value from the index, even for the unmatched rows of a RIGHT JOIN, where
 * it then is null. */
static void drop_computed_terms(name_list *terms)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < terms->count; i++) {
        const char *rest = terms->items[i] + strspn(terms->items[i], "v_0123456789");
        if (terms->items[i][0] == 'v' && (!*rest || strcasecmp(rest, " COLLATE NOCASE") == 0))
            terms->items[kept++] = terms->items[i];
    }
    terms->count = kept;
}

/* Offers an index on each term alone, and on all the equalities together, with and without each range. */
static void offer_indexes(struct printer *printer, uint32_t number)
{
    struct compiler *compiler = printer->compiler;
    struct printed_table *table = &printer->tables.items[number];
    if (printer->keeps_right) {
        drop_computed_terms(&table->equal);
        drop_computed_terms(&table->ranged);
    }
    struct text all = {};
    for (uint32_t i = 0; i < table->equal.count; i++) {
        text_add(compiler, &all, i ? ", %s" : "%s", table->equal.items[i]);
        list_push(compiler, printer->query.indexes, {number, table->equal.items[i]});
    }
    if (table->equal.count > 1)
        list_push(compiler, printer->query.indexes, {number, all.data});
    for (uint32_t i = 0; i < table->ranged.count; i++) {
        list_push(compiler, printer->query.indexes, {number, table->ranged.items[i]});
        if (all.size)
            list_push(compiler, printer->query.indexes,
                      {number, compiler_printf(compiler, "%s, %s", all.data, table->ranged.items[i])});
    }
}

static struct relation finish(struct printer *printer)
{
    struct compiler *compiler = printer->compiler;
    for (uint32_t i = 0; i < printer->tables.count; i++)
        offer_indexes(printer, i);
    printer->query.params = compiler->params.items;
    printer->query.rules = compiler->builder.connector;
    const struct plan *plan = bridge_plan(compiler->arena, &printer->query, compiler->err);
    return (struct relation){compiler_need(compiler, plan), printer->outputs};
}

/* Ends a query over table 0 whose computed columns have been written, and puts the table's own columns first. */
static struct relation finish_extension(struct printer *printer)
{
    struct compiler *compiler = printer->compiler;
    printer->query.carry_at = printer->query.sql.size;
    print(printer, " FROM t0");
    carry_table(printer, 0);
    struct relation computed = finish(printer), result = {};
    uint32_t width = computed.columns.count, *order = compiler_new(compiler, uint32_t, width);
    for (uint32_t i = 0; i < width; i++) {
        order[i] = (i + printer->query.computed.count) % width;
        list_push(compiler, result.columns, computed.columns.items[order[i]]);
    }
    result.plan = compiler_need(compiler, select_plan(compiler->arena, computed.plan, order, width, compiler->err));
    return result;
}

struct relation plan_sqlite_values(struct compiler *compiler, struct relation input, node_list nodes)
{
    struct printer printer = {.compiler = compiler};
    print_add_table(&printer, input, nullptr);
    print_nodes(&printer, "SELECT ", nodes, ", ");
    for (uint32_t i = 0; i < nodes.count; i++)
        add_computed(&printer, nodes.items[i]);
    return finish_extension(&printer);
}

struct relation plan_sqlite_join(struct compiler *compiler, struct relation left, struct relation right,
                                 enum join_how how, node_list conjuncts)
{
    struct printer printer = {.compiler = compiler};
    carry_table(&printer, print_add_table(&printer, left, nullptr));
    carry_table(&printer, print_add_table(&printer, right, nullptr));
    print(&printer, "SELECT NULL");
    printer.query.carry_at = printer.query.sql.size;
    print(&printer, " FROM t0%st1", join_words(&printer, how - JOIN_INNER));
    print_conditions(&printer, " ON ", conjuncts);
    return finish(&printer);
}

struct relation plan_single_row(struct compiler *compiler)
{
    struct printer printer = {.compiler = compiler};
    print(&printer, "SELECT NULL");
    add_computed(&printer, node_make(compiler, NODE_VALUE));
    return finish(&printer);
}

struct rows plan_sqlite_select(struct compiler *compiler, struct select *select, bool keep_text)
{
    struct printer printer = {.compiler = compiler};
    print_select(&printer, select, true);
    node_list results = nodes_joined(compiler, select->output->columns, (node_list){});
    for (uint32_t i = 0; i < results.count; i++)
        add_computed(&printer, results.items[i]);
    for (uint32_t i = 0; keep_text && i < results.count; i++) {
        struct node *node = select->cores.items[0]->results.items[i].node;
        struct bridge_carried place;
        if (node_is_stored(node) && print_find(&printer, node, &place)) {
            add_carried(&printer, place);
            results.items[i] = node;
        }
    }
    printer.query.rows_hint = select->cores.count == 1 ? select->cores.items[0]->rows.count : 0;
    return (struct rows){.relation = finish(&printer), .results = results};
}
