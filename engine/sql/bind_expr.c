/* Binds the names, parameters and calls in an expression. Binding one twice does no harm. */
#include <strings.h>

#include "engine/base/options.h"
#include "engine/sql/bind.h"
#include "engine/sql/session.h"

static bool named(const char *name, const char *const *names)
{
    while (*names && strcasecmp(name, *names) != 0)
        names++;
    return *names;
}

static bool belongs_to(const struct node *node, const struct select *select)
{
    return (node->aggregate ? node->core->select : node->source->owner) == select;
}

void bind_note_read(const struct scope *scope, struct node *node)
{
    for (; scope && !belongs_to(node, scope->select); scope = scope->parent)
        if (node_position(scope->select->outer, node) < 0)
            list_push(scope->compiler, scope->select->outer, node);
}

static enum visit note_reads(void *scope, struct node *node)
{
    if (node->kind != NODE_COLUMN && !node->aggregate)
        return VISIT_INTO;
    bind_note_read(scope, node);
    return VISIT_PAST;
}

static bool qualifies(const struct field *field, const struct node *name)
{
    return !name->table || (field->table && strcasecmp(field->table, name->table) == 0 &&
                            (!name->file || strcasecmp(field->file ? field->file : "main", name->file) == 0));
}

static struct node *find_field(const struct scope *scope, const struct node *name)
{
    for (uint32_t i = 0; i < scope->fields.count; i++) {
        const struct field *field = &scope->fields.items[i];
        if (strcasecmp(field->column->name, name->name) == 0 && qualifies(field, name))
            return name->table ? field->column : field->unqualified;
    }
    return nullptr;
}

static struct node *find_rowid(const struct scope *scope, const struct node *name)
{
    if (!named(name->name, (const char *const[]){"rowid", "oid", "_rowid_", nullptr}))
        return nullptr;
    for (uint32_t i = 0; i < scope->fields.count; i++) {
        struct source *source = scope->fields.items[i].column->source;
        if (source->kind != SOURCE_TABLE || !qualifies(&scope->fields.items[i], name))
            continue;
        if (!source->rowid) {
            source->rowid = node_make(scope->compiler, NODE_COLUMN);
            source->rowid->name = "rowid";
            source->rowid->source = source;
            source->rowid->index = source->columns.count;
        }
        return source->rowid;
    }
    return nullptr;
}

static struct node *find_alias(const struct scope *scope, const struct node *name)
{
    for (uint32_t i = 0; scope->sees_aliases && !name->table && i < scope->core->results.count; i++) {
        const struct result_column *result = &scope->core->results.items[i];
        if (result->aliased && strcasecmp(result->name, name->name) == 0)
            return result->node;
    }
    return nullptr;
}

[[noreturn]] static void refuse_name(const struct scope *scope, const struct node *name, bool could_be_string)
{
    struct compiler *compiler = scope->compiler;
    struct nearest nearest = {.typed = name->name};
    const struct field *elsewhere = nullptr; /* it has the name, but under another qualifier */
    for (; scope; scope = scope->parent) {
        for (uint32_t i = 0; i < scope->fields.count; i++) {
            const struct field *field = &scope->fields.items[i];
            nearest_offer(&nearest, field->column->name);
            if (!elsewhere && field->table && strcasecmp(field->column->name, name->name) == 0)
                elsewhere = field;
        }
    }
    error_set(compiler->err, ENXIO, "no such column: %s%s%s", name->table ? name->table : "", name->table ? "." : "",
              name->name);
    nearest_hint(&nearest, compiler->err);
    if (elsewhere)
        error_hint(compiler->err, "did you mean %s.%s?", elsewhere->table, name->name);
    if (could_be_string && nearest.best)
        error_hint(compiler->err, "did you mean the column %s? Text goes in single quotes%s", nearest.best,
                   name->bare ? ", unless bare_strings is set" : "");
    compiler_abort(compiler);
}

static struct node *find_name(const struct scope *scope, const struct node *name)
{
    struct node *found = nullptr;
    for (; scope && !found; scope = scope->parent)
        if (!(found = find_field(scope, name)) && !(found = find_rowid(scope, name)))
            found = find_alias(scope, name);
    return found;
}

static struct node *bind_name(const struct scope *scope, struct node *name, bool could_be_string)
{
    struct compiler *compiler = scope->compiler;
    struct node trimmed = *name, *found = find_name(scope, name);
    bool respelt = !found || name->file;
    if (!found) {
        trimmed.name = bind_trim_name(compiler, name->name);
        found = find_name(scope, &trimmed);
    }
    if (found && respelt) {
        struct text text = {};
        if (name->table)
            text_add(compiler, &text, "\"%w\".", name->table);
        text_add(compiler, &text, "\"%w\"", trimmed.name);
        list_push(compiler, compiler->edits, {name->text, text.data});
    }
    if (found) {
        node_find(found, note_reads, (void *)scope);
        return found;
    }
    if (name->bare && named(name->name, (const char *const[]){"true", "false", nullptr})) {
        struct node *truth = node_make(compiler, NODE_VALUE);
        truth->value = (struct sql_value){.class = SQL_CLASS_INTEGER, .integer = strcasecmp(name->name, "true") == 0};
        return truth;
    }
    if (!name->bare || !could_be_string || !compiler->query->bare_strings)
        refuse_name(scope, name, could_be_string && !name->table);
    list_push(compiler, compiler->edits, {name->text, compiler_printf(compiler, "'%s'", name->name)});
    return node_text(compiler, name->text);
}

static const json_t *find_parameter(const json_t *params, const struct node *node)
{
    if (!json_is_object(params))
        return json_array_get(params, node->index - 1);
    if (!node->name)
        return nullptr;
    const json_t *value = json_object_get(params, node->name + 1);
    return value ? value : json_object_get(params, node->name);
}

static void bind_parameter(struct compiler *compiler, struct node *node)
{
    const json_t *given = find_parameter(compiler->query->params, node);
    struct sql_value *value = &node->value;
    if (!given)
        compiler_fail(compiler, "params has no value for parameter %s",
                      node->name ? node->name : compiler_printf(compiler, "%u", node->index));
    if (json_is_integer(given) || json_is_boolean(given)) {
        value->class = SQL_CLASS_INTEGER;
        value->integer = json_is_true(given) ? 1 : json_integer_value(given);
    } else if (json_is_real(given)) {
        value->class = SQL_CLASS_REAL;
        value->real = json_real_value(given);
    } else if (json_is_string(given)) {
        struct span text = {json_string_value(given), json_string_length(given)};
        value->class = SQL_CLASS_TEXT;
        value->bytes = (struct span){compiler_copy(compiler, text), text.size};
    } else if (!json_is_null(given)) {
        compiler_fail(compiler, "each of params must be a string, a number, true, false or null");
    }
    compiler->params.items[node->index - 1] = *value;
}

/* Takes over what a window leaves to the one that it names, among the first `count` that the core defines. */
static void inherit_window(const struct core *core, uint32_t count, struct node *window)
{
    for (uint32_t i = count; window->name && i-- > 0;) {
        const struct node *base = core->windows.items[i].window;
        if (strcasecmp(core->windows.items[i].name, window->name) != 0)
            continue;
        for (int part = 0; part < WINDOW_PARTS; part++)
            if (!window->args.items[part]->args.count)
                window->args.items[part] = base->args.items[part];
        window->name = base->name;
    }
}

/* Only where it shows in the text; the session catches a 'now' that arrives as data. */
static bool reads_clock(const struct node *call)
{
    if (!named(call->name,
               (const char *const[]){"date", "time", "datetime", "julianday", "unixepoch", "strftime", nullptr}))
        return false;
    uint32_t position = strcmp(call->name, "strftime") == 0;
    if (call->args.count <= position)
        return call->args.count == position;
    const struct sql_value *time = &call->args.items[position]->value;
    return time->class == SQL_CLASS_TEXT && time->bytes.size == 3 && strncasecmp(time->bytes.data, "now", 3) == 0;
}

static void check_function(struct compiler *compiler, struct node *call)
{
    static const char *const refused[] = {"load_extension",    "fts3_tokenizer", "fts5",       "rtreecheck", "changes",
                                          "last_insert_rowid", "total_changes",  "sqlite_log", nullptr};
    if (named(call->name, refused))
        compiler_fail(compiler, "%s() is not allowed: a query only reads its tables", call->name);
    call->varies = named(call->name, (const char *const[]){"random", "randomblob", nullptr});
    compiler->varies |= call->varies;
    if (!compiler->query->may_vary && (call->varies || reads_clock(call))) {
        session_refuse_varying(call->varies ? "random()" : "the clock", compiler->err);
        compiler_abort(compiler);
    }
}

static bool handles_json(const struct node *node)
{
    return node->kind == NODE_CALL && (strncmp(node->name, "json", 4) == 0 || strcmp(node->name, "->") == 0);
}

static enum visit find_json(void *context, struct node *node)
{
    return node != context && (handles_json(node) || (node->select && node->select->holds & HOLDS_JSON)) ? VISIT_FOUND
                                                                                                         : VISIT_INTO;
}

static enum visit find_own_column(void *select, struct node *node)
{
    return node->kind == NODE_COLUMN && node->source->owner == select ? VISIT_FOUND : VISIT_INTO;
}

/* An aggregate belongs to the nearest select whose columns it reads. */
static void bind_aggregate(const struct scope *scope, struct node *call)
{
    const struct scope *owner = scope;
    while (owner && !node_find(call, find_own_column, owner->select))
        owner = owner->parent;
    owner = owner ? owner : scope;
    if (!owner->core)
        return;
    call->aggregate = owner->core->aggregated = true;
    call->core = owner->core;
    owner->select->whole |= owner != scope || !expr_names_aggregate(call->name, call->args.count);
}

static void bind_call(const struct scope *scope, struct node *call)
{
    static const char *const json_builders[] = {"json_array", "json_object", "json_insert", "json_replace",
                                                "json_set",   "json_quote",  nullptr};
    check_function(scope->compiler, call);
    call->filter = bind_expr(scope, call->filter);
    if (call->over && scope->core) {
        inherit_window(scope->core, scope->core->windows.count, call->over);
        bind_expr(scope, call->over);
        call->core = scope->core;
    } else if (expr_names_aggregate(call->name, call->args.count) || strstr(call->name, "_group_") ||
               strcmp(call->name, "string_agg") == 0) {
        bind_aggregate(scope, call);
    }
    if (handles_json(call))
        scope->select->holds |= HOLDS_JSON;
    if (named(call->name, json_builders) && node_find(call, find_json, call))
        scope->select->whole = true;
}

static bool is_right_of_comparison(const struct node *node, uint32_t position)
{
    if (node->kind == NODE_CALL)
        return position == 0 && named(node->name, (const char *const[]){"like", "glob", nullptr});
    return position > 0 && (node_compares(node) || node->kind == NODE_BETWEEN || node->kind == NODE_IN_LIST);
}

struct node *bind_expr(const struct scope *scope, struct node *node)
{
    static const char *const hints[] = {"likely", "unlikely", "likelihood", nullptr};
    if (!node)
        return nullptr;
    if (node->kind == NODE_NAME)
        return bind_name(scope, node, false);
    unsigned holds = scope->select->holds;
    for (uint32_t i = 0; i < node->args.count; i++) {
        struct node **arg = &node->args.items[i];
        *arg = (*arg)->kind == NODE_NAME ? bind_name(scope, *arg, is_right_of_comparison(node, i))
                                         : bind_expr(scope, *arg);
    }
    if (node->select)
        bind_select(scope, node->select, (name_list){});
    else if (node->kind == NODE_PARAMETER)
        bind_parameter(scope->compiler, node);
    else if (node->kind == NODE_CALL && node->args.count && named(node->name, hints))
        return node_unary(scope->compiler, EXPR_PLUS, node->args.items[0]);
    else if (node->kind == NODE_CALL)
        bind_call(scope, node);
    else if (node->kind == NODE_COLLATE)
        scope->select->holds |= HOLDS_COLLATION;
    return bind_rewrite(scope, node, holds);
}
