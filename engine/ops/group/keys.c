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
        key->in_place &= part->copied && part->field == key->parts[0].field + i;
    }
    key->words = !key->count || (key->count == 1 && key->in_place && key->parts[0].expr->type.kind == TYPE_INTEGER);
    return 0;
}

int group_key_words(const struct group_key *key, struct evaluator *evaluator, struct selection selection,
                    struct key_batch *batch)
{
    if (key_batch_resize(batch, evaluator->evaluation->run, selection.count, evaluator->err) < 0)
        return -1;
    uint64_t *words = batch->codes;
    if (!key->count) {
        words[0] = 0; /* the others are not looked at */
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
                       struct values *const *values, char *text, uint32_t *bounds, uint32_t *rows)
{
    char *to = text;
    bounds[0] = 0;
    for (uint32_t i = 0; i < selection.count; i++) {
        for (uint32_t at = 0; at < key.count; at++) {
            if (values[at]) {
                to = values_write(to, values[at], i, key.parts[at].tagged);
            } else {
                struct span cell = chunk_cell(&chunk, selection.rows[i], key.parts[at].field);
                to = copy_over(to, cell.data, cell.size);
            }
            *to++ = ',';
        }
        rows[i] = i;
        bounds[i + 1] = (uint32_t)(to - text);
    }
}

static int assemble(const struct group_key *key, struct evaluator *evaluator, struct selection selection,
                    struct cells *out)
{
    struct values **values = evaluator_array(evaluator, struct values *, key->count);
    if (!values)
        return -1;
    size_t bound = MEMORY_SLACK;
    for (uint32_t at = 0; at < key->count; at++) {
        const struct group_key_part *part = &key->parts[at];
        values[at] = nullptr;
        if (part->copied) {
            bound += selection_size(evaluator->chunk, selection, part->field, 1);
            continue;
        }
        if (!(values[at] = evaluate(evaluator, part->expr, selection)))
            return -1;
        unify_reals(values[at], group_key_is_mixed(part->expr));
        bound += values_bound(values[at]);
    }
    char *text = evaluator_alloc(evaluator, bound);
    uint32_t *rows = text ? evaluator_array(evaluator, uint32_t, 2 * selection.count + 1) : nullptr;
    if (!rows)
        return -1;
    write_keys(*key, *evaluator->chunk, selection, values, text, rows + selection.count, rows);
    *out = (struct cells){text, rows + selection.count, rows, 1, 1, selection.count};
    return 0;
}

int group_key_bytes(const struct group_key *key, struct evaluator *evaluator, struct selection selection,
                    struct cells *out)
{
    if (!key->in_place)
        return assemble(key, evaluator, selection, out);
    *out = cells_of(evaluator->chunk, selection.rows, selection.count, key->parts[0].field, key->count);
    return 0;
}

struct span group_key_cells(const struct group_key *key, const char *stored, char *room)
{
    if (!key->words)
        return hash_key_bytes(stored);
    int64_t word = (int64_t)load64(stored);
    return (struct span){room, word == KEY_WORD_NULL || !key->count ? 0 : (size_t)(integer_print(room, word) - room)};
}
