#include "engine/remote/import/fetch.h"

#include <fcntl.h>

#include "engine/input/utf8.h"
#include "engine/value/judge.h"

/* Writing to the disk starts after each such stretch, so that little is left to wait for at the end. */
#define WRITE_BEHIND (8 * MIB)

int team_open(struct team *team, struct origin *origin, struct error *err)
{
    struct database *leader = origin->db;
    *team = (struct team){{leader}, 1};
    if (origin->spec->parallel == 1 || !leader->ops->share)
        return 0;
    for (; team->count < origin->spec->parallel; team->count++)
        if (!(team->sessions[team->count] = database_open(leader->connection, leader->run, false, err)))
            return -1;
    int shared = leader->ops->share(team->sessions, team->count, origin->table, err);
    if (shared == 0)
        team_close(team);
    return MIN(shared, 0);
}

void team_close(struct team *team)
{
    while (team->count > 1)
        database_close(team->sessions[--team->count]);
}

struct slice {
    struct row_sink sink;
    struct database *db;
    const char *sql;
    const struct origin *origin;
    struct row_file *rows;
    struct buffer blocks;
    struct evidence *evidence;
};

static bool is_judged(enum db_kind kind)
{
    return db_kind_family(kind) != TYPE_TEXT || kind == DB_ANY || kind == DB_BINARY;
}

/* A server may store any bytes as text, and SQLite does. */
static int check_text(const struct slice *slice, const struct chunk *chunk, struct error *err)
{
    if (utf8_valid((struct span){chunk->text, chunk->size}))
        return 0;
    for (uint32_t i = 0; i < chunk->width; i++) {
        const struct db_column *column = &slice->sink.columns[i];
        uint8_t held = slice->sink.held[i];
        bool binary = held ? held & HELD_BLOB : column->type.kind == DB_BINARY;
        for (uint32_t row = 0; !binary && row < chunk->rows; row++)
            if (!utf8_valid(chunk_cell(chunk, row, i))) {
                error_set(err, EILSEQ, "the text in column '%s' is not UTF-8", column->name);
                return error_hint(err, "convert it, or cast it to a binary type, in a query");
            }
    }
    return 0;
}

static int take_rows(struct row_sink *sink, struct error *err)
{
    struct slice *slice = (struct slice *)sink;
    struct chunk *chunk = sink->chunk;
    struct row_block block;
    if (chunk_index(chunk, err) < 0 || check_text(slice, chunk, err) < 0 ||
        row_file_put(slice->rows, chunk, &block, err) < 0)
        return -1;
    for (uint32_t i = 0; i < chunk->width; i++)
        if (is_judged(sink->columns[i].type.kind))
            judge_column(&slice->evidence[i], &(struct judge_hints){}, chunk, i, false);
    uint64_t stretch = block.offset / WRITE_BEHIND;
    if (slice->rows->lasting && stretch != (block.offset + block.size) / WRITE_BEHIND)
        sync_file_range(slice->rows->data_fd, (off_t)(stretch * WRITE_BEHIND), WRITE_BEHIND, SYNC_FILE_RANGE_WRITE);
    chunk->run->control->rows_in += chunk->rows;
    return buffer_append(&slice->blocks, &chunk->run->memory, &block, sizeof block, err);
}

static int fetch_slice(void *context, unsigned worker, struct error *err)
{
    struct slice *slice = (struct slice *)context + worker;
    return database_fetch(slice->db, slice->sql, slice->origin->columns.count, &slice->sink, err);
}

/* In SQLite the values overrule the declaration. Only dates have no class of their own. */
static struct db_type as_held(struct db_type declared, uint8_t held)
{
    if (held & HELD_BLOB)
        return db_type_of(DB_BINARY);
    if (held == HELD_TEXT && db_kind_family(declared.kind) == TYPE_DATE)
        return declared;
    if (held & HELD_TEXT)
        return db_type_of(DB_TEXT);
    return db_type_of(held == HELD_INTEGER ? DB_INTEGER : held == HELD_REAL ? DB_DOUBLE : DB_AFFINITY);
}

/* A column with a value that the engine cannot read, such as Infinity, is text; it keeps its declaration. */
static struct type settle_type(struct db_type declared, uint8_t held, const struct evidence *evidence)
{
    struct db_type stored = held ? as_held(declared, held) : declared;
    struct type expected = db_type_to_engine(&stored);
    if (expected.kind == TYPE_TEXT)
        return expected;
    struct type found = judge_verdict(evidence, &(struct judge_hints){.decimal = '.', .forced = expected.kind});
    if (found.kind == TYPE_DATE && !held) {
        found.has_time |= expected.has_time;
        found.has_zone |= expected.has_zone;
    }
    if (found.kind != TYPE_DATE || !found.has_time || expected.has_time)
        memcpy(found.declared, expected.declared, held && found.kind != expected.kind ? 0 : sizeof found.declared);
    return found;
}

static void settle_types(struct origin *origin, const struct slice *slices, unsigned count,
                         const struct schema *earlier)
{
    for (uint32_t i = 0; i < origin->schema.count; i++) {
        struct evidence evidence = {};
        uint8_t held = 0;
        for (const struct slice *slice = slices; slice < slices + count; slice++) {
            judge_merge(&evidence, &slice->evidence[i]);
            held |= slice->sink.held[i];
        }
        struct db_type declared = origin->columns.items[i].type;
        struct type type = settle_type(declared, held, &evidence);
        if (is_judged(declared.kind) && !evidence.seen && (earlier || declared.kind == DB_ANY))
            type = (struct type){.kind = TYPE_EMPTY};
        origin->schema.columns[i].type = earlier ? type_unify(&type, &earlier->columns[i].type) : type;
        origin->schema.columns[i].provisional = false;
    }
}

int team_fetch(const struct team *team, struct origin *origin, struct row_file *rows, const struct schema *earlier,
               struct error *err)
{
    struct run *run = origin->db->run;
    const char *conditions[IMPORT_MAX_PARALLEL] = {nullptr};
    unsigned count = 1;
    if (team->count > 1 ? origin_split(origin, conditions, &count, err) < 0
                        : origin->spec->split_by &&
                              origin_column(origin, origin->spec->split_by, &(struct origin_column){}, err) < 0)
        return -1;
    struct slice *slices = run_array(run, struct slice, count, err);
    for (unsigned i = 0; slices && i < count; i++) {
        slices[i] = (struct slice){.sink = {.columns = origin->columns.items, .take = take_rows},
                                   .db = team->sessions[i],
                                   .sql = origin_select(origin, origin->list, conditions[i]),
                                   .origin = origin,
                                   .rows = rows};
        if (!(slices[i].sink.held = run_array(run, uint8_t, rows->width, err)) ||
            !(slices[i].evidence = run_array(run, struct evidence, rows->width, err)))
            return -1;
    }
    run->threads = count; /* they mostly wait for the server, so their number is not that of the CPUs */
    if (!slices || pad_check(&origin->db->pad, err) < 0 || run_parallel(run, count, fetch_slice, slices, err) < 0)
        return -1;
    for (const struct slice *slice = slices; slice < slices + count; slice++)
        if (row_file_list(rows, (struct row_block *)slice->blocks.data, slice->blocks.size / sizeof(struct row_block),
                          err) < 0)
            return -1;
    run_count(run, "slices", nullptr, count);
    settle_types(origin, slices, count, earlier);
    return 0;
}
