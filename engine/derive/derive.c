/* Opening the plan updates the chain. Each worker then prints a stretch of the last table at a time. */
#include "engine/codec/json_string.h"
#include "engine/derive/json_text.h"
#include "engine/derive/keycode.h"
#include "engine/derive/ledger.h"

#define PRINT_BYTES MIB /* most stretches make one chunk */

struct derive {
    struct plan plan;
    const struct derive_chain *chain;
    struct shelf *shelf;
};

struct printer {
    struct walk walk;
    size_t stretch;
    int found;
    struct buffer text;
} CACHE_ALIGNED;

struct derive_stream {
    struct stream stream;
    struct update update;
    struct layers rows;
    const struct schema *schema;
    const struct want *wants;
    uint32_t want_count;
    struct printer *printers;
    atomic_size_t next_stretch;
};

/* `scratch` holds the JSON's size, and may be where it is. */
static char *put_cell(char *to, struct span json, const struct type *type, char *scratch)
{
    if (json_text_is_null(json))
        return to;
    if (type->kind != TYPE_TEXT)
        return copy_over(to, json.data, json.size);
    if (type->flavor == FLAVOR_PLAIN) {
        json = (struct span){json.data + 1, json.size - 2};
        if (memchr(json.data, '\\', json.size))
            json = (struct span){scratch, (size_t)(json_string_unescape(scratch, json) - scratch)};
    }
    return cell_encode(to, json);
}

static int print_row(const struct derive_stream *self, struct printer *printer, struct chunk *chunk, struct error *err)
{
    const struct pair *pair = printer->walk.pair;
    if (buffer_reserve(&printer->text, &chunk->run->memory, KEYCODE_TEXT_BOUND(pair->key.size) + pair->value.size,
                       err) < 0)
        return -1;
    char *scratch = printer->text.data;
    for (uint32_t i = 0; i < self->stream.width; i++) {
        uint32_t column = i < self->want_count ? self->wants[i].column : COLUMN_VALUE;
        struct span json = column == COLUMN_KEY
                               ? (struct span){scratch, (size_t)(keycode_print(scratch, pair->key) - scratch)}
                               : pair->value;
        char *to = chunk_reserve(chunk, CELL_BOUND(json.size) + 1, err);
        if (!to)
            return -1;
        to = put_cell(to, json, &self->schema->columns[column].type, scratch);
        *to++ = i + 1 < self->stream.width ? ',' : '\n';
        chunk->size = (size_t)(to - chunk->text);
    }
    chunk->rows++;
    return 0;
}

static int derive_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    struct derive_stream *self = (struct derive_stream *)stream;
    struct printer *printer = &self->printers[worker];
    if (!printer->found) {
        if ((printer->stretch = self->next_stretch++) >= walk_stretch_count(self->rows))
            return 0;
        printer->found = walk_open(&printer->walk, stream->run, self->rows, err) < 0
                             ? -1
                             : walk_stretch(&printer->walk, printer->stretch, WHOLE_KEYS, err);
    }
    struct chunk *chunk =
        printer->found < 0 ? nullptr : chunk_new(stream->run, worker, stream->width, CHUNK_BYTES, err);
    if (!chunk)
        return -1;
    for (; printer->found > 0 && chunk->size < PRINT_BYTES; printer->found = walk_next(&printer->walk, err))
        if (!printer->walk.pair->gone && print_row(self, printer, chunk, err) < 0)
            return -1;
    chunk->seq = printer->stretch;
    chunk->more = printer->found > 0;
    *out = chunk;
    return printer->found < 0 ? -1 : 1;
}

static void derive_close(struct stream *stream)
{
    struct derive_stream *self = (struct derive_stream *)stream;
    for (unsigned i = 0; i < stream->run->threads; i++) {
        walk_release(&self->printers[i].walk);
        buffer_release(&self->printers[i].text);
    }
    update_release(&self->update);
}

static void report(const struct update *update)
{
    update->shelf->rows_read += update->rows_read;
    update->run->control->rows_in += update->shelf->rows_read;
    for (uint32_t i = 0; i < update->chain->count; i++)
        stage_report(&update->stages[i]);
}

static int check_types(const struct schema *schema, const struct census *census, struct error *err)
{
    for (unsigned column = 0; column < PAIR_COLUMNS; column++) {
        struct type planned = schema->columns[column].type, found = census_type(census, column);
        if (planned.kind != found.kind || planned.flavor != found.flavor || planned.long_digits != found.long_digits)
            return error_set(err, ERROR_REDO, "the type of '%s' changed", schema->columns[column].name);
    }
    return 0;
}

static struct stream *derive_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                  struct error *err)
{
    const struct derive *derive = (const struct derive *)plan;
    struct derive_stream *self = stream_new(run, sizeof *self, count, err);
    if (!self || !(self->printers = run_array(run, struct printer, run->threads, err)))
        return nullptr;
    self->stream.next = derive_next;
    self->stream.close = derive_close;
    self->schema = &plan->schema;
    self->wants = wants;
    self->want_count = count;
    int status = update_run(&self->update, derive->chain, derive->shelf, run, err);
    if (status == 0)
        report(&self->update);
    if (status < 0 || check_types(&plan->schema, &self->update.census, err) < 0) {
        derive_close(&self->stream);
        return nullptr;
    }
    self->rows = stage_rows(update_stage(&self->update, derive->chain->result), REMOVED);
    return &self->stream;
}

static json_t *describe_table(const struct derive_table *table)
{
    if (table->kind == DERIVE_REDUCE)
        return json_pack("{s:s, s:{s:s, s:s?, s:i}}", "name", table->name, "reduce", "from", table->reduce.from->name,
                         "act", reduce_act_name(table->reduce.act), "size", (int)table->size);
    json_t *rules = json_array();
    for (const struct derive_rule *rule = table->rules; rule < table->rules + table->rule_count; rule++)
        json_array_append_new(rules,
                              json_pack("{s:s, s:s?, s:s*}", "from", rule->from->name, "act", map_act_name(rule->act),
                                        "fromprefix", rule->prefix ? rule->prefix->name : nullptr));
    return json_pack("{s:s, s:o}", "name", table->name, "map", rules);
}

static void derive_describe(const struct plan *plan, json_t *entry)
{
    const struct derive_chain *chain = derive_chain_of(plan);
    json_t *tables = json_array();
    for (uint32_t i = 0; i < chain->count; i++)
        if (chain->tables[i]->kind != DERIVE_INPUT)
            json_array_append_new(tables, describe_table(chain->tables[i]));
    json_object_set_new(entry, "tables", tables);
}

static const struct plan_ops map_ops = {.name = "map", .open = derive_open, .describe = derive_describe};
static const struct plan_ops reduce_ops = {.name = "reduce", .open = derive_open, .describe = derive_describe};

const struct derive_chain *derive_chain_of(const struct plan *plan)
{
    return plan->ops->open == derive_open ? ((const struct derive *)plan)->chain : nullptr;
}

struct plan *derive_plan(struct arena *arena, const struct derive_chain *chain, struct shelf *shelf, struct error *err)
{
    const struct plan **scans = arena_array(arena, const struct plan *, chain->count, err);
    struct column *columns = arena_array(arena, struct column, PAIR_COLUMNS, err);
    uint32_t count = 0;
    if (!scans || !columns)
        return nullptr;
    if (chain->remote)
        scans[count++] = chain->remote;
    for (uint32_t i = 0; !chain->remote && i < chain->count; i++)
        if (chain->tables[i]->kind == DERIVE_INPUT)
            scans[count++] = chain->tables[i]->input.scan;
    struct derive *derive =
        plan_new(arena, sizeof *derive, chain->result->kind == DERIVE_MAP ? &map_ops : &reduce_ops, scans, count, err);
    if (!derive)
        return nullptr;
    json_t *saved = json_object_get(ledger_find(shelf, chain), "census");
    struct census census = census_load(saved);
    for (unsigned column = 0; column < PAIR_COLUMNS; column++)
        columns[column] = (struct column){column == COLUMN_KEY ? "key" : "value", .provisional = true,
                                          .type = saved ? census_type(&census, column)
                                                        : (struct type){.kind = TYPE_TEXT, .flavor = FLAVOR_JSON}};
    derive->plan.schema = (struct schema){columns, .count = PAIR_COLUMNS};
    derive->chain = chain;
    derive->shelf = shelf;
    return &derive->plan;
}
