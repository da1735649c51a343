/* Staging a source: the fields that the script wants, made by the code that a local run would use. */
#include <unistd.h>

#include "engine/base/file.h"
#include "engine/input/hex.h"
#include "engine/spark/supply.h"
#include "engine/value/date.h"
#include "engine/value/key_inline.h"
#include "engine/value/sql_convert.h"

#define TERM_DIGITS 400

struct copying {
    const struct request *fields;
    const struct schema *schema;
    const uint32_t *places;
    int fd;
    struct turnstile gate;
    uint64_t size; /* guarded by gate */
    struct {
        struct buffer lines, scratch;
    } CACHE_ALIGNED workers[RUN_MAX_THREADS];
};

static char *put_hex(char *to, struct span bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        to = hex_print(to, (uint8_t)bytes.data[i]);
    return to;
}

static char *put_no_number(char *to, struct span text)
{
    *to = '"';
    return put_hex(hex_print(to + 1, FORM_NO_NUMBER), text);
}

static char *put_value(char *to, struct sql_value value)
{
    if (sql_class_has_bytes(value.class))
        return mempcpy(to, value.bytes.data, value.bytes.size);
    return value.class == SQL_CLASS_REAL ? double_print(to, value.real) : sql_value_print(to, &value);
}

/* A number with too many digits is written so that the sum fails, if it takes that row. */
static char *put_term(char *to, const struct number *number, bool real)
{
    char digits[TERM_DIGITS];
    int64_t decimals = MAX(-number->exponent, 0);
    int count = decimals < TERM_DIGITS ? number_to_scaled(number, decimals, digits, TERM_DIGITS) : -1;
    if (count < 0)
        return stpcpy(to, "?.");
    int whole = MAX(count - (int)decimals, 0), zeros = (int)decimals - (count - whole);
    to = mempcpy(stpcpy(to, number->negative ? "-0" : "0"), digits, whole);
    if (!real)
        return to;
    *to++ = '.';
    to = mempcpy((char *)memset(to, '0', zeros) + zeros, digits + whole, count - whole);
    while (to[-1] == '0')
        to--;
    return to;
}

static char *put_number(char *to, const struct form *form, struct span cell, char *scratch)
{
    struct number number;
    struct sql_value value;
    int64_t integer;
    if (form->kind == FORM_TERM && form->type->kind == TYPE_NUMBER)
        return number_parse(cell, form->type, &number) ? put_term(to, &number, true) : to;
    struct span text = cell_decode(cell, scratch);
    if (form->kind == FORM_NUMBER)
        return sql_value_parse_written(text, form->type, &value) ? put_value(to, value) : put_no_number(to, text);
    if (!sql_scan_number(text, form->type, &number))
        return put_no_number(to, text);
    return put_term(to, &number, !number.integral || !number_to_integer(&number, &integer));
}

static char *put_key(char *to, struct key_part part, struct span cell, char *scratch)
{
    part.descending = false;
    part.nulls_first = true;
    char *end = key_encode(scratch, &part, cell);
    return *scratch == KEY_TAG_NULL_FIRST ? to : put_hex(to, (struct span){scratch, (size_t)(end - scratch)});
}

static char *put_field(char *to, const struct form *form, struct span cell, bool binary, char *scratch)
{
    switch (form->kind) {
    case FORM_VALUE:
        return put_value(to, sql_value_read(cell, form->type, scratch));
    case FORM_NUMBER:
    case FORM_TERM:
        return put_number(to, form, cell, scratch);
    case FORM_KEY:
        return put_key(to, *form->part, cell, scratch);
    default:
        *to = '"';
        return binary || cell_is_quoted(cell) ? put_hex(to + 1, cell) : copy_over(to, cell.data, cell.size);
    }
}

static int put_row(const struct copying *self, const struct chunk *chunk, uint32_t row, struct buffer *lines,
                   struct buffer *scratch, struct error *err)
{
    struct account *memory = &chunk->run->memory;
    for (uint32_t i = 0; i < self->fields->count; i++) {
        const struct need *need = &self->fields->needs[i];
        struct span cell = chunk_cell(chunk, row, self->places[i]);
        size_t bound = need->form.kind == FORM_KEY ? key_bound(need->form.part, cell.size) : cell.size + DATE_ISO_MAX;
        if (buffer_reserve(scratch, memory, bound, err) < 0 ||
            buffer_reserve(lines, memory, 2 * (bound + TERM_DIGITS), err) < 0)
            return -1;
        char *to = lines->data + lines->size;
        *to++ = ',';
        if (cell.size)
            to = put_field(to, &need->form, cell, self->schema->columns[need->column].type.flavor == FLAVOR_BINARY,
                           scratch->data);
        lines->size = (size_t)(to - lines->data);
    }
    return self->fields->count ? buffer_append(lines, memory, "\n", 1, err)
                               : buffer_append(lines, memory, ",\n", 2, err);
}

static int copy_chunk(void *context, unsigned worker, struct chunk *chunk, struct error *err)
{
    struct copying *self = context;
    struct buffer *lines = &self->workers[worker].lines;
    lines->size = 0;
    if (chunk_index(chunk, err) < 0)
        return -1;
    for (uint32_t row = 0; row < chunk->rows; row++)
        if (put_row(self, chunk, row, lines, &self->workers[worker].scratch, err) < 0)
            return -1;
    if (chunk_turn_enter(&self->gate, chunk, err) < 0)
        return -1;
    uint64_t offset = self->size;
    self->size += lines->size;
    chunk_turn_leave(&self->gate, chunk);
    return file_write_at(self->fd, lines->data, lines->size, offset, "the staged copy", err);
}

int supply_copy(const struct source *source, const struct staging *staging, struct run *run, struct error *err)
{
    const struct request *fields = &source->fields;
    struct want *wants = run_array(run, struct want, fields->count, err);
    struct copying *self = wants ? run_array(run, struct copying, 1, err) : nullptr;
    if (!self || (self->fd = staging_create(staging, source->name, false, err)) < 0)
        return -1;
    for (uint32_t i = 0; i < fields->count; i++)
        wants[i] = (struct want){fields->needs[i].column, fields->needs[i].use};
    self->fields = fields;
    self->schema = &source->scan->schema;
    struct stream *stream = plan_open(source->scan, run, wants, fields->count, err);
    self->places = stream ? stream->fields : nullptr;
    int status = stream ? stream_drain(stream, copy_chunk, self, err) : -1;
    stream_close(stream);
    for (unsigned worker = 0; worker < run->threads; worker++) {
        buffer_release(&self->workers[worker].lines);
        buffer_release(&self->workers[worker].scratch);
    }
    return close(self->fd) < 0 && status == 0 ? error_errno(err, "cannot write the staged copy") : status;
}
