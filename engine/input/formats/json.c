/* JSON Lines, and JSON: an array of objects, or objects one after another however they are laid out.
 * Lines are cut at line ends. JSON is cut after a whole object, found by a quick pass over brackets, so neither is ever
 * loaded whole and both are parsed by all workers. Columns are the keys, in order of first appearance. */
#include <xxhash.h>

#include "engine/codec/json_string.h"
#include "engine/input/formats/json_kernel.h"
#include "engine/input/names.h"
#include "engine/input/utf8.h"

#define EXCERPT_BYTES 20

/* What may come next in a JSON file; batch->note[0] has it for the start of a batch. */
enum expecting { EXPECT_OBJECTS, EXPECT_FIRST_ITEM, EXPECT_COMMA, EXPECT_ITEM, EXPECT_NOTHING };

struct json_state {
    uint32_t *fields; /* open addressing by the hash of a column's name: its field plus one, or 0 */
    uint32_t mask;
    struct names names;  /* in a later part, whose keys may be in another case; else empty */
    enum expecting next; /* for take */
};

static uint32_t *find_slot(const struct cursor *cursor, struct span name)
{
    const struct json_state *state = cursor->state;
    for (uint64_t hash = XXH3_64bits(name.data, name.size);; hash++) {
        uint32_t *slot = &state->fields[hash & state->mask];
        if (!*slot || span_equal(span_of(cursor->schema.columns[*slot - 1].name), name))
            return slot;
    }
}

static int index_columns(struct cursor *cursor, struct error *err)
{
    struct json_state *state = cursor->state;
    while (state->mask < 2 * cursor->schema.count)
        state->mask = state->mask * 2 + 1;
    if (!(state->fields = arena_array(&cursor->arena, uint32_t, state->mask + 1, err)))
        return -1;
    for (uint32_t i = 0; i < cursor->schema.count; i++)
        *find_slot(cursor, span_of(cursor->schema.columns[i].name)) = i + 1;
    return cursor->first ? names_index(&state->names, &cursor->schema, err) : 0;
}

static void json_close(struct cursor *cursor)
{
    names_release(&((struct json_state *)cursor->state)->names);
}

/* Puts a key's name in rows->key, with a NUL after it. Returns as json_add_row does. */
static int decode_key(struct json_rows *rows, const struct json_token *key, struct span *name, struct error *err)
{
    if (buffer_reserve(&rows->key, &rows->cursor->run->memory, key->text.size, err) < 0)
        return -1;
    char *end = json_string_unescape(rows->key.data, key->text);
    if (!end || memchr(rows->key.data, '\0', (size_t)(end - rows->key.data)))
        return json_scan_fail(&rows->scan, key->text.data, "a key has a NUL or half of a surrogate pair") != nullptr;
    *end = '\0';
    *name = (struct span){rows->key.data, (size_t)(end - rows->key.data)};
    return 1;
}

int json_find_field(struct json_rows *rows, const struct json_token *key, uint32_t *field, struct error *err)
{
    const struct json_state *state = rows->cursor->state;
    struct span name = key->text;
    uint32_t slot = key->escapes ? 0 : *find_slot(rows->cursor, name);
    int status = slot ? 1 : decode_key(rows, key, &name, err);
    if (status <= 0)
        return status;
    if (!slot)
        slot = *find_slot(rows->cursor, name);
    if (!slot && (slot = (uint32_t)(names_find(&state->names, name.data) + 1)))
        rows->members[slot - 1].alias = *key;
    *field = slot ? slot - 1 : rows->cursor->schema.count;
    return slot || batch_add_column(rows->batch, name, err) == 0 ? 1 : -1;
}

int json_repeat_field(struct json_rows *rows, uint32_t field, const char *at, struct error *err)
{
    const struct json_token *alias = &rows->members[field].alias;
    if (!alias->text.data)
        return json_scan_fail(&rows->scan, at, "an object has the same key twice") != nullptr;
    struct span name;
    int status = decode_key(rows, alias, &name, err);
    return status > 0 && batch_add_column(rows->batch, name, err) < 0 ? -1 : status;
}

/* Release rows->key afterwards. */
static int rows_open(struct json_rows *rows, const struct cursor *cursor, struct batch *batch, bool multiline,
                     struct error *err)
{
    size_t members = (cursor->schema.count + 1) * sizeof *rows->members;
    size_t size = members + (cursor->schema.count + 2) * sizeof *rows->leads;
    if (buffer_reserve(&batch->scratch, &cursor->run->memory, size, err) < 0)
        return -1;
    char *room = memset(batch->scratch.data, 0, size);
    *rows = (struct json_rows){.cursor = cursor,
                               .batch = batch,
                               .scan = {.multiline = multiline},
                               .members = (struct json_member *)room,
                               .leads = (struct json_lead *)(room + members)};
    ((char *)batch->morsel.text.data)[batch->morsel.text.size] = '\0';
    return 0;
}

static int refuse_syntax(const struct json_scan *scan, struct error *err)
{
    size_t shown = 0;
    while (shown < EXCERPT_BYTES && scan->failed_at[shown] >= ' ' && scan->failed_at[shown] <= '~')
        shown++;
    if (shown)
        error_format(err, EBADMSG, "bad JSON at '%.*s': %s", (int)shown, scan->failed_at, scan->problem);
    else
        error_format(err, EBADMSG, "bad JSON: %s", scan->problem);
    if (!scan->multiline && (*scan->failed_at == '\n' || *scan->failed_at == '{'))
        error_hint(err, "JSON Lines has one object on each line; \"format\":\"json\" reads other layouts");
    return -1;
}

/* Adds the object at *at, and returns as json_add_row does. In JSON Lines it passes over the rest of the line too. */
static int add_row(struct json_rows *rows, const char **at, const char *end, uint64_t line, struct error *err)
{
    struct chunk *chunk = rows->batch->chunk;
    size_t size = chunk->size;
    int status = batch_place_row(rows->batch, line, err) < 0 ? -1 : SIMD_CALL(json_add_row)(rows, at, err);
    if (status <= 0 || rows->scan.multiline)
        return status;
    *at = json_scan_space(&rows->scan, *at);
    if (**at == '\n' || *at == end)
        return 1;
    chunk->size = size;
    chunk->rows--;
    json_scan_fail(&rows->scan, *at, "there is more on the line after the object");
    return 0;
}

static struct span line_at(const char *start, const char *end)
{
    const char *line_end = memchr(start, '\n', (size_t)(end - start));
    return (struct span){start, (size_t)((line_end ? line_end : end) - start)};
}

static int add_lines(struct json_rows *rows, struct span text, struct error *err)
{
    const char *end = text.data + text.size;
    bool all_utf8 = utf8_valid(text);
    uint64_t line = 0;
    for (const char *start = text.data, *at; start < end; start = at + 1, line++) {
        at = json_scan_space(&rows->scan, start);
        if (*at == '\n' || at == end)
            continue;
        bool utf8 = all_utf8 || utf8_valid(line_at(start, end));
        int status = utf8 ? add_row(rows, &at, end, line, err) : 0;
        if (status < 0)
            return -1;
        if (status > 0)
            continue;
        struct span bad = line_at(start, end);
        at = start + bad.size;
        bad.size -= at[-1] == '\r';
        utf8 ? refuse_syntax(&rows->scan, err) : utf8_refuse(err);
        if (batch_reject(rows->batch, line, bad, err) < 0)
            return -1;
    }
    rows->batch->lines = line;
    return 0;
}

/* The array or object, valid or not, that starts here; failing that, all the rest. */
static struct span item_at(const char *start, const char *end)
{
    struct span rest = {start, (size_t)(end - start)};
    size_t size = *start == '{' || *start == '[' ? SIMD_CALL(json_split)(rest, true, &(bool){false}) : 0;
    return size ? (struct span){start, size} : rest;
}

/* Adds or rejects the item at *at, which is on `line`, and passes over it. */
static int add_item(struct json_rows *rows, const char **at, const char *end, uint64_t line, bool all_utf8,
                    struct error *err)
{
    const char *start = *at;
    bool utf8 = all_utf8 || utf8_valid(item_at(start, end));
    int status = utf8 ? add_row(rows, at, end, line, err) : 0;
    if (status)
        return status;
    struct span bad = item_at(start, end);
    struct json_token token;
    const char *scalar_end =
        *start == '{' || *start == '[' ? nullptr : json_scan_scalar(&(struct json_scan){}, start, &token);
    bool whole = scalar_end || ((*start == '{' || *start == '[') && SIMD_CALL(json_split)(bad, true, &(bool){false}));
    bad.size = scalar_end ? (size_t)(scalar_end - start) : bad.size;
    *at = start + bad.size;
    utf8 ? refuse_syntax(&rows->scan, err) : utf8_refuse(err);
    line += utf8 ? SIMD_CALL(json_count_lines)(start, rows->scan.failed_at) : 0;
    return whole ? batch_reject(rows->batch, line, bad, err) : batch_fail(line, err);
}

static int add_items(struct json_rows *rows, struct span text, struct error *err)
{
    const char *at = text.data, *end = at + text.size, *counted = at;
    enum expecting next = (enum expecting)rows->batch->note[0];
    bool all_utf8 = utf8_valid(text);
    uint64_t line = 0;
    while ((at = json_scan_space(&rows->scan, at)) < end) {
        if (*at == ',' && next == EXPECT_COMMA) {
            next = EXPECT_ITEM;
            at++;
            continue;
        }
        line += SIMD_CALL(json_count_lines)(counted, at);
        counted = at;
        if (*at == ']' && (next == EXPECT_COMMA || next == EXPECT_FIRST_ITEM)) {
            next = EXPECT_NOTHING;
            at++;
        } else if (*at == ']' && next == EXPECT_ITEM) {
            error_format(err, EBADMSG, "bad JSON: there is a comma after the last item");
            return batch_fail(line, err);
        } else if (next == EXPECT_COMMA || next == EXPECT_NOTHING) {
            error_format(err, EBADMSG, "bad JSON: %s",
                         next == EXPECT_COMMA ? "a comma or a closing bracket is expected"
                                              : "there is more after the array");
            return batch_fail(line, err);
        } else if (add_item(rows, &at, end, line, all_utf8, err) < 0) {
            return -1;
        } else if (next != EXPECT_OBJECTS) {
            next = EXPECT_COMMA;
        }
    }
    rows->batch->lines = line + SIMD_CALL(json_count_lines)(counted, end);
    rows->batch->lines_known = true;
    return 0;
}

static int parse(const struct cursor *cursor, struct batch *batch, bool multiline, struct error *err)
{
    struct json_rows rows;
    if (!batch->morsel.text.size)
        return 0;
    if (rows_open(&rows, cursor, batch, multiline, err) < 0)
        return -1;
    int status = (multiline ? add_items : add_lines)(&rows, batch->morsel.text, err);
    buffer_release(&rows.key);
    return status;
}

static int jsonl_parse(const struct cursor *cursor, struct batch *batch, struct error *err)
{
    return parse(cursor, batch, false, err);
}

static int json_parse(const struct cursor *cursor, struct batch *batch, struct error *err)
{
    return parse(cursor, batch, true, err);
}

static struct span after_space(struct span text)
{
    while (text.size && text.data[0] && strchr(" \t\r\n", text.data[0]))
        text = (struct span){text.data + 1, text.size - 1};
    return text;
}

static int json_open(struct cursor *cursor, struct error *err)
{
    struct json_state *state = cursor->state;
    struct span head, rest;
    do {
        if (source_peek(&cursor->source, 1, &head, err) < 0)
            return -1;
        rest = after_space(head);
        state->next = rest.size && rest.data[0] == '[' ? EXPECT_FIRST_ITEM : EXPECT_OBJECTS;
        cursor->line += SIMD_CALL(json_count_lines)(head.data, rest.data);
        source_skip(&cursor->source, head.size - rest.size + (state->next == EXPECT_FIRST_ITEM));
    } while (head.size && !rest.size);
    return index_columns(cursor, err);
}

static int json_take(struct cursor *cursor, struct batch *batch, struct error *err)
{
    struct json_state *state = cursor->state;
    size_t limit = memory_record_limit(cursor->run->control->budget), size = 0;
    bool closed = false, has_item = false, in_array = state->next == EXPECT_FIRST_ITEM || state->next == EXPECT_COMMA;
    for (size_t wanted = CHUNK_BYTES; !size; wanted = MIN(2 * wanted, limit + 1)) {
        struct span text;
        if (source_peek(&cursor->source, wanted, &text, err) < 0)
            return -1;
        if (!text.size)
            return in_array ? error_set(err, EBADMSG, "the file is cut off: its array is not closed") : 0;
        text.size = MIN(text.size, wanted);
        size = SIMD_CALL(json_split)(text, false, &closed);
        has_item = size > 0;
        if (!size && (text.size < wanted || !after_space(text).size))
            size = text.size;
        else if (!size && source_check_record(&cursor->source, text.size, err) < 0)
            return -1;
    }
    batch->note[0] = state->next;
    if (in_array)
        state->next = closed ? EXPECT_NOTHING : has_item ? EXPECT_COMMA : state->next;
    return source_take_bytes(&cursor->source, &batch->morsel, size, err);
}

/* Whether the text starts with an opening bracket, and then with one of these bytes. */
static bool opens_with(struct span text, char bracket, const char *then)
{
    text = after_space(text);
    if (!text.size || text.data[0] != bracket)
        return false;
    text = after_space((struct span){text.data + 1, text.size - 1});
    return !text.size || (text.data[0] && strchr(then, text.data[0]));
}

/* Many a .json file holds JSON Lines, and some .jsonl files an array, so the content decides between the two. */
static bool json_recognise(struct span head, bool named)
{
    if (!opens_with(head, '{', "\"}"))
        return named || opens_with(head, '[', "{]");
    head = after_space(head);
    struct span line = line_at(head.data, head.data + head.size);
    size_t first = SIMD_CALL(json_split)(head, true, &(bool){false});
    if (line.size == head.size && !first)
        return named;
    /* An object that is never closed is a bad line, if the next line starts another. */
    if (!first && opens_with((struct span){head.data + line.size, head.size - line.size}, '{', "\"}"))
        return false;
    return !first || first > line.size || after_space((struct span){head.data + first, line.size - first}).size;
}

static bool jsonl_recognise(struct span head, bool named)
{
    if (opens_with(head, '{', "\"}"))
        return (named && !memmem(head.data, head.size, "}\r{", 3)) || !json_recognise(head, false);
    return named && !opens_with(head, '[', "{]");
}

/* JSON says which values are numbers, so a string of digits stays text. A column with no strings is JSON text. */
static void json_amend(struct type *type, unsigned marks)
{
    bool numeric = type->kind == TYPE_INTEGER || type->kind == TYPE_NUMBER;
    if (numeric && (marks & JSON_MARK(TOKEN_STRING))) {
        type->kind = TYPE_TEXT;
        type->mostly = TYPE_NUMBER;
        type->plain = false;
    } else if (type->kind == TYPE_TEXT && marks && !(marks & (JSON_MARK(TOKEN_STRING) | JSON_MARK_NULL_MARKER))) {
        type->flavor = marks == JSON_MARK(TOKEN_BOOLEAN) ? FLAVOR_BOOLEAN : FLAVOR_JSON;
    }
}

const struct reader jsonl_reader = {
    .name = "jsonl",
    .extensions = "jsonl ndjson",
    .text = true,
    .gains_columns = true,
    .state_size = sizeof(struct json_state),
    .recognise = jsonl_recognise,
    .open = index_columns,
    .parse = jsonl_parse,
    .close = json_close,
    .amend = json_amend,
};

const struct reader json_reader = {
    .name = "json",
    .extensions = "json",
    .text = true,
    .gains_columns = true,
    .state_size = sizeof(struct json_state),
    .recognise = json_recognise,
    .open = json_open,
    .take = json_take,
    .parse = json_parse,
    .close = json_close,
    .amend = json_amend,
};
