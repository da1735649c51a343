/* Upserts load the rows into a table of their own, and then update and insert from it. Unlike the servers' own upsert
 * statements, that matches on the given key alone, needs no unique index, and keeps the columns that are not sent. */
#include <inttypes.h>

#include "engine/remote/export/table.h"

struct upsert { /* pieces of SQL, in which the table that was loaded is called rowfs_new */
    const char *fresh, *keys, *values, *match, *first_key;
};

static struct upsert compose(struct table_export *target, const char *fresh)
{
    struct database *db = target->db;
    const struct db_columns *columns = &target->staged->columns;
    struct phrase keys = {.pad = &db->pad}, values = {.pad = &db->pad}, match = {.pad = &db->pad};
    const char *first_key = nullptr;
    for (uint32_t i = 0; i < columns->count; i++) {
        const char *name = dialect_name(db->dialect, &db->pad, columns->items[i].name);
        phrase_item(&values, ", ", "rowfs_new.%s", name);
        if (key_has_column(&target->export->key, i)) {
            phrase_item(&keys, ", ", "%s", name);
            phrase_item(&match, " AND ", "%s.%s = rowfs_new.%s", target->table, name, name);
            first_key = first_key ? first_key : name;
        }
    }
    return (struct upsert){fresh, phrase_text(&keys), phrase_text(&values), phrase_text(&match), first_key};
}

/* MySQL makes no index for a join by itself, and indexes long text only by its start. */
static int index_keys(struct table_export *target, const char *fresh, struct error *err)
{
    enum { PREFIX = 191 };
    struct database *db = target->db;
    struct phrase keys = {.pad = &db->pad};
    for (uint32_t i = 0; i < target->export->key.count; i++) {
        const struct db_column *column = &target->staged->columns.items[target->export->key.parts[i].column];
        bool is_long = column->type.kind == DB_TEXT && column->type.length > PREFIX;
        phrase_item(&keys, ", ", "%s%s", dialect_name(db->dialect, &db->pad, column->name),
                    is_long ? pad_printf(&db->pad, "(%d)", PREFIX) : "");
    }
    const char *sql = pad_printf(&db->pad, "CREATE INDEX by_key ON %s (%s)", fresh, phrase_text(&keys));
    /* It only saves time, so a key that cannot be indexed is no failure. */
    return database_execute(db, sql, nullptr, err) < 0 && err->code != EIO ? -1 : 0;
}

static const char *make_fresh_table(struct table_export *target, struct error *err)
{
    struct database *db = target->db;
    if (db->dialect->family == DIALECT_OTHER) { /* temporary tables are not portable */
        const char *fresh = table_scratch_name(target);
        return table_create(target, fresh, err) < 0 ? nullptr : (target->litter = fresh);
    }
    const char *fresh = pad_unique(&db->pad, "rowfs_");
    const char *sql = pad_printf(&db->pad, "CREATE TEMPORARY TABLE %s AS SELECT %s FROM %s WHERE 1 = 0", fresh,
                                 database_names(db, &target->staged->columns), target->table);
    if (database_execute(db, sql, nullptr, err) < 0 ||
        (db->dialect->family == DIALECT_MYSQL && index_keys(target, fresh, err) < 0))
        return nullptr;
    return fresh;
}

static int refuse_repeats(struct table_export *target, const struct upsert *upsert, struct error *err)
{
    struct database *db = target->db;
    struct answer repeated;
    const char *sql = pad_printf(&db->pad, "SELECT %s FROM %s GROUP BY %s HAVING count(*) > 1", upsert->first_key,
                                 upsert->fresh, upsert->keys);
    if (database_ask(db, sql, 1, &repeated, err) < 0)
        return -1;
    if (!repeated.values[0])
        return 0;
    error_set(err, EINVAL, "more than one row has the key %.200s", repeated.values[0]);
    return error_hint(err, "choose among them first, with a dedup or a merge");
}

/* With no other column, a key is set to itself, so that the matches are still counted. */
static const char *update_statement(struct table_export *target, const struct upsert *upsert)
{
    struct database *db = target->db;
    const struct db_columns *columns = &target->staged->columns;
    const char *table = target->table;
    enum dialect_family family = db->dialect->family;
    struct phrase sets = {.pad = &db->pad};
    for (uint32_t i = 0; i < columns->count; i++) {
        const char *name = dialect_name(db->dialect, &db->pad, columns->items[i].name);
        if (key_has_column(&target->export->key, i) && (sets.size || i + 1 < columns->count))
            continue;
        if (family == DIALECT_OTHER)
            phrase_item(&sets, ", ", "%s = (SELECT rowfs_new.%s FROM %s rowfs_new WHERE %s)", name, name, upsert->fresh,
                        upsert->match);
        else if (family == DIALECT_MYSQL)
            phrase_item(&sets, ", ", "%s.%s = rowfs_new.%s", table, name, name);
        else
            phrase_item(&sets, ", ", "%s = rowfs_new.%s", name, name);
    }
    if (family == DIALECT_MYSQL)
        return pad_printf(&db->pad, "UPDATE %s JOIN %s rowfs_new ON %s SET %s", table, upsert->fresh, upsert->match,
                          phrase_text(&sets));
    if (family == DIALECT_OTHER)
        return pad_printf(&db->pad, "UPDATE %s SET %s WHERE EXISTS (SELECT 1 FROM %s rowfs_new WHERE %s)", table,
                          phrase_text(&sets), upsert->fresh, upsert->match);
    return pad_printf(&db->pad, "UPDATE %s%s SET %s FROM %s rowfs_new WHERE %s",
                      family == DIALECT_SQLITE ? "OR ABORT " : "", table, phrase_text(&sets), upsert->fresh,
                      upsert->match);
}

static const char *insert_statement(struct table_export *target, const struct upsert *upsert)
{
    struct database *db = target->db;
    return pad_printf(&db->pad,
                      "INSERT %sINTO %s (%s) SELECT %s FROM %s rowfs_new LEFT JOIN %s ON %s WHERE %s.%s IS NULL",
                      db->dialect->family == DIALECT_SQLITE ? "OR ABORT " : "", target->table,
                      database_names(db, &target->staged->columns), upsert->values, upsert->fresh, target->table,
                      upsert->match, target->table, upsert->first_key);
}

int table_upsert(struct table_export *target, struct error *err)
{
    struct database *db = target->db;
    const char *fresh = make_fresh_table(target, err);
    if (!fresh)
        return -1;
    struct upsert upsert = compose(target, fresh);
    uint64_t updated, inserted, rows = target->staged->rows.rows;
    if (database_begin(db, err) < 0 || table_load(target, fresh, err) < 0 || refuse_repeats(target, &upsert, err) < 0 ||
        database_execute(db, update_statement(target, &upsert), &updated, err) < 0 ||
        database_execute(db, insert_statement(target, &upsert), &inserted, err) < 0)
        return -1;
    if (updated == UINT64_MAX || inserted == UINT64_MAX)
        return 0;
    if (updated + inserted < rows)
        return error_set(err, EIO, "the server took %" PRIu64 " of %" PRIu64 " rows, and skipped the rest",
                         updated + inserted, rows);
    run_count(db->run, "inserted", nullptr, inserted);
    run_count(db->run, "updated", nullptr, updated);
    return 0;
}
