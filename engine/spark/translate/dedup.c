/* Dedup, merge and override: windows over the rows of each key. */
#include "engine/ops/dedup.h"

#include "engine/spark/translate/rows.h"

#define WHOLE_KEY " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"

struct choice {
    struct script *script;
    const struct dedup_options *options;
    struct rows input;
    const char *number; /* of the input that a row is from */
    struct texts partition, columns;
    bool counted;
};

/* Adds a window function's column. `frame` closes the window. */
static const char *over_key(struct choice *choice, const char *function, const char *frame)
{
    struct script *script = choice->script;
    const char *window = order_window(script, choice->input, choice->partition);
    return texts_add_column(script, &choice->columns, script_printf(script, "%s OVER %s%s", function, window, frame),
                            nullptr);
}

static const char *windowed(const struct choice *choice)
{
    return script_step(choice->script, "SELECT *, %s FROM %s", texts_join(choice->script, choice->columns, ", "),
                       choice->input.step);
}

static void add_counter(const struct choice *choice, struct texts *lines, const char *name, const char *input,
                        const char *test)
{
    texts_add(choice->script, lines,
              script_counter(choice->script, name, input, script_fill(choice->script, "count_if(@1)", test)));
}

static struct rows keep_some(struct choice *choice)
{
    struct script *script = choice->script;
    enum dedup_keep keep = choice->options->keep;
    const char *function = keep == DEDUP_LAST ? "lead(1)" : "lag(1)";
    const char *duplicate = keep == DEDUP_NONE ? script_fill(script, "@1 > 1", over_key(choice, "count(*)", WHOLE_KEY))
                                               : script_fill(script, "@1 IS NOT NULL", over_key(choice, function, ")"));
    struct rows rows = choice->input;
    const char *step = windowed(choice);
    if (choice->counted) {
        struct texts lines = {};
        add_counter(choice, &lines, "duplicates", nullptr, duplicate);
        script_fact(script, lines, step);
    }
    rows.step =
        script_step(script, "SELECT * FROM %s WHERE %s(%s)", step, keep == DEDUP_DUPLICATES ? "" : "NOT ", duplicate);
    return rows;
}

/* The order of the first row of each key. */
static struct rows first_place(struct choice *choice)
{
    struct rows rows = {};
    for (uint32_t i = 0; i < choice->input.order_count; i++) {
        struct order_column column = choice->input.order[i];
        column.name = over_key(choice, script_fill(choice->script, "first(@1)", column.name), WHOLE_KEY);
        order_add(choice->script, &rows, column);
    }
    return rows;
}

static struct rows override(struct choice *choice)
{
    struct script *script = choice->script;
    struct rows rows = first_place(choice);
    const char *first = over_key(choice, script_fill(script, "min(@1)", choice->number), WHOLE_KEY);
    const char *last = over_key(choice, script_fill(script, "max(@1)", choice->number), WHOLE_KEY);
    const char *step = windowed(choice);
    struct texts lines = {};
    for (uint32_t input = 0; choice->counted && input < choice->options->input_count; input++)
        for (int missed = 0; missed < 2; missed++)
            add_counter(
                choice, &lines, missed ? "unmatched" : "matched", choice->options->names[input],
                script_printf(script, "%s = %u AND %s %s %s", choice->number, input, first, missed ? "=" : "<", last));
    if (lines.count)
        script_fact(script, lines, step);
    order_add_all(script, &rows, choice->input);
    rows.step = script_step(script, "SELECT * FROM %s WHERE %s = %s", step, choice->number, last);
    return rows;
}

/* 1 for a row that removes its key, else 0. */
static const char *add_marks(struct script *script, struct arms *arms, const struct dedup_options *options)
{
    const char *name = script_name(script, 'c');
    for (uint32_t input = 0; input < arms->count; input++) {
        const char *mark = "0";
        if (options->deleted && options->deleted[input] != COLUMN_MISSING) {
            uint32_t column = options->deleted[input];
            const char *cell =
                request_ask(script, &arms->requests[input], column, USE_TEXT, (struct form){.kind = FORM_CELL});
            const char *fault = script_printf(script, "' in column '%s' does not say whether the row is deleted",
                                              arms->inputs[input]->schema.columns[column].name);
            const char *message =
                script_printf(script, "chr(39), %s, %s", cell, script_literal(script, span_of(fault)));
            mark = script_fill(script,
                               "CASE WHEN @1 RLIKE '(?i)^ *(true|t|yes|y|1) *\\\\z' THEN 1 "
                               "WHEN @1 NOT RLIKE '(?i)^ *(false|f|no|n|0|\"\"|) *\\\\z' THEN @2 ELSE 0 END",
                               cell, script_raise(script, message));
        }
        texts_add_column(script, &arms->columns[input], mark, name);
    }
    return name;
}

/* Whether a row is from an input that has a column, or nullptr if all have. */
static const char *has_column(const struct choice *choice, uint32_t column)
{
    const struct dedup_options *options = choice->options;
    struct texts lacking = {};
    for (uint32_t input = 0; options->alignment && input < options->input_count; input++)
        if (options->alignment->columns[input][column] == COLUMN_MISSING)
            texts_add(choice->script, &lacking, script_printf(choice->script, "%u", input));
    return lacking.count ? script_fill(choice->script, "@1 NOT IN (@2)", choice->number,
                                       texts_join(choice->script, lacking, ", "))
                         : nullptr;
}

/* A key's last row stays. Where its input lacks a column, it takes the last value since the key was last removed.
 * `own` has the names under which the rows have their own values of the request's needs. */
static struct rows merge(struct choice *choice, const struct request *request, const struct request *own,
                         const char *removes)
{
    struct script *script = choice->script;
    struct rows rows = first_place(choice);
    const char *later = over_key(choice, "lead(1)", ")");
    const char *was_live =
        script_fill(script, "(@1 <=> 0)", over_key(choice, script_fill(script, "lag(@1)", removes), ")"));
    struct texts results = {}, lines = {};
    texts_add(script, &results, "*");
    for (uint32_t i = 0; i < request->count; i++) {
        const char *value = own->needs[i].name, *has = has_column(choice, request->needs[i].column);
        if (has) {
            const char *function =
                script_fill(script, "last(IF(@1 = 1 OR @2, named_struct('v', IF(@1 = 1, NULL, @3)), NULL), true)",
                            removes, has, value);
            value = script_fill(script, "@1.v", over_key(choice, function, WHOLE_KEY));
        }
        texts_add_column(script, &results, value, request->needs[i].name);
    }
    const char *step = windowed(choice);
    if (choice->counted) {
        add_counter(choice, &lines, "inserted", nullptr,
                    script_fill(script, "@1 = 0 AND NOT @2 AND @3 > 0", removes, was_live, choice->number));
        add_counter(choice, &lines, "updated", nullptr, script_fill(script, "@1 = 0 AND @2", removes, was_live));
        add_counter(choice, &lines, "deleted", nullptr, script_fill(script, "@1 = 1 AND @2", removes, was_live));
        script_fact(script, lines, step);
    }
    rows.step = script_step(script, "SELECT %s FROM %s WHERE %s IS NULL AND %s = 0", texts_join(script, results, ", "),
                            step, later, removes);
    return rows;
}

/* A blank key equals no other, so its row's place joins the partition. That also spreads such rows over the cluster. */
static void part_blank_keys(struct choice *choice)
{
    struct script *script = choice->script;
    const char *joint = choice->options->keep == DEDUP_OVERRIDE ? " IS NULL OR " : " IS NULL AND ";
    struct texts place = {};
    for (uint32_t i = 0; i < choice->input.order_count; i++)
        texts_add(script, &place, choice->input.order[i].name);
    if (!choice->options->nulls_match && choice->partition.count && place.count)
        texts_add(script, &choice->partition,
                  script_fill(script, "IF(@1 IS NULL, struct(@2), NULL)", texts_join(script, choice->partition, joint),
                              texts_join(script, place, ", ")));
}

struct rows translate_dedup(struct script *script, const struct plan *plan, const struct request *request)
{
    const struct dedup_options *options = dedup_settings(plan);
    struct arms arms = arms_new(script, plan->inputs, plan->input_count);
    struct choice choice = {script, options, .number = arms.number,
                            .partition = arms_add_keys(script, &arms, options->keys, nullptr),
                            .counted = options->counted && !script->depth};
    bool merges = options->keep == DEDUP_MERGE;
    struct request own = {};
    for (uint32_t i = 0; i < request->count; i++) {
        request_pass(script, &own, &request->needs[i], request->needs[i].column);
        if (merges)
            own.needs[i].name = script_name(script, 'c');
    }
    arms_add_needs(script, &arms, &own, options->alignment ? options->alignment->columns : nullptr);
    const char *removes = merges ? add_marks(script, &arms, options) : nullptr;
    choice.input = arms_unite(script, &arms);
    part_blank_keys(&choice);
    return merges                            ? merge(&choice, request, &own, removes)
           : options->keep == DEDUP_OVERRIDE ? override(&choice)
                                             : keep_some(&choice);
}
