/* A table or view of a SQLite file. One statement reads it all, so the rows are those of one moment.
 * Any column may hold values of any class, so its type is judged from the cells and corrected by the classes met. */
#include <math.h>

#include "engine/input/formats/inner_table.h"
#include "engine/input/formats/sqlite_file.h"
#include "engine/input/utf8.h"
#include "engine/value/number.h"

#define NUMBER_BOUND 40
#define STEPS_BETWEEN_CHECKS 10000

enum { MARK_TEXT = 1, MARK_BLOB = 2, MARK_REAL = 4 };

struct database {
    sqlite3 *db;
    sqlite3_stmt *rows;
    bool ended;
};

static bool sqlite_recognise(struct span head, bool named)
{
    static const char magic[] = "SQLite format 3";
    (void)named; /* other programs' files are called .db too */
    return head.size >= sizeof magic && memcmp(head.data, magic, sizeof magic) == 0;
}

static json_t *sqlite_list_tables(const struct part *part)
{
    struct error ignored; /* opening the dataset reports it */
    sqlite3 *db = sqlite_file_open(part->path, &ignored);
    json_t *names = db ? sqlite_file_tables(db, &ignored) : NULL;
    sqlite3_close(db);
    return names;
}

static int is_cancelled(void *run)
{
    return ((struct run *)run)->control->cancelled || ((struct run *)run)->failed;
}

static int prepare_rows(struct cursor *cursor, struct database *self, struct error *err)
{
    json_t *names = sqlite_file_tables(self->db, err);
    int table = names ? inner_table_pick(cursor, names, err) : -1;
    if (table >= 0) {
        /* An index that covers the table would give the rows in its own order. */
        char *query = sqlite3_mprintf("SELECT * FROM \"%w\" NOT INDEXED",
                                      json_string_value(json_array_get(names, (size_t)table)));
        if (!query)
            table = error_no_memory(err);
        else if (sqlite3_prepare_v2(self->db, query, -1, &self->rows, NULL) != SQLITE_OK)
            table = sqlite_file_error(self->db, err);
        sqlite3_free(query);
    }
    json_decref(names);
    return table < 0 ? -1 : 0;
}

/* SQLite's rule for the declared types under which it stores every number as text. */
static bool has_text_affinity(const char *declared)
{
    return declared && !strcasestr(declared, "INT") &&
           (strcasestr(declared, "CHAR") || strcasestr(declared, "CLOB") || strcasestr(declared, "TEXT"));
}

static int sqlite_open(struct cursor *cursor, struct error *err)
{
    struct database *self = cursor->state;
    if (cursor->source.compression)
        return error_set(err, EINVAL, "a SQLite file cannot be read while it is compressed");
    if (!(self->db = sqlite_file_open(cursor->source.part->path, err)) || prepare_rows(cursor, self, err) < 0)
        return -1;
    sqlite3_progress_handler(self->db, STEPS_BETWEEN_CHECKS, is_cancelled, cursor->run);
    sqlite3_limit(self->db, SQLITE_LIMIT_LENGTH, (int)memory_record_limit(cursor->run->control->budget));
    for (int i = 0; i < sqlite3_column_count(self->rows); i++) {
        struct column column = {.name = sqlite3_column_name(self->rows, i)};
        if (has_text_affinity(sqlite3_column_decltype(self->rows, i)))
            column.type.kind = TYPE_TEXT;
        if (!column.name)
            return error_no_memory(err);
        if (schema_add(&cursor->schema, &cursor->arena, &column, err) < 0)
            return -1;
    }
    return 0;
}

static char *put_real(char *to, double real)
{
    if (isinf(real)) /* as SQLite's quote() spells it */
        return stpcpy(to, real < 0 ? "-9.0e+999" : "9.0e+999");
    return double_print(to, real);
}

/* Adds one cell and a comma. Returns 0 if it is text that is not UTF-8. */
static int add_value(struct batch *batch, uint32_t field, sqlite3_value *value, struct error *err)
{
    struct chunk *chunk = batch->chunk;
    int class = value ? sqlite3_value_type(value) : SQLITE_NULL;
    struct span bytes = {0};
    if (class == SQLITE_TEXT || class == SQLITE_BLOB) {
        bytes.data = class == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : sqlite3_value_blob(value);
        bytes.size = (size_t)sqlite3_value_bytes(value);
        if (!bytes.data && (bytes.size || class == SQLITE_TEXT))
            return error_no_memory(err);
        batch->marks[field] |= class == SQLITE_TEXT ? MARK_TEXT : MARK_BLOB;
    }
    batch->marks[field] |= class == SQLITE_FLOAT ? MARK_REAL : 0;
    char *start = chunk_reserve(chunk, CELL_BOUND(bytes.size) + NUMBER_BOUND, err), *to = start;
    if (!start)
        return -1;
    if (class == SQLITE_INTEGER)
        to = integer_print(to, sqlite3_value_int64(value));
    else if (class == SQLITE_FLOAT)
        to = put_real(to, sqlite3_value_double(value));
    else if (class != SQLITE_NULL)
        to = cell_encode(to, bytes);
    *to++ = ',';
    chunk->size += (size_t)(to - start);
    return class != SQLITE_TEXT || utf8_valid((struct span){start, (size_t)(to - start)});
}

static int add_row(const struct cursor *cursor, struct batch *batch, struct error *err)
{
    const struct database *self = cursor->state;
    struct chunk *chunk = batch->chunk;
    size_t start = chunk->size;
    uint64_t line = batch->lines++;
    for (uint32_t field = 0; field < chunk->width; field++) {
        bool wanted = !cursor->wanted || cursor->wanted[field];
        int status = add_value(batch, field, wanted ? sqlite3_column_value(self->rows, (int)field) : NULL, err);
        if (status < 0)
            return -1;
        if (status == 0) {
            struct span text = {chunk->text + start, chunk->size - start - 1};
            chunk->size = start;
            error_format(err, EILSEQ, "the text in column '%s' is not UTF-8", cursor->schema.columns[field].name);
            return batch_reject(batch, line, text, err);
        }
    }
    chunk->text[chunk->size - 1] = '\n';
    if (batch_place_row(batch, line, err) < 0)
        return -1;
    chunk->rows++;
    return 0;
}

static int sqlite_take(struct cursor *cursor, struct batch *batch, struct error *err)
{
    struct database *self = cursor->state;
    while (!self->ended && batch->chunk->size < CHUNK_BYTES) {
        int code = sqlite3_step(self->rows);
        self->ended = code != SQLITE_ROW;
        if (code != SQLITE_ROW && code != SQLITE_DONE)
            return run_check(cursor->run, err) < 0 ? -1 : sqlite_file_error(self->db, err);
        if (code == SQLITE_ROW && add_row(cursor, batch, err) < 0)
            return -1;
    }
    return batch->lines > 0;
}

static void sqlite_close(struct cursor *cursor)
{
    struct database *self = cursor->state;
    sqlite3_finalize(self->rows);
    sqlite3_close(self->db);
}

static void sqlite_amend(struct type *type, unsigned marks)
{
    bool numbers = type->kind == TYPE_INTEGER || type->kind == TYPE_NUMBER;
    if (marks & MARK_BLOB)
        *type = (struct type){.kind = TYPE_TEXT, .flavor = FLAVOR_BINARY};
    else if (numbers && marks & MARK_TEXT)
        *type = (struct type){.kind = TYPE_TEXT, .mostly = TYPE_NUMBER};
    else if (numbers)
        type->ambiguous = type->decimal_comma = false;
}

const struct reader sqlite_reader = {
    .name = "sqlite",
    .extensions = "sqlite sqlite3 db db3",
    .state_size = sizeof(struct database),
    .recognise = sqlite_recognise,
    .list_tables = sqlite_list_tables,
    .open = sqlite_open,
    .take = sqlite_take,
    .close = sqlite_close,
    .amend = sqlite_amend,
};
