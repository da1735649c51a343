/* Binds FROM: finds each table, lists the columns that names can reach, and spells out USING and NATURAL. */
#include <strings.h>

#include "engine/sql/bind.h"
#include "engine/value/spelling.h"

static bool has_column(const struct source *source, const char *name)
{
    for (uint32_t i = 0; i < source->columns.count; i++)
        if (strcasecmp(source->columns.items[i]->name, name) == 0)
            return true;
    return false;
}

void bind_add_column(struct compiler *compiler, struct source *source, const char *name)
{
    struct node *column = node_make(compiler, NODE_COLUMN);
    column->source = source;
    column->index = source->columns.count;
    column->name = name;
    size_t stem = strlen(name);
    const char *colon = strrchr(name, ':');
    if (colon && !colon[1 + strspn(colon + 1, "0123456789")])
        stem = (size_t)(colon - name);
    /* After a few tries the position, which is seldom taken, keeps many equal names from taking cubic time. */
    for (uint32_t tries = 1; has_column(source, column->name); tries++)
        column->name = compiler_printf(compiler, "%.*s:%u", (int)stem, name, tries < 5 ? tries : column->index + tries);
    list_push(compiler, source->columns, column);
}

const char *bind_trim_name(struct compiler *compiler, const char *name)
{
    struct span trimmed = without_outer_spaces(span_of(name));
    return trimmed.size ? compiler_copy(compiler, trimmed) : name;
}

static void copy_columns(struct compiler *compiler, struct source *source, const struct source *model)
{
    for (uint32_t i = 0; i < model->columns.count; i++) {
        struct node *column = node_make(compiler, NODE_COLUMN);
        *column = *model->columns.items[i];
        column->source = source;
        list_push(compiler, source->columns, column);
    }
}

static void bind_recursion(const struct scope *scope, struct source *source)
{
    const struct scope *within = scope;
    while (within && within->select != source->select)
        within = within->parent;
    if (!within || !source->select->output)
        compiler_fail(scope->compiler, "circular reference: %s", source->name);
    source->kind = SOURCE_RECURSION;
    source->select->recursive = true;
    scope->select->holds |= HOLDS_RECURSION;
    bind_note_read(scope, source->select->output->columns.items[0]);
}

static bool bind_common_table(const struct scope *scope, struct source *source)
{
    for (const struct scope *outer = scope; outer; outer = outer->parent) {
        for (uint32_t i = 0; !outer->core && i < outer->select->with.count; i++) {
            const struct common_table *common = &outer->select->with.items[i];
            if (strcasecmp(common->name, source->name) != 0)
                continue;
            source->kind = SOURCE_SELECT;
            source->select = common->select;
            if (common->select->state == SELECT_BINDING) {
                bind_recursion(scope, source);
            } else {
                common->select->depth = MAX(common->select->depth, scope->select->depth);
                bind_select(outer, common->select, common->columns);
                bind_adopt(scope, common->select);
            }
            copy_columns(scope->compiler, source, common->select->output);
            return true;
        }
    }
    return false;
}

static void open_table(struct compiler *compiler, struct source *source)
{
    for (uint32_t i = 0; i < compiler->tables.count; i++) {
        const struct source *earlier = compiler->tables.items[i];
        if (strcmp(earlier->name, source->name) == 0) {
            source->table = earlier->table;
            copy_columns(compiler, source, earlier);
            return;
        }
    }
    const struct sql_catalog *catalog = &compiler->query->catalog;
    source->table = compiler_need(compiler, catalog->open(catalog->context, source->name, compiler->err));
    const struct schema *schema = &source->table->schema;
    if (schema->count > SQL_MAX_COLUMNS)
        compiler_fail(compiler, "'%s' has %u columns, and SQL takes at most %d", source->name, schema->count,
                      SQL_MAX_COLUMNS);
    if (!schema->count)
        compiler_fail(compiler, "'%s' has no columns", source->name);
    for (uint32_t i = 0; i < schema->count; i++)
        bind_add_column(compiler, source, bind_trim_name(compiler, schema->columns[i].name));
    list_push(compiler, compiler->tables, source);
}

/* To SQLite, FILE.TABLE is one name, with the table's own as its alias. */
static void bind_table(struct compiler *compiler, struct source *source)
{
    if (source->file && strcasecmp(source->file, "main") != 0) {
        const char *table = source->name;
        struct text quoted = {};
        source->name = compiler_printf(compiler, "%s.%s", source->file, table);
        text_add(compiler, &quoted, source->alias ? "\"%w\"" : "\"%w\" AS \"%w\"", source->name, table);
        list_push(compiler, compiler->edits, {source->text, quoted.data});
    }
    open_table(compiler, source);
}

enum { JSON_SHOWN_COLUMNS = 8 };

static void bind_function(const struct scope *scope, struct source *source)
{
    static const char *const columns[] = {"key",    "value",   "type", "atom", "id",
                                          "parent", "fullkey", "path", "json", "root"};
    if (strcasecmp(source->name, "json_each") != 0 && strcasecmp(source->name, "json_tree") != 0)
        compiler_fail(scope->compiler, "no such table-valued function: %s; there are json_each and json_tree",
                      source->name);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        bind_add_column(scope->compiler, source, columns[i]);
    scope->select->holds |= HOLDS_JSON;
    scope->select->whole = true;
}

static void bind_leaf(struct scope *scope, struct source *source)
{
    const char *table = source->alias ? source->alias : source->name;
    source->id = scope->compiler->source_count++;
    source->owner = scope->select;
    if (source->kind == SOURCE_SELECT) {
        bind_select(scope->parent, source->select, (name_list){}); /* it cannot see its neighbours */
        copy_columns(scope->compiler, source, source->select->output);
    } else if (source->kind == SOURCE_FUNCTION) {
        bind_function(scope, source);
    } else if (source->file || !bind_common_table(scope, source)) {
        bind_table(scope->compiler, source);
    }
    for (uint32_t i = 0; i < source->columns.count; i++) {
        struct node *column = source->columns.items[i];
        bool hidden = source->kind == SOURCE_FUNCTION && i >= JSON_SHOWN_COLUMNS;
        list_push(scope->compiler, scope->fields, {table, source->file, column, column, .hidden = hidden});
    }
}

static struct field *find_between(const struct scope *scope, uint32_t first, uint32_t end, const char *name)
{
    for (uint32_t i = first; i < end; i++)
        if (strcasecmp(scope->fields.items[i].column->name, name) == 0)
            return &scope->fields.items[i];
    return nullptr;
}

static void merge_fields(struct compiler *compiler, struct source *join, struct field *left, struct field *right)
{
    struct node *equal = node_binary(compiler, EXPR_EQUAL, left->unqualified, right->unqualified);
    join->on = join->on ? node_binary(compiler, EXPR_AND, join->on, equal) : equal;
    right->repeated = true;
    if (join->keeps == KEEPS_RIGHT) {
        left->unqualified = right->unqualified;
    } else if (join->keeps & KEEPS_RIGHT) {
        left->unqualified = node_call(compiler, "coalesce", left->unqualified);
        left->unqualified->merges = true;
        node_add(compiler, left->unqualified, right->unqualified);
    }
}

/* The left side's fields start at `first`, and the right side's at `middle`. */
static void bind_shared(struct scope *scope, struct source *join, uint32_t first, uint32_t middle)
{
    for (uint32_t i = middle; join->natural && i < scope->fields.count; i++) {
        struct field *right = &scope->fields.items[i], *left = find_between(scope, first, middle, right->column->name);
        if (left && !left->hidden && !right->hidden && !right->repeated)
            merge_fields(scope->compiler, join, left, right);
    }
    for (uint32_t i = 0; i < join->shared.count; i++) {
        const char *name = join->shared.items[i];
        struct field *left = find_between(scope, first, middle, name);
        struct field *right = find_between(scope, middle, scope->fields.count, name);
        if (!left || !right) {
            error_set(scope->compiler->err, ENXIO, "cannot join using column %s: it is not in both tables", name);
            compiler_abort(scope->compiler);
        }
        merge_fields(scope->compiler, join, left, right);
    }
}

static void bind_source(struct scope *scope, struct source *source, bool nullable)
{
    source->nullable = nullable;
    if (source->kind != SOURCE_JOIN) {
        bind_leaf(scope, source);
        return;
    }
    uint32_t first = scope->fields.count;
    bind_source(scope, source->left, nullable || source->keeps & KEEPS_RIGHT);
    uint32_t middle = scope->fields.count;
    bind_source(scope, source->right, nullable || source->keeps & KEEPS_LEFT);
    bind_shared(scope, source, first, middle);
    for (uint32_t i = first; source->alias && i < scope->fields.count; i++) { /* (a JOIN b) AS both */
        struct field field = scope->fields.items[i];
        if (!field.hidden)
            list_push(scope->compiler, scope->fields,
                      {source->alias, nullptr, field.column, field.unqualified, .hidden = true});
    }
}

void bind_from(struct scope *scope)
{
    if (scope->core->from)
        bind_source(scope, scope->core->from, false);
}

void bind_join_conditions(const struct scope *scope, struct source *source)
{
    if (!source)
        return;
    for (uint32_t i = 0; i < source->args.count; i++)
        source->args.items[i] = bind_expr(scope, source->args.items[i]);
    bind_join_conditions(scope, source->left);
    bind_join_conditions(scope, source->right);
    source->on = bind_truth(scope->compiler, bind_expr(scope, source->on));
    scope->select->whole |= !node_within(source->on, source);
}
