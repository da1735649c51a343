/* A transaction that is open during a fetch may later commit rows below the greatest value which that fetch saw.
 * So a refresh starts not at `last`, that value, but at `floor`, the one from a fetch earlier, and drops the rows that
 * it has seen. `pending` is the next floor. It takes over after one fetch, or where the server tells (`horizon`), once
 * every transaction that was open when it was seen has ended. Each window thus lies within the one before it. */
#include "engine/remote/import/window.h"

#include <stdlib.h>
#include <unistd.h>

#include "engine/remote/import/seen.h"

struct marks { /* nullptr is below every value */
    const char *floor, *pending, *last;
    json_int_t horizon; /* the first transaction to start after `pending` was seen */
};

static const char *at_least(struct origin *origin, const struct origin_column *column, const char *value,
                            struct error *err)
{
    struct database *db = origin->db;
    const char *literal = dialect_literal(db->dialect, &db->pad, value, column->kind, err);
    return literal ? pad_printf(&db->pad, "%s >= %s", column->sql, literal) : nullptr;
}

/* Sets the origin's window, and moves the marks on to what they will be after this fetch. */
static int advance(struct origin *origin, const struct origin_column *column, struct marks *marks, struct error *err)
{
    struct database *db = origin->db;
    struct answer greatest, horizon = {};
    const char *from_last = nullptr, *from_floor = nullptr;
    if ((marks->last && !(from_last = at_least(origin, column, marks->last, err))) ||
        (marks->floor && !(from_floor = at_least(origin, column, marks->floor, err))) ||
        database_ask(db, origin_select(origin, pad_printf(&db->pad, "max(%s)", column->sql), from_last), 1, &greatest,
                     err) < 0 ||
        (db->dialect->horizon && database_ask(db, db->dialect->horizon, 2, &horizon, err) < 0))
        return -1;
    if (from_floor)
        origin->window = pad_printf(&db->pad, "%s OR %s IS NULL", from_floor, column->sql);
    if (greatest.values[0])
        marks->last = greatest.values[0];
    if (!horizon.values[0] || strtoll(horizon.values[0], nullptr, 10) >= marks->horizon) {
        marks->floor = marks->pending;
        marks->pending = marks->last;
        marks->horizon = horizon.values[1] ? strtoll(horizon.values[1], nullptr, 10) : 0;
    }
    return 0;
}

/* The places of the primary key's columns, as a new list; an empty one unless all of them are imported. */
static json_t *find_key(struct origin *origin, struct error *err)
{
    struct database *db = origin->db;
    const char *question = origin->table ? db->dialect->primary_key : nullptr;
    struct answer names = {};
    if (question && database_ask(db, dialect_ask(db->dialect, &db->pad, question, &origin->name), 1, &names, err) < 0)
        return nullptr;
    json_t *key = json_array();
    for (size_t i = 0; key && i < names.count; i++) {
        int place = names.values[i] ? schema_find(&origin->schema, names.values[i]) : -1;
        if (place < 0 || json_array_append_new(key, json_integer(place)) < 0) {
            json_array_clear(key);
            break;
        }
    }
    if (!key)
        error_no_memory(err);
    return key;
}

static int check_columns(const struct schema *stored, const struct schema *now, struct error *err)
{
    bool same = stored->count == now->count;
    for (uint32_t i = 0; same && i < now->count; i++)
        same = strcmp(stored->columns[i].name, now->columns[i].name) == 0;
    if (same)
        return 0;
    error_set(err, EINVAL, "the source's columns are no longer those of the rows already imported");
    return error_hint(err, "restore them, or import under another name");
}

static int fetch_and_compare(const struct team *team, struct origin *origin, struct import_store *store,
                             const struct identity *identity, const char *last, int now, struct error *err)
{
    struct run *run = origin->db->run;
    struct row_file fetched;
    uint64_t had = store->rows.rows;
    int before = import_store_open_seen(store, run, false, err);
    if (before < 0)
        return -1;
    bool done = row_file_open_temporary(&fetched, run, store->rows.width, err) == 0 &&
                team_fetch(team, origin, &fetched, &store->schema, err) == 0 &&
                seen_record(&fetched, identity, now, run, err) == 0 &&
                seen_add_new(&store->rows, &fetched, identity, now, before, last, run, err) == 0;
    run_count(run, "rechecked", nullptr, fetched.rows - (store->rows.rows - had));
    row_file_close(&fetched);
    close(before);
    return done ? 0 : -1;
}

static int fetch_new(const struct team *team, struct origin *origin, struct import_store *store,
                     const struct identity *identity, bool appending, const char *last, struct error *err)
{
    struct run *run = origin->db->run;
    int now = import_store_open_seen(store, run, true, err), status;
    if (now < 0)
        return -1;
    if (appending)
        status = fetch_and_compare(team, origin, store, identity, last, now, err);
    else
        status = team_fetch(team, origin, &store->rows, nullptr, err) < 0
                     ? -1
                     : seen_record(&store->rows, identity, now, run, err);
    if (status == 0 && store->dir && fdatasync(now) < 0)
        status = error_errno(err, "cannot save the imported rows");
    close(now);
    return status;
}

int window_fetch(const struct team *team, struct origin *origin, struct import_store *store, bool appending,
                 json_t *notes, struct error *err)
{
    const json_t *saved = appending ? json_object_get(store->manifest, "append") : nullptr;
    struct marks marks = {
        json_string_value(json_object_get(saved, "floor")), json_string_value(json_object_get(saved, "pending")),
        json_string_value(json_object_get(saved, "last")), json_integer_value(json_object_get(saved, "horizon"))};
    const char *last = marks.last;
    struct origin_column column;
    if ((saved && check_columns(&store->schema, &origin->schema, err) < 0) ||
        origin_column(origin, origin->spec->append, &column, err) < 0)
        return -1;
    if (column.place < 0)
        return error_set(err, EINVAL, "the append column '%s' must be among 'columns'", origin->spec->append);
    json_t *key = nullptr;
    if (advance(origin, &column, &marks, err) < 0 ||
        !(key = saved ? json_incref(json_object_get(saved, "key")) : find_key(origin, err)))
        return -1;
    json_t *next = json_pack("{s:s?, s:s?, s:s?, s:I, s:o}", "floor", marks.floor, "pending", marks.pending, "last",
                             marks.last, "horizon", marks.horizon, "key", key);
    if (json_object_set_new(notes, "append", next) < 0)
        return error_set(err, EINVAL, "cannot keep the last value of '%s'", origin->spec->append);

    uint32_t places[ANSWER_MAX_VALUES];
    struct identity identity = {(uint32_t)column.place, places, (uint32_t)MIN(json_array_size(key), COUNT_OF(places))};
    for (uint32_t i = 0; i < identity.key_count; i++)
        places[i] = MIN((uint32_t)json_integer_value(json_array_get(key, i)), origin->schema.count - 1);
    return fetch_new(team, origin, store, &identity, appending, last, err);
}
