#include "engine/remote/import/origin.h"

#include "engine/base/options.h"

#define ALIAS "rowfs_source"

/* With its table's alias, or SQLite might take an unknown name for a string. */
static const char *qualified(struct origin *origin, const char *name)
{
    struct database *db = origin->db;
    return pad_printf(&db->pad, ALIAS ".%s", dialect_name(db->dialect, &db->pad, name));
}

/* A name that is not listed goes to the server as it is, since it may know more, such as SQLite's rowid. */
static const char *resolved(struct origin *origin, const char *name)
{
    const struct db_column *column = db_columns_find(&origin->all, name, &(struct error){});
    return qualified(origin, column ? column->name : name);
}

/* After the server has refused a statement that holds the name: says so plainly if the name is the likely cause. */
static int blame_name(const struct origin *origin, const char *name, struct error *err)
{
    if (err->code == EIO && origin->all.count)
        db_columns_find(&origin->all, name, err);
    return -1;
}

static int name_rows(struct origin *origin, struct error *err)
{
    const struct import_spec *spec = origin->spec;
    const struct dialect *dialect = origin->db->dialect;
    struct pad *pad = &origin->db->pad;
    if (spec->table) {
        if (table_name_parse(&origin->name, pad, spec->table, dialect->family != DIALECT_SQLITE, err) < 0)
            return -1;
        origin->table = dialect_table(dialect, pad, &origin->name);
        origin->from = pad_printf(pad, "%s " ALIAS, origin->table);
    } else {
        if (!(origin->query = dialect_query(dialect, pad, spec->query, spec->params, err)))
            return -1;
        origin->from = pad_printf(pad, "(%s\n) " ALIAS, origin->query);
    }
    return 0;
}

/* Only an ODBC driver may run a query in order to describe it. */
static int describe(struct origin *origin, struct db_columns *out, struct error *err)
{
    bool may_run = !origin->db->ops->dialect && (origin->table || origin->spec->columns);
    return database_describe(origin->db, origin_select(origin, origin->list, may_run ? "1 = 0" : nullptr), out, err);
}

/* Most servers describe a whole table only to those who may read all of its columns; PostgreSQL does to anyone. */
static int choose_columns(struct origin *origin, struct error *err)
{
    json_t *names = origin->spec->columns;
    origin->list = "*";
    if (describe(origin, &origin->all, err) < 0) {
        if (!names || err->code != EIO || origin->db->dialect->family == DIALECT_POSTGRES)
            return -1;
        origin->all = (struct db_columns){};
    }
    origin->columns = origin->all;
    if (!names)
        return 0;
    struct phrase list = {.pad = &origin->db->pad};
    for (size_t i = 0; i < options_count(names); i++)
        phrase_item(&list, ", ", "%s", resolved(origin, json_string_value(options_item(names, i))));
    origin->list = phrase_text(&list);
    if (describe(origin, &origin->columns, err) == 0)
        return 0;
    for (size_t i = 0; i < options_count(names); i++)
        blame_name(origin, json_string_value(options_item(names, i)), err);
    return -1;
}

/* What must follow a column for all of its value to arrive, or "". MySQL prints a FLOAT with six digits, but a double
 * in full; that is for tables alone, as it would drop the order of a query inside another. PostgreSQL's ODBC driver
 * turns years BC and infinity into other dates. */
static const char *exact_cast(const struct origin *origin, const struct db_type *type)
{
    const struct database *db = origin->db;
    if (db->dialect->family == DIALECT_MYSQL)
        return origin->table && type->kind == DB_REAL && type->scale == DB_UNLIMITED ? " + 0e0" : "";
    bool timed = db_kind_family(type->kind) == TYPE_DATE || type->kind == DB_TIME;
    return db->dialect->family == DIALECT_POSTGRES && !db->ops->dialect && timed ? "::text" : "";
}

static void select_exactly(struct origin *origin)
{
    struct phrase list = {.pad = &origin->db->pad};
    bool any = false;
    for (uint32_t i = 0; i < origin->columns.count; i++) {
        const struct db_column *column = &origin->columns.items[i];
        const char *cast = exact_cast(origin, &column->type);
        phrase_item(&list, ", ", "%s%s", qualified(origin, column->name), cast);
        any |= *cast != 0;
    }
    if (any)
        origin->list = phrase_text(&list);
}

int origin_open(struct origin *origin, const struct import_spec *spec, struct arena *arena, struct run *run,
                struct error *err)
{
    *origin = (struct origin){.spec = spec};
    if (connection_unlock(spec->connection, arena, err) < 0 ||
        !(origin->db = database_open(spec->connection, run, false, err)) || name_rows(origin, err) < 0 ||
        choose_columns(origin, err) < 0)
        return -1;
    for (uint32_t i = 0; i < origin->columns.count; i++) {
        const struct db_column *from = &origin->columns.items[i];
        struct column column = {.name = from->name, .provisional = true, .type = db_type_to_engine(&from->type)};
        if ((column.unnamed = !from->name[0]))
            column.name = pad_printf(&origin->db->pad, "c%u", i + 1);
        if (schema_add(&origin->schema, arena, &column, err) < 0)
            return -1;
    }
    select_exactly(origin);
    return 0;
}

void origin_close(struct origin *origin)
{
    database_close(origin->db);
    origin->db = nullptr;
}

int origin_column(struct origin *origin, const char *name, struct origin_column *out, struct error *err)
{
    struct db_columns described;
    out->place = schema_find(&origin->schema, name);
    out->sql = resolved(origin, out->place < 0 ? name : origin->columns.items[out->place].name);
    if (out->place < 0 && database_describe(origin->db, origin_select(origin, out->sql, "1 = 0"), &described, err) < 0)
        return blame_name(origin, name, err);
    out->kind = (out->place < 0 ? described.items : &origin->columns.items[out->place])->type.kind;
    if (out->kind == DB_BINARY)
        return error_set(err, EINVAL, "the column '%s' is binary, so it cannot divide the rows", name);
    return 0;
}

const char *origin_select(struct origin *origin, const char *list, const char *condition)
{
    struct pad *pad = &origin->db->pad;
    struct phrase conditions = {.pad = pad};
    if (origin->window)
        phrase_add(&conditions, "(%s)", origin->window);
    if (condition)
        phrase_item(&conditions, " AND ", "(%s)", condition);
    if (origin->query && !conditions.size && strcmp(list, "*") == 0)
        return origin->query; /* inside another, MySQL would drop its ORDER BY */
    return pad_printf(pad, "SELECT %s FROM %s%s%s", list, origin->from, conditions.size ? " WHERE " : "",
                      phrase_text(&conditions));
}
