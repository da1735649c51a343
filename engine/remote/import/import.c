#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "engine/remote/import/window.h"

struct import {
    struct plan plan;
    struct import_spec spec;
    struct import_setting setting;
    struct arena *arena;
    struct import_store *store;
    char identity[17]; /* of what is imported, in hex */
};

/* How the rows are divided is no part of it. Nor, if they are appended, is where the server now is. */
static int identify(struct import *import, struct error *err)
{
    const struct import_spec *spec = &import->spec;
    json_t *what = json_pack("[O?, s?, O?, s?, O?, s?]", spec->table, spec->query, spec->params, spec->append,
                             spec->columns, spec->append ? nullptr : spec->connection->url);
    char *text = json_dumps(what, JSON_COMPACT);
    json_decref(what);
    if (!text)
        return error_no_memory(err);
    snprintf(import->identity, sizeof import->identity, "%016" PRIx64, XXH3_64bits(text, strlen(text)));
    free(text);
    return 0;
}

static bool has_appended_rows(const struct import_store *store)
{
    return json_object_get(store->manifest, "append") && import_store_number(store, "rows") > 0;
}

static bool store_matches(const struct import *import)
{
    const char *stored = json_string_value(json_object_get(import->store->manifest, "identity"));
    return stored && strcmp(stored, import->identity) == 0;
}

static int fetch_rows(struct import *import, struct origin *origin, json_t *notes, struct error *err)
{
    struct import_store *store = import->store;
    struct run *run = origin->db->run;
    bool appending = import->spec.append && store_matches(import);
    if (import_store_write(store, run, origin->schema.count, appending, err) < 0)
        return -1;
    uint64_t had = store->rows.rows;
    struct team team;
    int status = team_open(&team, origin, err);
    if (status == 0)
        status = import->spec.append ? window_fetch(&team, origin, store, appending, notes, err)
                                     : team_fetch(&team, origin, &store->rows, nullptr, err);
    team_close(&team);
    run_count(run, "fetched", nullptr, store->rows.rows - had);
    return status;
}

/* A table that has gained a column goes on being appended with the columns that it had. */
static json_t *stored_columns(const struct import *import)
{
    const struct schema *schema = &import->store->schema;
    if (!import->spec.append || !import->spec.table || import->spec.columns || !store_matches(import))
        return nullptr;
    json_t *names = json_array();
    for (uint32_t i = 0; i < schema->count; i++)
        json_array_append_new(names, json_string(schema->columns[i].name));
    return names;
}

static int fetch(struct import *import, struct error *err)
{
    struct run run;
    struct origin origin;
    struct import_spec spec = import->spec;
    if (run_open(&run, import->setting.control, err) < 0)
        return -1;
    json_t *names = stored_columns(import);
    if (names)
        spec.columns = names;
    json_t *notes = json_pack("{s:s, s:I, s:O}", "identity", import->identity, "generation",
                              (json_int_t)import->setting.generation, "counters", run.counters);
    bool fetched = origin_open(&origin, &spec, import->arena, &run, err) == 0 &&
                   (notes ? fetch_rows(import, &origin, notes, err) : error_no_memory(err)) == 0;
    origin_close(&origin);
    int status = fetched ? import_store_commit(import->store, &origin.schema, notes, err) : -1;
    import_store_sweep(import->store);
    json_decref(notes);
    json_decref(names);
    run_close(&run);
    return status;
}

static int ask_for_columns(struct import *import, struct error *err)
{
    struct budget budget = {.limit = 64 * MIB};
    struct run_control control = {.budget = &budget};
    struct connection hasty = *import->spec.connection; /* nothing can cancel this wait */
    struct import_spec spec = import->spec;
    struct run run;
    struct origin origin;
    hasty.timeout = hasty.connect_timeout;
    spec.connection = &hasty;
    if (run_open(&run, &control, err) < 0)
        return -1;
    int status = origin_open(&origin, &spec, import->arena, &run, err);
    import->plan.schema = origin.schema;
    origin_close(&origin);
    run_close(&run);
    return status;
}

/* Before the first fetch, the server is asked once, and only if someone needs to know. */
static int learn_columns(struct import *import, struct error *err)
{
    const char *dir = import->setting.cache_dir;
    const char *name = arena_printf(import->arena, err, "columns-v1-%s.json", import->identity);
    const char *path = name ? arena_printf(import->arena, err, "%s/%s", dir ? dir : "", name) : nullptr;
    if (!path)
        return -1;
    struct error ignored;
    json_t *saved = dir ? json_load_file(path, 0, nullptr) : nullptr;
    bool known = saved && schema_load(&import->plan.schema, import->arena, saved, &ignored) == 0;
    json_decref(saved);
    if (known || !import->setting.columns_needed)
        return 0;
    if (ask_for_columns(import, err) < 0)
        return -1;
    saved = dir ? schema_save(&import->plan.schema) : nullptr;
    if (saved)
        json_save(dir, name, saved, &ignored);
    json_decref(saved);
    return 0;
}

static int prepare(struct import *import, struct error *err)
{
    struct import_store *store = import->store;
    if (has_appended_rows(store) && !store_matches(import)) {
        error_set(err, EEXIST, "the view holds rows that another import appended, which may exist nowhere else");
        return error_hint(err, "drop it first, with \"discard\":true");
    }
    if (!import->setting.control && !store_matches(import))
        return learn_columns(import, err);
    bool current =
        store_matches(import) && (uint64_t)import_store_number(store, "generation") == import->setting.generation;
    if (import->setting.control && (current ? import_store_read(store, err) : fetch(import, err)) < 0)
        return -1;
    import->plan.schema = store->schema;
    import->plan.rows_hint = (uint64_t)import_store_number(store, "rows");
    import->plan.bytes_hint = (uint64_t)import_store_number(store, "size");
    return 0;
}

static struct stream *import_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                  struct error *err)
{
    const struct import_store *store = ((const struct import *)plan)->store;
    json_t *counters = json_object_get(store->manifest, "counters"), *value;
    const char *name;
    json_object_foreach (counters, name, value)
        run_count(run, name, nullptr, (uint64_t)json_integer_value(value));
    run->control->rows_in += (uint64_t)json_integer_value(json_object_get(counters, "fetched"));
    return row_file_stream(&store->rows, run, wants, count, err);
}

static void import_describe(const struct plan *plan, json_t *entry)
{
    json_object_update_missing(entry, ((const struct import *)plan)->spec.body);
}

struct plan *import_plan(struct arena *arena, const struct import_spec *spec, const struct import_setting *setting,
                         struct error *err)
{
    static const struct plan_ops ops = {.name = "import", .open = import_open, .describe = import_describe};
    struct import *import = plan_new(arena, sizeof *import, &ops, nullptr, 0, err);
    if (!import || !(import->store = import_store_load(arena, setting->state_dir, err)))
        return nullptr;
    import->spec = *spec;
    import->setting = *setting;
    import->arena = arena;
    return identify(import, err) < 0 || prepare(import, err) < 0 ? nullptr : &import->plan;
}

bool import_holds_rows(const char *state_dir)
{
    struct arena arena = {};
    struct error ignored;
    const struct import_store *store = import_store_load(&arena, state_dir, &ignored);
    bool holds = !store || has_appended_rows(store); /* one that cannot be read may well do */
    arena_release(&arena);
    return holds;
}
