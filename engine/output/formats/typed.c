#include "engine/output/formats/typed.h"

#include <float.h>
#include <math.h>
#include <xxhash.h>

bool typed_boolean(struct span cell, bool *out)
{
    *out = span_equal(cell, span_of("true"));
    return *out || span_equal(cell, span_of("false"));
}

static bool survives(const struct number *number, double value, unsigned size)
{
    if (size == sizeof(double) && number->whole.size + number->fraction.size <= DBL_DIG && isnormal(value))
        return true;
    char text[REAL_TEXT_MAX];
    char *end = size == sizeof(double) ? double_print(text, value) : float_print(text, (float)value);
    struct number printed;
    if (!number_read((struct span){text, (size_t)(end - text)}, '.', &printed))
        return false;
    char ours[REAL_TEXT_MAX], theirs[REAL_TEXT_MAX];
    int count = number_to_scaled(number, -printed.exponent, ours, sizeof ours);
    return count >= 0 && count == number_to_scaled(&printed, -printed.exponent, theirs, sizeof theirs) &&
           memcmp(ours, theirs, (size_t)count) == 0;
}

bool typed_real(struct span cell, const struct type *type, unsigned size, uint64_t *bits)
{
    struct number number;
    double value;
    if (number_parse(cell, type, &number)) {
        value = number_to_double(&number);
        /* A source that held it as a binary fraction may have printed more digits than it needs. */
        bool was_real = strcmp(type->declared, size == sizeof(double) ? "DOUBLE PRECISION" : "REAL") == 0;
        if (was_real ? fabs(value) > (size == sizeof(double) ? DBL_MAX : FLT_MAX * (1 + 1e-8))
                     : !survives(&number, value, size))
            return false;
    } else if (span_equal(cell, span_of("NaN"))) {
        value = NAN;
    } else if (span_equal(cell, span_of("Infinity")) || span_equal(cell, span_of("-Infinity"))) {
        value = cell.data[0] == '-' ? -INFINITY : INFINITY;
    } else {
        return false;
    }
    float narrow = size == sizeof(double) ? 0 : (float)value;
    *bits = size == sizeof(double) ? load64(&value) : load32(&narrow);
    return true;
}

int typed_refuse(const struct writing *writing, const struct chunk *chunk, uint32_t row, uint32_t field,
                 const char *what, struct error *err)
{
    struct span cell = chunk_cell(chunk, row, field);
    error_format(err, ERANGE, "column '%s' holds %.*s, which cannot be written as %s",
                 writing->schema->columns[field].name, SPAN_ARGS(cell.size ? cell : span_of("a null")), what);
    error_hint(err, "make the column text, with the option `types` or with CAST");
    return chunk_locate(chunk, row, err);
}

void typed_sync_marker(char *to, struct span header)
{
    XXH128_canonical_t marker;
    XXH128_canonicalFromHash(&marker, XXH3_128bits(header.data, header.size));
    memcpy(to, &marker, sizeof marker);
}

int typed_prepare(struct chunk *chunk, struct encoded *out, struct error *err)
{
    struct account *account = &chunk->run->memory;
    if (chunk_index(chunk, err) < 0 || buffer_reserve(&out->row_ends, account, chunk->rows * sizeof(uint32_t), err) < 0)
        return -1;
    return buffer_reserve(&out->scratch, account, chunk->size, err);
}
