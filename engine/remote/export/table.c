/* Exports to a database. The rows are loaded in one transaction. Where a server cannot make a table inside one, the
 * table is made first, under another name if it can be renamed, and dropped again if the load fails. */
#include "engine/remote/export/table.h"

static int check_table(struct export *export, struct error *err)
{
    return table_name_parse(&(struct table_name){}, export->pad, json_object_get(export->body, "table"), true, err);
}

const char *table_scratch_name(struct table_export *target)
{
    struct table_name name = target->name;
    name.parts[name.count - 1] = pad_unique(target->export->pad, "rowfs_");
    return dialect_table(target->db->dialect, target->export->pad, &name);
}

int table_create(struct table_export *target, const char *table, struct error *err)
{
    const struct export *export = target->export;
    struct database *db = target->db;
    struct phrase columns = {.pad = &db->pad}, key = {.pad = &db->pad};
    for (uint32_t i = 0; i < target->staged->columns.count; i++) {
        const struct column *column = &export->plan->schema.columns[i];
        const char *name = dialect_name(db->dialect, &db->pad, target->staged->columns.items[i].name);
        bool is_key = key_has_column(&export->key, i);
        const char *type = staged_declare(target->staged, i, &column->type, is_key, db->dialect, &db->pad, err);
        if (!type || dialect_check_name(db->dialect, column->name, err) < 0)
            return -1;
        phrase_item(&columns, ", ", "%s %s%s", name, type, is_key ? " NOT NULL" : "");
        if (is_key)
            phrase_item(&key, ", ", "%s", name);
    }
    if (key.size)
        phrase_add(&columns, ", PRIMARY KEY (%s)", key.data);
    const char *options = db->dialect->table_options ? db->dialect->table_options : "";
    return database_execute(db, pad_printf(&db->pad, "CREATE TABLE %s (%s)%s", table, phrase_text(&columns), options),
                            nullptr, err);
}

int table_load(struct table_export *target, const char *table, struct error *err)
{
    target->staged->rows.read_once = true;
    return database_load(target->db, &(struct load){table, target->staged->columns, &target->staged->rows}, err);
}

static int run_on(struct table_export *target, const char *verb, struct error *err)
{
    return database_execute(target->db, pad_printf(&target->db->pad, "%s %s", verb, target->table), nullptr, err);
}

/* MySQL renames several tables in one step. */
static int rename_into_place(struct table_export *target, bool replacing, struct error *err)
{
    struct database *db = target->db;
    const char *old = replacing ? table_scratch_name(target) : nullptr;
    const char *first = replacing ? pad_printf(&db->pad, "%s TO %s, ", target->table, old) : "";
    if (database_execute(db, pad_printf(&db->pad, "RENAME TABLE %s%s TO %s", first, target->litter, target->table),
                         nullptr, err) < 0)
        return -1;
    target->litter = old;
    return 0;
}

static int fill_new_table(struct table_export *target, bool replacing, struct error *err)
{
    struct database *db = target->db;
    bool inside = db->dialect->transactional_ddl, renames = db->dialect->family == DIALECT_MYSQL;
    const char *table = renames ? table_scratch_name(target) : target->table;
    if (inside && (database_begin(db, err) < 0 || (replacing && run_on(target, "DROP TABLE", err) < 0)))
        return -1;
    if (table_create(target, table, err) < 0)
        return -1;
    target->litter = inside ? nullptr : table;
    if ((!inside && database_begin(db, err) < 0) || table_load(target, table, err) < 0 || database_commit(db, err) < 0)
        return -1;
    if (renames)
        return rename_into_place(target, replacing, err);
    target->litter = nullptr;
    return 0;
}

/* Fails if one of the dialect's questions about the table has an answer. */
static int refuse_if(struct table_export *target, const char *question, const char *lead, struct error *err)
{
    struct database *db = target->db;
    struct answer answer = {};
    if (question && database_ask(db, dialect_ask(db->dialect, &db->pad, question, &target->name), 1, &answer, err) < 0)
        return -1;
    return answer.values[0] ? error_set(err, ENOTSUP, "%s: %s", lead, answer.values[0]) : 0;
}

/* PostgreSQL's TRUNCATE refuses where a DELETE would spread to other tables. */
static int fill_old_table(struct table_export *target, struct error *err)
{
    struct database *db = target->db;
    enum export_mode mode = target->export->mode;
    const char *emptying = db->dialect->family == DIALECT_POSTGRES ? "TRUNCATE" : "DELETE FROM";
    if (refuse_if(target, db->dialect->hazards, "a failure could leave the table half loaded", err) < 0)
        return -1;
    if (mode == MODE_UPSERT)
        return table_upsert(target, err) < 0 ? -1 : database_commit(db, err);
    if (database_begin(db, err) < 0 || (mode == MODE_REPLACE && run_on(target, emptying, err) < 0) ||
        table_load(target, target->table, err) < 0)
        return -1;
    return database_commit(db, err);
}

/* Changes nothing unless every column is found. Columns with no names fill a table as wide, in order. */
static int adopt_columns(struct table_export *target, const struct db_columns *existing, struct error *err)
{
    const struct schema *schema = &target->export->plan->schema;
    bool by_position = schema->count == existing->count;
    struct db_column *found = arena_array(target->export->arena, struct db_column, schema->count, err);
    for (uint32_t i = 0; i < schema->count; i++)
        by_position &= schema->columns[i].unnamed;
    for (uint32_t i = 0; found && i < schema->count; i++) {
        const struct db_column *column =
            by_position ? &existing->items[i] : db_columns_find(existing, schema->columns[i].name, err);
        if (!column)
            return -1;
        found[i] = *column;
    }
    if (found)
        target->staged->columns.items = found;
    return found ? 0 : -1;
}

static int stage_for(struct table_export *target, struct error *err)
{
    const struct export *export = target->export;
    const struct dialect *dialect = target->db->dialect;
    struct notation notation = {.bytes = target->db->ops->bytes,
                                .boolean_words = dialect->family == DIALECT_POSTGRES,
                                .refuses_nul = dialect->family == DIALECT_POSTGRES || !target->db->ops->dialect,
                                .keeps_any_text = dialect->family == DIALECT_SQLITE};
    struct staged *staged = target->staged;
    bool *untyped = run_array(export->run, bool, staged->columns.count, err);
    for (uint32_t i = 0; untyped && i < staged->columns.count; i++)
        untyped[i] = staged->columns.items[i].type.kind == DB_ANY;
    if (!untyped || stage_rows(staged, export->plan, export->run, dialect, &notation, err) < 0)
        return -1;
    /* A column of SQLite's that has no type takes values as a new one would: a long decimal as text, not rounded. */
    for (uint32_t i = 0; i < staged->columns.count; i++)
        if (untyped[i] &&
            !staged_declare(staged, i, &export->plan->schema.columns[i].type, false, dialect, export->pad, err))
            return -1;
    for (const struct key_part *part = export->key.parts; part < export->key.parts + export->key.count; part++)
        if (staged->profiles[part->column].has_null)
            return error_set(err, EINVAL, "the key '%s' is null in some row, which could match nothing",
                             export->plan->schema.columns[part->column].name);
    return 0;
}

static int name_target(struct table_export *target, struct error *err)
{
    const struct dialect *dialect = target->db->dialect;
    struct pad *pad = target->export->pad;
    if (table_name_parse(&target->name, pad, json_object_get(target->export->body, "table"),
                         dialect->family != DIALECT_SQLITE, err) < 0)
        return -1;
    for (unsigned i = 0; i < target->name.count; i++)
        if (dialect_check_name(dialect, target->name.parts[i], err) < 0)
            return -1;
    target->table = dialect_table(dialect, pad, &target->name);
    return pad_check(pad, err);
}

/* A table that is replaced keeps its definition, with its indexes and grants, unless it lacks one of the columns. */
static int fill_table(struct table_export *target, struct error *err)
{
    const struct dialect *dialect = target->db->dialect;
    enum export_mode mode = target->export->mode;
    struct db_columns existing;
    if (name_target(target, err) < 0 || database_table(target->db, target->table, &existing, err) < 0)
        return -1;
    if (existing.count && mode == MODE_CREATE)
        return export_refuse_existing("table", target->name.parts[target->name.count - 1], err);
    bool kept = existing.count && adopt_columns(target, &existing, err) == 0;
    bool can_remake = mode == MODE_REPLACE && (dialect->transactional_ddl || dialect->family == DIALECT_MYSQL);
    if (existing.count && !kept && (!can_remake || err->code == ENOMEM))
        return -1;
    if (mode == MODE_REPLACE &&
        refuse_if(target, dialect->cascades, "replacing the table would change one that refers to it", err) < 0)
        return -1;
    if (stage_for(target, err) < 0)
        return -1;
    return kept ? fill_old_table(target, err) : fill_new_table(target, existing.count > 0, err);
}

static int send_table(struct export *export, struct error *err)
{
    struct table_export target = {.export = export, .staged = staged_new(export->arena, &export->plan->schema, err)};
    if (!target.staged || !(target.db = database_open(export->connection, export->run, true, err)))
        return -1;
    int status = fill_table(&target, err);
    database_close(target.db);
    if (target.litter)
        database_tidy(export->connection, export->run, pad_printf(export->pad, "DROP TABLE %s", target.litter));
    if (status == 0) {
        export->rows = target.staged->rows.rows;
        export->bytes = target.staged->rows.size;
    }
    return status;
}

const struct exporter table_exporter = {
    .keys = (const char *const[]){EXPORT_KEYS, "table", "key", nullptr},
    .modes = (const char *const[]){"create", "append", "replace", "upsert", nullptr},
    .check = check_table,
    .send = send_table,
};
