/* Changing the class of values: CAST, affinity, and the text that || joins. */
#include "engine/expr/operations.h"
#include "engine/value/sql_convert.h"

/* Whether a double holds every integer of this size. */
static bool fits_real(int64_t integer)
{
    return integer >= -(1LL << 53) && integer <= 1LL << 53;
}

bool values_widen(struct values *values, bool always)
{
    if (values->seen & ~(SEEN_NULL | MAY_NUMBER))
        return false;
    bool all = true;
    const struct values arrays = *values;
    for (uint32_t i = 0; arrays.seen & MAY_INTEGER && i < arrays.count; i++) {
        if (arrays.classes[i] != SQL_CLASS_INTEGER)
            continue;
        if (always || fits_real(arrays.integers[i])) {
            double real = (double)arrays.integers[i];
            memcpy(&arrays.reals[i], &real, sizeof real);
            arrays.classes[i] = SQL_CLASS_REAL;
        } else {
            all = false;
        }
    }
    values->seen = (all ? values->seen & SEEN_NULL : values->seen) | MAY_REAL;
    return all;
}

void values_spread_nulls(struct values *result, const struct values *other)
{
    if (!(other->seen & SEEN_NULL))
        return;
    uint8_t *classes = result->classes;
    const uint8_t *others = other->classes;
    for (uint32_t i = 0, count = result->count; i < count; i++)
        classes[i] &= (uint8_t)-(others[i] != SQL_CLASS_NULL);
    result->seen |= SEEN_NULL;
}

static struct values *print_numbers(struct evaluator *evaluator, struct values *values)
{
    if (!(values->seen & MAY_NUMBER))
        return values;
    char *text = evaluator_alloc(evaluator, (size_t)values->count * SQL_NUMBER_MAX);
    if (!text)
        return nullptr;
    values->seen &= ~MAY_NUMBER;
    for (uint32_t i = 0; i < values->count; i++) {
        struct sql_value value = values_get(values, i);
        if (sql_class_is_number(value.class)) {
            char *end = sql_print_number(text, &value);
            values_set(values, i, sql_text((struct span){text, (size_t)(end - text)}));
            text = end;
        }
    }
    return values;
}

struct values *values_with_affinity(struct evaluator *evaluator, struct values *values, enum affinity affinity)
{
    if (affinity == AFFINITY_TEXT)
        return print_numbers(evaluator, values);
    values->seen = 0;
    for (uint32_t i = 0; i < values->count; i++) {
        struct sql_value value = values_get(values, i);
        if (value.class == SQL_CLASS_TEXT)
            sql_value_parse_number(value.bytes, &value);
        values_set(values, i, value);
    }
    return values;
}

/* Text such as '3.0' becomes an integer, within the 51 bits that SQLite trusts; a real stays one. */
static struct sql_value cast_to_numeric(struct sql_value value)
{
    struct sql_value number = sql_to_number(&value);
    if (sql_class_has_bytes(value.class) && number.class == SQL_CLASS_REAL && number.real >= -0x1p51 &&
        number.real < 0x1p51 && sql_real_is_integer(number.real))
        return sql_integer((int64_t)number.real);
    return number;
}

static struct sql_value cast(struct sql_value value, enum affinity affinity)
{
    switch (affinity) {
    case AFFINITY_INTEGER:
        return sql_integer(sql_to_integer(&value));
    case AFFINITY_REAL:
        return sql_real(sql_to_real(&value));
    case AFFINITY_NUMERIC:
        return cast_to_numeric(value);
    default:
        value.class = affinity == AFFINITY_TEXT ? SQL_CLASS_TEXT : SQL_CLASS_BLOB;
        return value;
    }
}

struct values *values_cast(struct evaluator *evaluator, struct values *values, enum affinity affinity)
{
    if (affinity < AFFINITY_NUMERIC && !print_numbers(evaluator, values))
        return nullptr;
    values->seen &= SEEN_NULL;
    for (uint32_t i = 0; i < values->count; i++)
        if (values->classes[i] != SQL_CLASS_NULL)
            values_set(values, i, cast(values_get(values, i), affinity));
    return values;
}

struct values *values_concat(struct evaluator *evaluator, struct values *left, struct values *right)
{
    if (!print_numbers(evaluator, left) || !print_numbers(evaluator, right))
        return nullptr;
    values_spread_nulls(left, right);
    size_t size = 0;
    for (uint32_t i = 0; i < left->count; i++)
        size += left->classes[i] == SQL_CLASS_NULL ? 0 : (size_t)left->sizes[i] + right->sizes[i];
    char *text = evaluator_alloc(evaluator, size);
    if (!text)
        return nullptr;
    left->seen &= SEEN_NULL;
    for (uint32_t i = 0; i < left->count; i++) {
        if (left->classes[i] == SQL_CLASS_NULL)
            continue;
        char *end = mempcpy(mempcpy(text, left->bytes[i], left->sizes[i]), right->bytes[i], right->sizes[i]);
        values_set(left, i, sql_text((struct span){text, (size_t)(end - text)}));
        text = end;
    }
    return left;
}
