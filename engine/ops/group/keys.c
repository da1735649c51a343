/* Columns whose cells have one spelling are copied, or used where they lie; other parts are evaluated and written. */
#include "engine/ops/group/keys.h"

#include "engine/ops/hash/table.h"
#include "engine/value/sql_convert.h"

int group_key_init(struct group_key *key, const struct evaluation *evaluation, const struct expr *first,
                   const struct expr *const *parts, uint32_t count, struct error *err)
{
    *key = (struct group_key){.count = count + !!first, .in_place = true};
    if (!(key->parts = run_array(evaluation->run, struct group_key_part, key->count, err)))
        return -1;
    for (uint32_t i = 0; i < key->count; i++) {
        const struct expr *expr = first && !i ? first : parts[i - !!first];
        struct group_key_part *part = &key->parts[i];
        part->expr = expr;
        part->tagged = expr_type(expr).kind == TYPE_ANY;
        part->copied = expr_is_canonical_column(expr);
        part->field = part->copied ? evaluation_field(evaluation, expr->column) : 0;
        key->copied += part->copied;
        key->in_place &= part->copied && part->field == key->parts[0].field + i;
    }
    key->words = !key->count || (key->count == 1 && key->copied && key->parts[0].expr->type.kind == TYPE_INTEGER);
    return 0;
}

static int read_words(const struct group_key *key, struct evaluator *evaluator, struct selection selection,
                      uint64_t *words)
{
    if (!key->count) {
        memset(words, 0, selection.count * sizeof *words);
        return 0;
    }
    const struct values *values = evaluate(evaluator, key->parts[0].expr, selection);
    if (!values)
        return -1;
    memcpy(words, values->integers, selection.count * sizeof *words);
    for (uint32_t i = 0; values->seen & SEEN_NULL && i < selection.count; i++)
        words[i] = values->classes[i] == SQL_CLASS_NULL ? KEY_WORD_NULL : words[i];
    return 0;
}

static void read_in_place(const struct group_key *key, const struct chunk *chunk, struct selection selection,
                          struct span *restrict spans)
{
    for (uint32_t i = 0, first = key->parts[0].field, count = key->count; i < selection.count; i++)
        spans[i] = chunk_cells(chunk, selection.rows[i], first, count);
}

/* Gives equal values one spelling. */
static void unify_reals(struct values *values, bool mixed)
{
    for (uint32_t i = 0; values->seen & MAY_REAL && i < values->count; i++) {
        struct sql_value value = values_get(values, i);
        if (value.class == SQL_CLASS_REAL)
            values_set(values, i,
                       mixed && sql_real_is_integer(value.real) ? sql_integer((int64_t)value.real)
                                                                : sql_real(value.real + 0.0)); /* -0.0 + 0.0 is 0.0 */
    }
}

static void write_keys(struct group_key key, struct chunk chunk, struct selection selection,
                       struct values *const *values, char *to, struct span *spans)
{
    for (uint32_t i = 0; i < selection.count; i++) {
        const char *start = to;
        for (uint32_t at = 0; at < key.count; at++) {
            if (values[at]) {
                to = values_write(to, values[at], i, key.parts[at].tagged);
            } else {
                struct span cell = chunk_cell(&chunk, selection.rows[i], key.parts[at].field);
                to = copy_over(to, cell.data, cell.size);
            }
            *to++ = ',';
        }
        spans[i] = (struct span){start, (size_t)(to - start) - 1};
    }
}

static int read_assembled(const struct group_key *key, struct evaluator *evaluator, struct selection selection,
                          struct key_batch *batch)
{
    struct values **values = evaluator_array(evaluator, struct values *, key->count);
    if (!values)
        return -1;
    size_t bound = 0;
    for (uint32_t at = 0; at < key->count; at++) {
        const struct group_key_part *part = &key->parts[at];
        values[at] = NULL;
        if (part->copied) {
            bound += selection_size(evaluator->chunk, selection, part->field, 1);
            continue;
        }
        if (!(values[at] = evaluate(evaluator, part->expr, selection)))
            return -1;
        unify_reals(values[at], group_key_is_mixed(part->expr));
        bound += values_bound(values[at]);
    }
    if (buffer_reserve(&batch->bytes, evaluator->scratch.account, bound, evaluator->err) < 0)
        return -1;
    write_keys(*key, *evaluator->chunk, selection, values, batch->bytes.data, batch->spans);
    return 0;
}

int group_key_read(const struct group_key *key, struct evaluator *evaluator, struct selection selection,
                   struct key_batch *batch)
{
    if (key_batch_resize(batch, evaluator->evaluation->run, selection.count, evaluator->err) < 0)
        return -1;
    if (key->words)
        return read_words(key, evaluator, selection, batch->codes);
    if (key->in_place)
        read_in_place(key, evaluator->chunk, selection, batch->spans);
    else if (read_assembled(key, evaluator, selection, batch) < 0)
        return -1;
    key_batch_hash(batch);
    return 0;
}

struct span group_key_cells(const struct group_key *key, const char *stored, char *room)
{
    if (!key->words)
        return hash_key_bytes(stored);
    int64_t word = (int64_t)load64(stored);
    return (struct span){room, word == KEY_WORD_NULL || !key->count ? 0 : (size_t)(integer_print(room, word) - room)};
}
