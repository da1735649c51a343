/* The join, and the counters of the kind `join`. */
#include "engine/ops/join.h"

#include "engine/spark/translate/formula.h"

/* Whether each of the inputs from `first` up to `end` has the key, or with `any` one of them. */
static const char *have_key(struct script *script, struct texts counts, uint32_t first, uint32_t end, bool any)
{
    struct texts tests = {};
    texts_add(script, &tests, any ? "false" : "true");
    for (uint32_t input = first; input < end; input++)
        texts_add(script, &tests, script_fill(script, "@1 > 0", counts.items[input]));
    return script_fill(script, "(@1)", texts_join(script, tests, any ? " OR " : " AND "));
}

/* Whether an input's rows of one key count as matched, as docs/joins.md defines it. */
static const char *is_matched(struct script *script, enum join_how how, struct texts counts, uint32_t input)
{
    if (!input)
        return have_key(script, counts, 1, counts.count, how == JOIN_ANTI);
    switch (how) {
    case JOIN_INNER:
        return have_key(script, counts, 0, counts.count, false);
    case JOIN_LEFT:
        return have_key(script, counts, 0, 1, false);
    case JOIN_RIGHT:
        return have_key(script, counts, input - 1, counts.count, false);
    case JOIN_ANTI:
        return script_fill(script, "@1 AND NOT @2", have_key(script, counts, 0, 1, false),
                           have_key(script, counts, 1, input, true));
    default:
        return have_key(script, counts, 0, input, how == JOIN_FULL);
    }
}

/* Counts each input's rows by key, for all the steps that end in this one. */
static void count_matches(struct script *script, const struct join_options *last)
{
    uint32_t count = last->name_count;
    const struct plan **inputs = script_array(script, const struct plan *, count);
    struct key *keys = script_array(script, struct key, count);
    for (const struct join_options *step = last; step; step = step->step ? join_settings(step->inputs[0]) : nullptr) {
        memcpy(inputs + step->step, step->inputs, sizeof step->inputs);
        memcpy(keys + step->step, step->keys, sizeof step->keys);
    }
    struct arms arms = arms_new(script, inputs, count);
    struct texts names = arms_add_keys(script, &arms, keys, nullptr), columns = {}, counts = {}, lines = {};
    const char *present = script_fill(script, "@1 IS NOT NULL", texts_join(script, names, " IS NOT NULL AND "));
    const char *can_match = texts_add_column(script, &columns, last->nulls_match ? "true" : present, nullptr);
    for (uint32_t input = 0; input < count; input++)
        texts_add(script, &counts,
                  texts_add_column(script, &columns, script_printf(script, "count_if(%s = %u)", arms.number, input),
                                   nullptr));
    const char *united = arms_unite(script, &arms).step;
    const char *step = script_step(script, "SELECT %s FROM %s GROUP BY %s", texts_join(script, columns, ", "), united,
                                   texts_join(script, names, ", "));
    for (uint32_t input = 0; input < count; input++) {
        const char *matched =
            script_printf(script, "%s AND %s", can_match, is_matched(script, last->how, counts, input));
        for (int missed = 0; missed < 2; missed++)
            texts_add(script, &lines,
                      script_counter(script, missed ? "unmatched" : "matched", last->names[input],
                                     script_fill(script, missed ? "sum(IF(@1, 0, @2))" : "sum(IF(@1, @2, 0))", matched,
                                                 counts.items[input])));
    }
    script_fact(script, lines, step);
}

static const char *join_condition(const struct scope *scope, const struct join_options *options)
{
    struct script *script = scope->script;
    struct texts tests = {};
    for (uint32_t index = 0; index < options->keys->count; index++) {
        const char *sides[2];
        request_key(script, options->keys, scope->requests, 2, index, false, sides);
        texts_add(script, &tests,
                  script_fill(script, options->nulls_match ? "@1 <=> @2" : "@1 = @2", sides[0], sides[1]));
    }
    if (options->condition)
        texts_add(script, &tests, formula_test(scope, options->condition));
    return tests.count ? texts_join(script, tests, " AND ") : "true";
}

/* `paired` names a column that is null where a right row matched nothing; such a row may show its own key. */
static const char *joined_column(const struct scope *scope, const struct join_options *options, const struct need *need,
                                 const char *paired)
{
    struct script *script = scope->script;
    bool right = need->column >= scope->second;
    const char *own =
        request_ask(script, &scope->requests[right], need->column - (right ? scope->second : 0), need->use, need->form);
    for (uint32_t i = 0; paired && options->share_keys && i < options->keys->count; i++)
        if (options->keys[JOIN_LEFT_SIDE].parts[i].column == need->column)
            return script_fill(script, "IF(@1 IS NULL, @2, @3)", paired,
                               request_ask(script, &scope->requests[JOIN_RIGHT_SIDE],
                                           options->keys[JOIN_RIGHT_SIDE].parts[i].column, need->use, need->form),
                               own);
    return own;
}

struct rows translate_join(struct script *script, const struct plan *plan, const struct request *request)
{
    const struct join_options *options = join_settings(plan);
    bool filters = options->how == JOIN_SEMI || options->how == JOIN_ANTI;
    bool has_tally = options->names && !filters && options->step;
    struct request requests[2] = {};
    struct scope scope = {script, requests, options->inputs[JOIN_LEFT_SIDE]->schema.count - has_tally};
    const char *condition = join_condition(&scope, options);
    const char *paired = options->how == JOIN_RIGHT || options->how == JOIN_FULL ? script_name(script, 'o') : nullptr;
    struct texts columns = {};
    texts_add(script, &columns, "*");
    for (uint32_t i = 0; i < request->count; i++)
        texts_add_column(script, &columns, joined_column(&scope, options, &request->needs[i], paired),
                         request->needs[i].name);

    struct rows left = translate_plan(script, options->inputs[JOIN_LEFT_SIDE], &requests[JOIN_LEFT_SIDE]);
    struct rows right = translate_plan(script, options->inputs[JOIN_RIGHT_SIDE], &requests[JOIN_RIGHT_SIDE]), rows = {};
    if (paired) {
        left.step = script_step(script, "SELECT *, 1 AS %s FROM %s", paired, left.step);
        order_add(script, &rows, (struct order_column){paired, .integer = true, .nulls_last = true});
    }
    order_add_all(script, &rows, left);
    if (!filters)
        order_add_all(script, &rows, right);
    rows.step = script_step(script, "SELECT %s FROM %s %s JOIN %s ON %s", texts_join(script, columns, ", "), left.step,
                            join_how_names[options->how], right.step, condition);
    if (options->names && options->step + 2 == options->name_count && !script->depth)
        count_matches(script, options);
    return rows;
}
