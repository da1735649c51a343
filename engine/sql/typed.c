/* Checks the guessed types of computed columns. What is learned only ever widens, so redoing comes to an end. */
#include "engine/sql/typed.h"

#include <stdio.h>

#include "engine/sql/spool.h"

struct typed {
    struct plan plan;
    const struct plan *spool;
    const struct schema *observed;
    bool *guessed;
    json_t *learned;
};

struct learned_key {
    char text[32];
};

static struct learned_key key_of(uint32_t column)
{
    struct learned_key key;
    snprintf(key.text, sizeof key.text, "sql type %u", column);
    return key;
}

/* Returns 1 if the column's type had to be corrected. */
static int correct(const struct typed *typed, uint32_t column, struct error *err)
{
    struct learned_key key = key_of(column);
    const struct type *guess = &typed->plan.schema.columns[column].type;
    struct type found = typed->observed->columns[column].type;
    if (json_object_get(typed->learned, key.text))
        found = type_unify(guess, &found);
    if (found.kind == TYPE_EMPTY || (found.kind == guess->kind && found.flavor == guess->flavor))
        return 0;
    return json_object_set_new(typed->learned, key.text, json_pack("[ii]", found.kind, found.flavor)) < 0
               ? error_no_memory(err)
               : 1;
}

static struct stream *typed_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                 struct error *err)
{
    const struct typed *typed = (const struct typed *)plan;
    bool relied_on = false;
    for (uint32_t i = 0; i < count; i++)
        relied_on |= typed->guessed[wants[i].column] && wants[i].use > USE_TEXT;
    struct stream *stream = plan_open(relied_on ? typed->spool : plan->inputs[0], run, wants, count, err);
    int wrong = 0;
    for (uint32_t i = 0; stream && relied_on && wrong >= 0 && i < plan->schema.count; i++)
        wrong |= typed->guessed[i] ? correct(typed, i, err) : 0;
    if (!wrong)
        return stream;
    if (wrong > 0)
        error_set(err, ERROR_REDO, "a computed column has another type than was guessed");
    stream_close(stream);
    return nullptr;
}

static const struct plan_ops typed_ops = {.name = "check types", .open = typed_open};

const bool *typed_guesses(const struct plan *plan)
{
    return plan->ops == &typed_ops ? ((const struct typed *)plan)->guessed : nullptr;
}

const struct plan *typed_over(struct arena *arena, const struct plan *plan, const struct plan *result,
                              struct error *err)
{
    struct typed *typed = plan_new(arena, sizeof *typed, &typed_ops, &result, 1, err);
    if (!typed)
        return nullptr;
    const struct plan **inputs = typed->plan.inputs;
    *typed = *(const struct typed *)plan;
    typed->plan.inputs = inputs;
    return (typed->spool = spool_plan(arena, result, err)) ? &typed->plan : nullptr;
}

const struct plan *typed_plan(struct arena *arena, const struct plan *result, const struct schema *observed,
                              const bool *computed, json_t *learned, struct error *err)
{
    uint32_t count = result->schema.count;
    struct typed *typed = plan_new(arena, sizeof *typed, &typed_ops, &result, 1, err);
    struct column *columns = typed ? arena_array(arena, struct column, count, err) : nullptr;
    if (!columns || !(typed->guessed = arena_array(arena, bool, count, err)) ||
        !(typed->spool = spool_plan(arena, result, err)))
        return nullptr;
    bool in_doubt = false;
    for (uint32_t i = 0; i < count; i++) {
        columns[i] = result->schema.columns[i];
        in_doubt |= typed->guessed[i] = computed[i] && columns[i].provisional;
        if (!typed->guessed[i])
            continue;
        int kind = columns[i].type.kind, flavor = columns[i].type.flavor;
        json_unpack(json_object_get(learned, key_of(i).text), "[ii]", &kind, &flavor);
        columns[i].type = (struct type){.kind = kind, .flavor = flavor};
    }
    typed->plan.schema = (struct schema){.columns = columns, .count = count};
    typed->observed = observed;
    typed->learned = learned;
    return in_doubt && learned ? &typed->plan : result;
}
