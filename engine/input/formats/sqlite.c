/* A table or view of a SQLite file, as it was at one moment. Any column may hold values of any class, so its type is
 * judged from the cells and corrected by the classes met.
 *
 * A large table with rowids is read in ranges of them, on several connections that are known to see the same moment.
 * A batch stops short of its range if the rows are far longer than those before; the next ones then make up for it. */
#include <math.h>

#include "engine/input/formats/inner_table.h"
#include "engine/input/formats/sqlite_file.h"
#include "engine/input/utf8.h"
#include "engine/value/number.h"

#define NUMBER_BOUND 40
#define STEPS_BETWEEN_CHECKS 10000
#define SMALL_FILE_BYTES MIB
#define MOST_LANES 8
#define FIRST_BATCH_ROWS 1024

enum { MARK_TEXT = 1, MARK_BLOB = 2, MARK_DECLARED_INTEGER = 4, MARK_DECLARED_REAL = 8 };
/* A batch's notes: whether it has a range, the range's ends, and the last rowid that it has covered. */
enum { NOTE_RANGED, NOTE_FIRST, NOTE_LAST, NOTE_REACHED };

struct lane {
    pthread_mutex_t lock; /* guards the rest */
    sqlite3 *db;
    sqlite3_stmt *range; /* the columns, and then the rowid */
};

struct database {
    sqlite3 *db;
    sqlite3_stmt *rows;
    uint8_t *declared; /* marks, by field */
    atomic_bool ended;

    struct lane lanes[MOST_LANES];
    unsigned lane_count;
    sqlite3_stmt *skip; /* finds where a range ends; nullptr if `rows` reads the whole table */
    atomic_int_fast64_t batch_rows;
    int64_t next_taken, next_stitched; /* rowids */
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
    json_t *names = db ? sqlite_file_tables(db, &ignored) : nullptr;
    sqlite3_close(db);
    return names;
}

static int is_cancelled(void *run)
{
    return ((struct run *)run)->control->cancelled || ((struct run *)run)->failed;
}

static sqlite3 *open_connection(const struct cursor *cursor, struct error *err)
{
    sqlite3 *db = sqlite_file_open(cursor->source.part->path, err);
    if (db) {
        sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, is_cancelled, cursor->run);
        sqlite3_limit(db, SQLITE_LIMIT_LENGTH, (int)memory_record_limit(cursor->run->control->budget));
    }
    return db;
}

/* The format takes the table's name. */
static int prepare(sqlite3 *db, const char *format, const char *table, sqlite3_stmt **out, struct error *err)
{
    char *query = sqlite3_mprintf(format, table);
    if (!query)
        return error_no_memory(err);
    int code = sqlite3_prepare_v2(db, query, -1, out, nullptr);
    sqlite3_free(query);
    return code == SQLITE_OK ? 0 : sqlite_file_error(db, err);
}

/* The answer to a query that gives one number, which is not negative; or -1. */
static int64_t ask(sqlite3 *db, const char *format, const char *table, struct error *err)
{
    sqlite3_stmt *statement;
    if (prepare(db, format, table, &statement, err) < 0)
        return -1;
    int64_t answer = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) & INT64_MAX
                                                           : sqlite_file_error(db, err);
    sqlite3_finalize(statement);
    return answer;
}

/* Fixes what a connection sees from now on. */
static int begin_reading(sqlite3 *db, struct error *err)
{
    static const char begin[] = "PRAGMA cache_size = -256; BEGIN; SELECT count(*) FROM sqlite_schema";
    return sqlite3_exec(db, begin, nullptr, nullptr, nullptr) == SQLITE_OK ? 0 : sqlite_file_error(db, err);
}

/* Returns 1 if the witness saw no commit while the lanes began, 0 if it did, or -1. */
static int begin_lanes(struct database *self, sqlite3 *witness, const char *table, struct error *err)
{
    static const char range[] = "SELECT *, _rowid_ FROM \"%w\" NOT INDEXED WHERE _rowid_ BETWEEN ? AND ?";
    int64_t before = ask(witness, "PRAGMA data_version", nullptr, err);
    if (before < 0 || begin_reading(self->db, err) < 0)
        return -1;
    bool same_columns = true;
    for (struct lane *lane = self->lanes; lane < self->lanes + self->lane_count; lane++) {
        if (begin_reading(lane->db, err) < 0 || prepare(lane->db, range, table, &lane->range, err) < 0)
            return -1;
        same_columns &= sqlite3_column_count(lane->range) == sqlite3_column_count(self->rows) + 1;
    }
    int64_t after = ask(witness, "PRAGMA data_version", nullptr, err);
    return after < 0 ? -1 : after == before && same_columns;
}

static int open_lanes(const struct cursor *cursor, struct database *self, const char *table, struct error *err)
{
    static const char has_rowids[] = "SELECT count(*) FROM pragma_table_list(%Q) WHERE type = 'table' AND NOT wr";
    static const char skip[] = "SELECT _rowid_ FROM \"%w\" NOT INDEXED WHERE _rowid_ >= ? LIMIT 1 OFFSET ?";
    if (cursor->run->threads == 1 || (uint64_t)cursor->source.part->status.st_size < SMALL_FILE_BYTES ||
        schema_find(&cursor->schema, "_rowid_") >= 0)
        return 0;
    int status = (int)ask(self->db, has_rowids, table, err);
    while (status > 0 && self->lane_count < MIN(cursor->run->threads, MOST_LANES)) {
        struct lane *lane = &self->lanes[self->lane_count++];
        *lane = (struct lane){PTHREAD_MUTEX_INITIALIZER, open_connection(cursor, err), nullptr};
        status = lane->db ? 1 : -1;
    }
    if (status <= 0)
        return status;
    sqlite3 *witness = open_connection(cursor, err);
    status = witness ? begin_lanes(self, witness, table, err) : -1;
    sqlite3_close(witness);
    self->batch_rows = FIRST_BATCH_ROWS;
    self->next_taken = self->next_stitched = INT64_MIN;
    return status <= 0 ? status : prepare(self->db, skip, table, &self->skip, err);
}

static bool declares(const char *declared, const char *const *words)
{
    while (declared && *words && !strcasestr(declared, *words))
        words++;
    return declared && *words;
}

/* Follows SQLite's rules of affinity. Under that of text, it stores every number as text. */
static int add_columns(struct cursor *cursor, struct database *self, struct error *err)
{
    int count = sqlite3_column_count(self->rows);
    if (!(self->declared = arena_array(&cursor->arena, uint8_t, count, err)))
        return -1;
    for (int i = 0; i < count; i++) {
        struct column column = {.name = sqlite3_column_name(self->rows, i)};
        const char *declared = sqlite3_column_decltype(self->rows, i);
        if (declares(declared, (const char *const[]){"INT", nullptr}))
            self->declared[i] = MARK_DECLARED_INTEGER;
        else if (declares(declared, (const char *const[]){"CHAR", "CLOB", "TEXT", nullptr}))
            column.type.kind = TYPE_TEXT;
        else if (declares(declared, (const char *const[]){"REAL", "FLOA", "DOUB", "NUMERIC", "DECIMAL", nullptr}))
            self->declared[i] = MARK_DECLARED_REAL;
        if (!column.name)
            return error_no_memory(err);
        if (schema_add(&cursor->schema, &cursor->arena, &column, err) < 0)
            return -1;
    }
    return 0;
}

static int sqlite_open(struct cursor *cursor, struct error *err)
{
    struct database *self = cursor->state;
    if (cursor->source.compression)
        return error_set(err, EINVAL, "a SQLite file cannot be read while it is compressed");
    if (!(self->db = open_connection(cursor, err)))
        return -1;
    json_t *names = sqlite_file_tables(self->db, err);
    int index = names ? inner_table_pick(cursor, names, err) : -1;
    const char *table = json_string_value(json_array_get(names, (size_t)index));
    /* An index that covers the table would give the rows in its own order. */
    bool opened = index >= 0 && prepare(self->db, "SELECT * FROM \"%w\" NOT INDEXED", table, &self->rows, err) == 0 &&
                  add_columns(cursor, self, err) == 0 && open_lanes(cursor, self, table, err) == 0;
    json_decref(names);
    return opened ? 0 : -1;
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
    struct span bytes = {};
    if (class == SQLITE_TEXT || class == SQLITE_BLOB) {
        bytes.data = class == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : sqlite3_value_blob(value);
        bytes.size = (size_t)sqlite3_value_bytes(value);
        if (!bytes.data && (bytes.size || class == SQLITE_TEXT))
            return error_no_memory(err);
        batch->marks[field] |= class == SQLITE_TEXT ? MARK_TEXT : MARK_BLOB;
    }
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

static int add_row(const struct cursor *cursor, struct batch *batch, sqlite3_stmt *rows, struct error *err)
{
    struct chunk *chunk = batch->chunk;
    size_t start = chunk->size;
    uint64_t line = batch->lines++;
    for (uint32_t field = 0; field < chunk->width; field++) {
        bool wanted = !cursor->wanted || cursor->wanted[field];
        int status = add_value(batch, field, wanted ? sqlite3_column_value(rows, (int)field) : nullptr, err);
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

/* Returns 1 with a row, 0 at the end, or -1. */
static int step(const struct cursor *cursor, sqlite3_stmt *statement, struct error *err)
{
    int code = sqlite3_step(statement);
    if (code == SQLITE_ROW || code == SQLITE_DONE)
        return code == SQLITE_ROW;
    return run_check(cursor->run, err) < 0 ? -1 : sqlite_file_error(sqlite3_db_handle(statement), err);
}

/* Adds rows until the chunk has `size` bytes, and returns 1; or returns 0 at the end, or -1. */
static int add_rows(const struct cursor *cursor, struct batch *batch, sqlite3_stmt *rows, size_t size,
                    struct error *err)
{
    int status = 1;
    while (batch->chunk->size < size && (status = step(cursor, rows, err)) > 0)
        if (add_row(cursor, batch, rows, err) < 0)
            return -1;
    return status;
}

/* Past the last range it gives more that are empty, until the stitching has reached the end. */
static int take_range(const struct cursor *cursor, struct database *self, struct batch *batch, struct error *err)
{
    sqlite3_bind_int64(self->skip, 1, self->next_taken);
    sqlite3_bind_int64(self->skip, 2, self->batch_rows);
    int found = step(cursor, self->skip, err);
    int64_t next = found > 0 ? sqlite3_column_int64(self->skip, 0) : INT64_MAX;
    sqlite3_reset(self->skip);
    if (found < 0)
        return -1;
    if (found && next <= self->next_taken)
        return error_set(err, EIO, "cannot read the SQLite file: its rows are out of order");
    batch->note[NOTE_RANGED] = true;
    batch->note[NOTE_FIRST] = (uint64_t)self->next_taken;
    batch->note[NOTE_LAST] = (uint64_t)(next - found);
    self->next_taken = next;
    return 1;
}

static int sqlite_take(struct cursor *cursor, struct batch *batch, struct error *err)
{
    struct database *self = cursor->state;
    memcpy(batch->marks, self->declared, cursor->schema.count);
    if (self->ended)
        return 0;
    if (self->skip)
        return take_range(cursor, self, batch, err);
    int status = add_rows(cursor, batch, self->rows, CHUNK_BYTES, err);
    self->ended = status <= 0;
    return status < 0 ? -1 : 1;
}

static int sqlite_parse(const struct cursor *cursor, struct batch *batch, struct error *err)
{
    struct database *self = cursor->state;
    if (!batch->note[NOTE_RANGED])
        return 0;
    struct lane *lane = &self->lanes[batch->worker % self->lane_count];
    pthread_mutex_lock(&lane->lock);
    sqlite3_bind_int64(lane->range, 1, (int64_t)batch->note[NOTE_FIRST]);
    sqlite3_bind_int64(lane->range, 2, (int64_t)batch->note[NOTE_LAST]);
    int status = add_rows(cursor, batch, lane->range, 4 * CHUNK_BYTES, err);
    batch->note[NOTE_REACHED] =
        status > 0 ? (uint64_t)sqlite3_column_int64(lane->range, (int)cursor->schema.count) : batch->note[NOTE_LAST];
    sqlite3_reset(lane->range);
    pthread_mutex_unlock(&lane->lock);
    if (batch->chunk->size)
        self->batch_rows = (int64_t)(1 + batch->chunk->rows * CHUNK_BYTES / batch->chunk->size);
    return MIN(status, 0);
}

static int sqlite_stitch(struct cursor *cursor, struct batch *batch, struct error *err)
{
    struct database *self = cursor->state;
    if (!batch->note[NOTE_RANGED])
        return 0;
    bool again = self->ended || (int64_t)batch->note[NOTE_FIRST] != self->next_stitched;
    if (again)
        batch_restart(batch);
    if (self->ended)
        return 1;
    batch->note[NOTE_FIRST] = (uint64_t)self->next_stitched;
    if (again && sqlite_parse(cursor, batch, err) < 0)
        return -1;
    self->ended = batch->note[NOTE_REACHED] == INT64_MAX;
    self->next_stitched = (int64_t)(batch->note[NOTE_REACHED] + 1);
    return again;
}

static void sqlite_close(struct cursor *cursor)
{
    struct database *self = cursor->state;
    for (struct lane *lane = self->lanes; lane < self->lanes + self->lane_count; lane++) {
        sqlite3_finalize(lane->range);
        sqlite3_close(lane->db);
    }
    sqlite3_finalize(self->skip);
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
    else if (type->kind == TYPE_EMPTY && marks & (MARK_DECLARED_INTEGER | MARK_DECLARED_REAL))
        *type = (struct type){.kind = marks & MARK_DECLARED_REAL ? TYPE_NUMBER : TYPE_INTEGER, .any_style = true};
}

const struct reader sqlite_reader = {
    .name = "sqlite",
    .extensions = "sqlite sqlite3 db db3",
    .state_size = sizeof(struct database),
    .recognise = sqlite_recognise,
    .list_tables = sqlite_list_tables,
    .open = sqlite_open,
    .take = sqlite_take,
    .parse = sqlite_parse,
    .stitch = sqlite_stitch,
    .close = sqlite_close,
    .amend = sqlite_amend,
};
