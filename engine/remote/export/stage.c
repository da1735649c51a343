#include "engine/remote/export/stage.h"

static void close_rows(void *rows)
{
    row_file_close(rows);
}

struct staged *staged_new(struct arena *arena, const struct schema *schema, struct error *err)
{
    struct staged *staged = arena_array(arena, struct staged, 1, err);
    if (!staged)
        return nullptr;
    staged->rows = ROW_FILE_CLOSED;
    staged->columns = (struct db_columns){arena_array(arena, struct db_column, schema->count, err), schema->count};
    staged->profiles = arena_array(arena, struct profile, schema->count, err);
    if (!staged->columns.items || !staged->profiles || arena_defer(arena, close_rows, &staged->rows, err) < 0)
        return nullptr;
    for (uint32_t i = 0; i < schema->count; i++)
        staged->columns.items[i] = (struct db_column){schema->columns[i].name, db_type_of(DB_ANY)};
    return staged;
}

struct staging {
    struct staged *staged;
    struct fitting *fittings;
    struct turnstile gate;
    struct stager {
        struct profile *profiles;
        size_t longest_row;
    } CACHE_ALIGNED workers[RUN_MAX_THREADS];
};

static int fit_rows(const struct staging *staging, struct stager *stager, const struct chunk *chunk, struct chunk *out,
                    struct error *err)
{
    for (uint32_t row = 0; row < chunk->rows; row++) {
        char *start = chunk_reserve(out, FIT_BOUND(chunk_cells(chunk, row, 0, chunk->width).size, chunk->width), err);
        char *to = start;
        for (uint32_t i = 0; to && i < chunk->width; i++)
            if ((to = fit_cell(to, chunk_cell(chunk, row, i), &staging->fittings[i], &stager->profiles[i], err)))
                *to++ = ',';
        if (!to)
            return chunk_locate(chunk, row, err);
        to[-1] = '\n';
        out->size += (size_t)(to - start);
        stager->longest_row = MAX(stager->longest_row, (size_t)(to - start));
    }
    out->rows = chunk->rows;
    return 0;
}

static bool fits_as_is(const struct staging *staging, struct stager *stager, const struct chunk *chunk)
{
    if (memchr(chunk->text, '\0', chunk->size))
        return false;
    for (uint32_t i = 0; i < chunk->width; i++)
        if (!fit_column_as_is(chunk, i, &staging->fittings[i], &stager->profiles[i]))
            return false;
    for (uint32_t row = 0; row < chunk->rows; row++)
        stager->longest_row = MAX(stager->longest_row, chunk_cells(chunk, row, 0, chunk->width).size + 1);
    return true;
}

static int write_fitted(struct staging *staging, unsigned worker, struct chunk *chunk, struct row_block *block,
                        struct error *err)
{
    struct stager *stager = &staging->workers[worker];
    struct row_file *rows = &staging->staged->rows;
    if (chunk_index(chunk, err) < 0 ||
        (!stager->profiles && !(stager->profiles = run_array(chunk->run, struct profile, chunk->width, err))))
        return -1;
    if (fits_as_is(staging, stager, chunk))
        return row_file_put(rows, chunk, block, err);
    struct chunk *out = chunk_new(chunk->run, worker, chunk->width, chunk->size + 4 * KIB, err);
    int status = out && fit_rows(staging, stager, chunk, out, err) == 0 ? row_file_put(rows, out, block, err) : -1;
    chunk_free(out);
    return status;
}

/* A failure waits its turn too, so that the first bad row is the one reported. */
static int stage_chunk(void *context, unsigned worker, struct chunk *chunk, struct error *err)
{
    struct staging *staging = context;
    struct row_block block;
    struct error waiting;
    bool written = write_fitted(staging, worker, chunk, &block, err) == 0;
    if (chunk_turn_enter(&staging->gate, chunk, written ? err : &waiting) < 0 || !written ||
        (block.rows && row_file_list(&staging->staged->rows, &block, 1, err) < 0))
        return -1;
    chunk_turn_leave(&staging->gate, chunk);
    return 0;
}

static enum db_kind kind_for_new_column(const struct type *source, const struct dialect *dialect)
{
    enum db_kind kind = db_type_from_engine(source).kind;
    return (kind == DB_TIMESTAMP || kind == DB_ZONED) && !dialect->types[kind].plain ? DB_INSTANT : kind;
}

int stage_rows(struct staged *staged, const struct plan *plan, struct run *run, const struct dialect *dialect,
               const struct notation *notation, struct error *err)
{
    uint32_t width = staged->columns.count;
    struct staging *staging = run_array(run, struct staging, 1, err);
    struct want *wants = run_array(run, struct want, width, err);
    if (!staging || !wants || !(staging->fittings = run_array(run, struct fitting, width, err)) ||
        row_file_open_temporary(&staged->rows, run, width, err) < 0)
        return -1;
    staging->staged = staged;
    for (uint32_t i = 0; i < width; i++) {
        struct db_column *target = &staged->columns.items[i];
        bool is_new = target->type.kind == DB_ANY;
        staging->fittings[i] = (struct fitting){&plan->schema.columns[i], target, notation, is_new};
        wants[i] = (struct want){i, is_new || db_kind_family(target->type.kind) != TYPE_TEXT ? USE_VALUE : USE_TEXT};
        if (is_new)
            target->type.kind = kind_for_new_column(&plan->schema.columns[i].type, dialect);
    }
    struct stream *stream = plan_open_exact(plan, run, wants, width, err);
    int status = stream ? stream_drain(stream, stage_chunk, staging, err) : -1;
    stream_close(stream);
    for (const struct stager *stager = staging->workers; stager < staging->workers + run->threads; stager++) {
        for (uint32_t i = 0; stager->profiles && i < width; i++)
            profile_merge(&staged->profiles[i], &stager->profiles[i]);
        staged->longest_row = MAX(staged->longest_row, stager->longest_row);
    }
    run->control->work_total += staged->rows.size;
    return status;
}

/* Where the source declares no size, a column is made roomy, so that later rows fit too. */
#define ROOMY_DIGITS 38
#define ROOMY_LENGTH 255

static const char *declare_decimal(const struct db_type *declared, const struct profile *profile,
                                   const struct dialect *dialect, struct pad *pad)
{
    const struct type_name *name = &dialect->types[DB_DECIMAL];
    bool sized = declared->kind == DB_DECIMAL && declared->length != DB_UNLIMITED;
    int32_t scale = MAX(profile->scale, sized ? declared->scale : 0);
    int32_t digits = scale + MAX(profile->whole, sized ? declared->length - declared->scale : 0);
    if ((!sized && name->plain) || !name->sized || digits > name->most || scale > dialect->most_scale)
        return name->plain;
    return pad_printf(pad, "%s(%d,%d)", name->sized, sized ? digits : MAX(digits, MIN(ROOMY_DIGITS, name->most)),
                      scale);
}

static const char *declare_string(enum db_kind kind, const struct db_type *declared, const struct profile *profile,
                                  bool is_key, const struct dialect *dialect, struct pad *pad)
{
    const struct type_name *name = &dialect->types[kind];
    bool as_declared =
        declared->kind == DB_TEXT && declared->length <= ROOMY_LENGTH && profile->longest <= (size_t)declared->length;
    size_t length = as_declared ? (size_t)declared->length : MAX(profile->longest, ROOMY_LENGTH);
    if (!name->sized || length > (size_t)name->most || !(as_declared || is_key || dialect->sizes_text))
        return name->plain;
    return pad_printf(pad, "%s(%zu%s)", name->sized, length,
                      kind == DB_TEXT && dialect->length_unit ? dialect->length_unit : "");
}

/* nullptr if the dialect has no type of this kind that holds the values. */
static const char *declare_as(enum db_kind kind, const struct db_type *declared, const struct profile *profile,
                              bool is_key, const struct dialect *dialect, struct pad *pad)
{
    const struct type_name *name = &dialect->types[kind];
    if (kind == DB_TEXT || kind == DB_BINARY)
        return declare_string(kind, declared, profile, is_key, dialect, pad);
    if (profile->odd && dialect->family != DIALECT_POSTGRES) /* it alone has NaN, Infinity and years BC */
        return nullptr;
    if (kind == DB_DECIMAL)
        return declare_decimal(declared, profile, dialect, pad);
    bool timed = kind == DB_TIME || db_kind_family(kind) == TYPE_DATE;
    return (timed && profile->scale > name->most) || (kind == DB_DOUBLE && profile->beyond_double) ? nullptr
                                                                                                   : name->plain;
}

const char *staged_declare(struct staged *staged, uint32_t column, const struct type *source, bool is_key,
                           const struct dialect *dialect, struct pad *pad, struct error *err)
{
    struct db_column *target = &staged->columns.items[column];
    struct db_type declared = db_type_parse(source->declared);
    const char *name;
    while (!(name = declare_as(target->type.kind, &declared, &staged->profiles[column], is_key, dialect, pad))) {
        enum db_kind kind = target->type.kind;
        if (kind == DB_TEXT || kind == DB_BINARY) {
            error_set(err, EINVAL, "the server has no type that holds the column '%s'", target->name);
            return nullptr;
        }
        target->type.kind = kind == DB_INTEGER && dialect->types[DB_DECIMAL].sized ? DB_DECIMAL
                            : kind == DB_DECIMAL || kind == DB_REAL                ? DB_DOUBLE
                                                                                   : DB_TEXT;
    }
    return name;
}
