/* The built-in acts of a reduce. */
#include <math.h>
#include <stdlib.h>

#include "engine/derive/json_text.h"
#include "engine/derive/keycode.h"
#include "engine/derive/reduce.h"
#include "engine/expr/sum.h"

static char *scratch_room(struct fold *fold, size_t size)
{
    fold->scratch.size = 0;
    return buffer_reserve(&fold->scratch, fold->memory, size, fold->err) < 0 ? nullptr : fold->scratch.data;
}

static int give_scratch(const struct fold *fold, const char *end, struct span *value)
{
    *value = (struct span){fold->scratch.data, (size_t)(end - fold->scratch.data)};
    return 0;
}

static int count_out(struct fold *fold, struct span *value)
{
    char *to = scratch_room(fold, REAL_TEXT_MAX);
    return to ? give_scratch(fold, integer_print(to, fold->rows), value) : -1;
}

/* Average. The total is an exact sum, and after it the limbs of one that is wide. */

struct summing {
    struct sum_room room;
    struct fold *fold;
};

static int64_t *take_limbs(struct sum_room *room)
{
    struct buffer *total = &((struct summing *)room)->fold->total;
    total->size += SUM_LIMBS * sizeof(int64_t);
    return memset(total->data + sizeof(struct sum), 0, SUM_LIMBS * sizeof(int64_t));
}

/* The total may have moved, or have been stored and read back. */
static struct sum *sum_of(const struct fold *fold)
{
    struct sum *sum = (struct sum *)fold->total.data;
    if (sum_is_wide(sum))
        sum->limbs = (int64_t *)(sum + 1);
    return sum;
}

static int average_zero(struct fold *fold)
{
    static const struct sum zero;
    return buffer_append(&fold->total, fold->memory, &zero, sizeof zero, fold->err);
}

static int average_take(struct fold *fold, struct span value, int sign)
{
    struct summing summing = {{take_limbs}, fold};
    struct number number;
    if (!json_text_is_number(value) || !number_read(value, '.', &number))
        return error_set(fold->err, EBADMSG, "Average needs a value that is a number, and not %.*s", SPAN_ARGS(value));
    if (buffer_reserve(&fold->total, fold->memory, SUM_LIMBS * sizeof(int64_t), fold->err) < 0)
        return -1;
    return sum_add_number(sum_of(fold), &number, true, sign, &summing.room);
}

static int average_add(struct fold *fold, const struct pair *row)
{
    return average_take(fold, row->value, 1);
}

static int average_subtract(struct fold *fold, const struct pair *row)
{
    return average_take(fold, row->value, -1);
}

static int average_out(struct fold *fold, struct span *value)
{
    struct sql_value mean;
    sum_result(sum_of(fold), AGGREGATE_AVG, &mean);
    if (mean.class != SQL_CLASS_REAL || !isfinite(mean.real))
        return error_set(fold->err, EBADMSG, "the values are too large for Average");
    char *to = scratch_room(fold, REAL_TEXT_MAX);
    return to ? give_scratch(fold, double_print(to, mean.real), value) : -1;
}

/* KeyPair. The total is key codes, one after another, and those in its first `sorted` bytes are in order. */

static int compare_codes(const void *a, const void *b)
{
    return span_compare(*(const struct span *)a, *(const struct span *)b);
}

static int sort_codes(struct fold *fold)
{
    struct buffer *total = &fold->total, *list = &fold->scratch;
    list->size = 0;
    for (struct span code = {total->data, 0}; (code.data += code.size) < total->data + total->size;) {
        code.size = (size_t)(keycode_skip(code.data) - code.data);
        if (buffer_append(list, fold->memory, &code, sizeof code, fold->err) < 0)
            return -1;
    }
    if (buffer_reserve(list, fold->memory, total->size, fold->err) < 0)
        return -1;
    struct span *codes = (struct span *)list->data;
    size_t count = list->size / sizeof *codes;
    qsort(codes, count, sizeof *codes, compare_codes);
    char *start = list->data + list->size, *to = start;
    for (size_t i = 0; i < count; i++)
        if (!i || !span_equal(codes[i], codes[i - 1]))
            to = mempcpy(to, codes[i].data, codes[i].size);
    memcpy(total->data, start, fold->sorted = total->size = (size_t)(to - start));
    return stage_check_size(fold->stage, total->size, fold->err);
}

static int key_pair_add(struct fold *fold, const struct pair *row)
{
    struct span first, last = {row->key.data, 0}; /* an empty array has none */
    /* The rows of a group come in key order, so elements right after its key are in order and distinct. */
    bool in_order = keycode_elements(row->key, &first, &last) == fold->stage->table->size + 1 && !fold->shuffled;
    if (buffer_append(&fold->total, fold->memory, last.data, last.size, fold->err) < 0)
        return -1;
    fold->shuffled = !in_order;
    if (in_order)
        return stage_check_size(fold->stage, fold->sorted = fold->total.size, fold->err);
    return fold->total.size > fold->sorted + MAX(fold->sorted / 2, 16 * KIB) ? sort_codes(fold) : 0;
}

static int key_pair_out(struct fold *fold, struct span *value)
{
    if (fold->sorted < fold->total.size && sort_codes(fold) < 0)
        return -1;
    char *to = scratch_room(fold, KEYCODE_TEXT_BOUND(fold->total.size));
    if (!to)
        return -1;
    to = keycode_print(stpcpy(to, "["), (struct span){fold->total.data, fold->total.size});
    return give_scratch(fold, stpcpy(to, "]"), value);
}

/* Simplify. The scratch holds the first row's key. */

static int simplify_add(struct fold *fold, const struct pair *row)
{
    char other[KEYCODE_SHOWN];
    if (fold->rows)
        return error_set(fold->err, EBADMSG, "Simplify needs one row in each group, but %s is in this one too",
                         keycode_show((struct span){fold->scratch.data, fold->scratch.size}, other));
    fold->scratch.size = 0;
    if (buffer_append(&fold->scratch, fold->memory, row->key.data, row->key.size, fold->err) < 0)
        return -1;
    return buffer_append(&fold->total, fold->memory, row->value.data, row->value.size, fold->err);
}

static int simplify_out(struct fold *fold, struct span *value)
{
    *value = (struct span){fold->total.data, fold->total.size};
    return 0;
}

const struct reduce_act reduce_acts[] = {
    {"Count", .out = count_out},
    {"Average", average_zero, average_add, average_subtract, average_out},
    {"KeyPair", .add = key_pair_add, .out = key_pair_out},
    {"Simplify", .add = simplify_add, .out = simplify_out},
    {},
};

const char *reduce_act_name(const struct reduce_act *act)
{
    return act->name;
}
