/* A byte key is its parts with commas between them. Cells and encodings both show where they end, so it is
 * unambiguous, and neighbouring cells of a chunk already are one. */
#include "engine/ops/hash/keys.h"

#include <sys/random.h>

#include "engine/ops/hash/keys_kernel.h"

static uint64_t secret[HASH_SECRET_WORDS];

static void choose_secret()
{
    uint64_t seed = 0;
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) < 0)
        seed = (uintptr_t)&seed;
    for (size_t i = 0; i < COUNT_OF(secret); i++)
        secret[i] = seed = hash_mix(seed + 1);
}

int key_batch_resize(struct key_batch *batch, struct run *run, uint32_t count, struct error *err)
{
    size_t row_size = sizeof *batch->codes + (batch->words ? 0 : sizeof *batch->spans) + sizeof *batch->blank;
    if (buffer_reserve(&batch->arrays, &run->memory, count * row_size, err) < 0)
        return -1;
    batch->count = count;
    batch->codes = (uint64_t *)batch->arrays.data;
    batch->spans = (struct span *)(batch->codes + count);
    batch->blank = (uint8_t *)(batch->spans + (batch->words ? 0 : count));
    memset(batch->blank, 0, count);
    return 0;
}

void key_batch_hash(struct key_batch *batch)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_secret);
    SIMD_CALL(hash_spans)(batch->spans, batch->count, secret, batch->codes);
}

void key_batch_release(struct key_batch *batch)
{
    buffer_release(&batch->arrays);
    buffer_release(&batch->bytes);
}

/* The cheapest form that one input's part allows. */
static enum key_form own_form(const struct key_part *part)
{
    const struct type *type = &part->type;
    bool by_value = part->mode == KEY_SQL || part->mode == (type->kind == TYPE_DATE ? KEY_DATE : KEY_NUMBER);
    if (part->ignore_case || part->trim || !(by_value || part->mode == KEY_TEXT))
        return KEY_FORM_ENCODED;
    if (type->kind == TYPE_TEXT)
        return part->mode == KEY_NUMBER ? KEY_FORM_ENCODED : KEY_FORM_CELL;
    if (type->plain && type->kind == TYPE_INTEGER)
        return KEY_FORM_INTEGER;
    if (type->plain && type->kind == TYPE_DATE)
        return KEY_FORM_DATE;
    if (type->plain && type->kind == TYPE_NUMBER && part->mode != KEY_SQL) /* SQL compares rounded values */
        return by_value ? KEY_FORM_DECIMAL : KEY_FORM_CELL;
    return KEY_FORM_ENCODED;
}

static enum key_form common_form(enum key_form a, enum key_form b, enum key_mode mode)
{
    if (a == b)
        return a;
    if (a == KEY_FORM_ENCODED || b == KEY_FORM_ENCODED || mode == KEY_SQL)
        return KEY_FORM_ENCODED;
    return mode == KEY_NUMBER ? KEY_FORM_DECIMAL : KEY_FORM_CELL;
}

static enum key_form choose_form(const struct key *keys, size_t count, uint32_t index)
{
    const struct key_part *first = nullptr;
    enum key_form form = KEY_FORM_CELL;
    for (size_t input = 0; input < count; input++) {
        const struct key_part *part = &keys[input].parts[index];
        if (part->type.kind == TYPE_EMPTY)
            continue;
        if (first && part->mode == KEY_SQL && part->type.flavor != first->type.flavor)
            return KEY_FORM_ENCODED;
        form = first ? common_form(form, own_form(part), part->mode) : own_form(part);
        first = first ? first : part;
    }
    return form;
}

int key_layout_init(struct key_layout *layout, struct arena *arena, const struct key *keys, size_t count,
                    enum key_blanks blanks, struct error *err)
{
    *layout = (struct key_layout){.count = keys[0].count, .blanks = blanks};
    if (!(layout->forms = arena_array(arena, enum key_form, layout->count + 1, err)))
        return -1;
    for (uint32_t i = 0; i < layout->count; i++)
        layout->forms[i] = choose_form(keys, count, i);
    layout->words = layout->count == 1 && (layout->forms[0] == KEY_FORM_INTEGER || layout->forms[0] == KEY_FORM_DATE);
    return 0;
}

/* The first part of a key whose parts are cells. */
static struct span leading_cell(struct span key)
{
    if (cell_is_quoted(key)) {
        bool inside = false;
        size_t size = 0;
        for (; size < key.size && (inside || key.data[size] != ','); size++)
            inside ^= key.data[size] == '"';
        return (struct span){key.data, size};
    }
    const char *comma = memchr(key.data, ',', key.size);
    return (struct span){key.data, comma ? (size_t)(comma - key.data) : key.size};
}

static size_t whole_digits(struct span number)
{
    const char *point = memchr(number.data, '.', number.size);
    return point ? (size_t)(point - number.data) : number.size;
}

static int compare_plain_numbers(struct span a, struct span b)
{
    bool a_negative = a.size && a.data[0] == '-', b_negative = b.size && b.data[0] == '-';
    if (a_negative != b_negative)
        return a_negative ? -1 : 1;
    size_t a_digits = whole_digits(a), b_digits = whole_digits(b);
    int order = a_digits == b_digits ? span_compare(a, b) : a_digits < b_digits ? -1 : 1;
    return a_negative ? (order < 0) - (order > 0) : order;
}

int key_layout_compare(const struct key_layout *layout, struct span a, struct span b)
{
    for (uint32_t i = 0; i < layout->count && layout->forms[i] != KEY_FORM_ENCODED; i++) {
        bool last = i + 1 == layout->count;
        bool number = layout->forms[i] == KEY_FORM_INTEGER || layout->forms[i] == KEY_FORM_DECIMAL;
        struct span x = last ? a : leading_cell(a), y = last ? b : leading_cell(b);
        int order = number ? compare_plain_numbers(x, y) : span_compare(x, y);
        if (order || last)
            return order;
        a = (struct span){a.data + x.size + 1, a.size - x.size - 1};
        b = (struct span){b.data + y.size + 1, b.size - y.size - 1};
    }
    return span_compare(a, b);
}

static struct span trim_decimal(struct span cell)
{
    if (cell.size && cell.data[cell.size - 1] == '0' && memchr(cell.data, '.', cell.size)) {
        while (cell.data[cell.size - 1] == '0')
            cell.size--;
        cell.size -= cell.data[cell.size - 1] == '.';
    }
    if (cell.size == 2 && cell.data[0] == '-' && cell.data[1] == '0')
        return (struct span){cell.data + 1, 1};
    return cell;
}

static bool lies_in_one_piece(const struct key_reader *reader)
{
    const struct key_layout *layout = reader->layout;
    for (uint32_t i = 0; i < layout->count; i++)
        if (layout->forms[i] >= KEY_FORM_DECIMAL || reader->fields[i] == FIELD_NULL ||
            reader->fields[i] != reader->fields[0] + i)
            return false;
    return layout->count > 0;
}

static void read_words(const struct key_reader *reader, const struct chunk *chunk, struct key_batch *batch)
{
    uint32_t field = reader->fields[0];
    bool nulls = true;
    if (field == FIELD_NULL)
        for (uint32_t row = 0; row < chunk->rows; row++)
            batch->codes[row] = KEY_WORD_NULL;
    else if (reader->layout->forms[0] == KEY_FORM_DATE)
        nulls = SIMD_CALL(date_words)(chunk, field, batch->codes);
    else
        nulls = SIMD_CALL(integer_words)(chunk, field, batch->codes);
    if (nulls && reader->layout->blanks != KEY_BLANK_NEVER)
        for (uint32_t row = 0; row < chunk->rows; row++)
            batch->blank[row] = batch->codes[row] == KEY_WORD_NULL;
}

static void read_in_place(const struct key_reader *reader, const struct chunk *chunk, struct key_batch *batch)
{
    const uint32_t first = reader->fields[0], count = reader->layout->count, rows = chunk->rows;
    const bool marks = reader->layout->blanks != KEY_BLANK_NEVER;
    struct span *restrict spans = batch->spans;
    uint8_t *restrict blank = batch->blank;
    for (uint32_t row = 0; row < rows; row++) {
        spans[row] = chunk_cells(chunk, row, first, count);
        blank[row] = marks && spans[row].size == count - 1;
    }
    if (count > 1 && reader->layout->blanks == KEY_BLANK_IF_ANY_NULL)
        for (uint32_t i = 0; i < count; i++)
            for (uint32_t row = 0; row < rows; row++)
                blank[row] |= !chunk_cell(chunk, row, first + i).size;
}

/* Writes one row's key and a comma at the end of `bytes`. Returns how many of its parts are null, or -1. */
static int assemble(const struct key_reader *reader, const struct chunk *chunk, uint32_t row, struct buffer *bytes,
                    struct error *err)
{
    int nulls = 0;
    for (uint32_t i = 0; i < reader->layout->count; i++) {
        const struct key_part *part = &reader->key->parts[i];
        enum key_form form = reader->layout->forms[i];
        struct span cell = {chunk->text, 0};
        if (reader->fields[i] != FIELD_NULL)
            cell = chunk_cell(chunk, row, reader->fields[i]);
        size_t bound = form == KEY_FORM_ENCODED ? key_bound(part, cell.size) : cell.size;
        if (buffer_reserve(bytes, &chunk->run->memory, bound + 1, err) < 0)
            return -1;
        char *to = bytes->data + bytes->size;
        if (form == KEY_FORM_ENCODED) {
            nulls += key_is_null(part, cell);
            to = key_encode(to, part, cell);
        } else {
            nulls += !cell.size;
            cell = form == KEY_FORM_DECIMAL ? trim_decimal(cell) : cell;
            to = copy_over(to, cell.data, cell.size);
        }
        *to++ = ',';
        bytes->size = (size_t)(to - bytes->data);
    }
    return nulls;
}

static int read_assembled(const struct key_reader *reader, const struct chunk *chunk, struct key_batch *batch,
                          struct error *err)
{
    const struct key_layout *layout = reader->layout;
    uint32_t most_nulls = layout->blanks == KEY_BLANK_IF_ANY_NULL   ? 0
                          : layout->blanks == KEY_BLANK_IF_ALL_NULL ? layout->count - 1
                                                                    : layout->count;
    batch->bytes.size = 0;
    if (buffer_reserve(&batch->bytes, &chunk->run->memory, 0, err) < 0)
        return -1;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        size_t start = batch->bytes.size;
        int nulls = assemble(reader, chunk, row, &batch->bytes, err);
        if (nulls < 0)
            return -1;
        batch->bytes.size -= layout->count > 0;
        batch->spans[row].size = batch->bytes.size - start;
        batch->blank[row] = (uint32_t)nulls > most_nulls;
    }
    const char *at = batch->bytes.data; /* only now has it stopped moving */
    for (uint32_t row = 0; row < chunk->rows; row++) {
        batch->spans[row].data = at;
        at += batch->spans[row].size;
    }
    return 0;
}

int key_reader_read(const struct key_reader *reader, struct chunk *chunk, struct key_batch *batch, struct error *err)
{
    batch->words = reader->layout->words;
    if (chunk_index(chunk, err) < 0 || key_batch_resize(batch, chunk->run, chunk->rows, err) < 0)
        return -1;
    if (batch->words) {
        read_words(reader, chunk, batch);
        return 0;
    }
    if (lies_in_one_piece(reader))
        read_in_place(reader, chunk, batch);
    else if (read_assembled(reader, chunk, batch, err) < 0)
        return -1;
    key_batch_hash(batch);
    return 0;
}
