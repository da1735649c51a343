/* Opening the operator translates its plan for the wanted columns, supplies the sources, and runs the application to
 * its end. So no row is given before all have been written. */
#include "engine/spark/spark.h"

#include <stdio.h>

#include "engine/base/options.h"
#include "engine/derive/definition.h"
#include "engine/ops/basic.h"
#include "engine/spark/application.h"
#include "engine/spark/result.h"
#include "engine/spark/supply.h"
#include "engine/spark/translate/translate.h"

#define WORK_PER_BYTE 9 /* the application's share of the progress, for each byte that is read here first */

struct spark {
    struct plan plan;
    const struct plan *translated;
    struct spark_options options;
    struct arena *arena;
    const char **statements; /* as planned, and then as last run: for plan.json */
};

struct spark_stream {
    struct stream stream, *rows;
    const struct spark *spark;
    struct script script;
    struct staging staging;
    const struct want *wants;
    uint32_t count;
    atomic_uint *classes; /* or nullptr */
};

struct lesson_key {
    char text[256];
};

static struct lesson_key lesson_key(const char *lesson, const char *view)
{
    struct lesson_key key;
    snprintf(key.text, sizeof key.text, "spark %s %s", lesson, view);
    return key;
}

static int learn(const struct spark_options *options, const char *lesson, struct error *err)
{
    if (json_object_set_new_nocheck(options->learned, lesson_key(lesson, options->view).text, json_true()) < 0)
        return error_no_memory(err);
    return error_set(err, ERROR_REDO, "spark needs another plan");
}

bool spark_may_chain(const json_t *learned, const char *view)
{
    return !json_object_get(learned, lesson_key("unchained", view).text);
}

static int translate(const struct spark *spark, struct script *script, const struct want *wants, uint32_t count,
                     struct error *err)
{
    if (script_translate(script, spark->arena, spark->translated, wants, count, err) < 0)
        return err->code == EINVAL && script->chained ? learn(&spark->options, "unchained", err) : -1;
    bool copies = spark->options.settings.copy_inputs ||
                  json_object_get(spark->options.learned, lesson_key("copied", spark->options.view).text);
    for (struct source *source = script->sources; source; source = source->next)
        source->layout = (struct file_layout){!copies && supply_may_stay(source), .delimiter = ','};
    return 0;
}

static int supply(struct spark_stream *self, struct run *run, struct error *err)
{
    for (struct source *source = self->script.sources; source; source = source->next) {
        bool may_stay = source->layout.in_place && !run->reject;
        source->layout.in_place = false;
        int stays = may_stay ? supply_in_place(source, self->spark->arena, &self->staging, run, err) : 0;
        if (stays < 0 || (!stays && (source->table ? supply_pairs : supply_copy)(source, &self->staging, run, err) < 0))
            return -1;
    }
    return 0;
}

static int run_script(struct spark_stream *self, struct run *run, struct error *err)
{
    const struct spark_options *options = &self->spark->options;
    struct application application = {&options->settings, &self->staging, options->view,
                                      .stages = self->script.steps.count};
    for (const struct source *source = self->script.sources; source; source = source->next) {
        application.work += WORK_PER_BYTE * source->scan->bytes_hint + KIB;
        run->control->work_total += source->layout.in_place ? source->scan->bytes_hint : 0;
    }
    run->control->work_total += application.work;
    if (application_check(&options->settings, run, err) < 0 ||
        staging_open(&self->staging, options->settings.staging, err) < 0 || supply(self, run, err) < 0 ||
        !(application.script = script_statements(&self->script, self->staging.path, err)))
        return -1;
    *self->spark->statements = application.script;
    int status = application_run(&application, run, err);
    if (status < 0 && err->code == ECANCELED)
        return -1;
    for (const struct source *source = self->script.sources; source; source = source->next)
        if (!supply_is_unchanged(source)) /* the executors may have read past the rows that were checked */
            return learn(options, "copied", err);
    if (status < 0 && self->script.chained && !strcmp(err->message, SCRIPT_UNCHAIN))
        return learn(options, "unchained", err);
    return status < 0 ? -1 : result_count(&self->staging, &self->script, run, err);
}

static int spark_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    return stream_next(((struct spark_stream *)stream)->rows, worker, out, err);
}

/* A real column's type is in doubt too, as an infinity makes it text. */
static void note_types(const struct spark_stream *self)
{
    const struct spark_options *options = &self->spark->options;
    for (uint32_t i = 0; self->rows && self->classes && options->observed && i < self->count; i++) {
        uint32_t index = options->selected ? options->selected[self->wants[i].column] : self->wants[i].column;
        struct column *column = &options->observed->columns[index];
        if ((options->guessed && options->guessed[index]) ||
            (!column->provisional && column->type.kind == TYPE_NUMBER && self->classes[i])) {
            column->type = sql_value_result_type(self->classes[i]);
            column->provisional = false;
        }
    }
}

static void spark_close(struct stream *stream)
{
    struct spark_stream *self = (struct spark_stream *)stream;
    note_types(self);
    stream_close(self->rows);
    staging_close(&self->staging);
}

static struct stream *spark_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                 struct error *err)
{
    struct spark_stream *self = stream_new(run, sizeof *self, count, err);
    if (!self)
        return nullptr;
    self->stream.next = spark_next;
    self->stream.close = spark_close;
    self->spark = (const struct spark *)plan;
    self->wants = wants;
    self->count = count;
    if (translate(self->spark, &self->script, wants, count, err) < 0)
        return nullptr;
    bool prints = self->script.marks || self->spark->options.guessed;
    if ((!prints || (self->classes = run_array(run, atomic_uint, count + 1, err))) && run_script(self, run, err) == 0 &&
        (self->rows = result_open(&self->staging, SCRIPT_ROWS, run, count, self->classes, err)))
        return &self->stream;
    spark_close(&self->stream);
    return nullptr;
}

static void spark_describe(const struct plan *plan, json_t *entry)
{
    const struct spark *spark = (const struct spark *)plan;
    json_t *operators = plan_describe(spark->translated), *each;
    size_t index;
    json_array_foreach (operators, index, each) {
        json_object_set_new(each, "engine", json_string("spark"));
        json_object_del(each, "method");
    }
    json_object_set_new(entry, "operators", operators);
    json_object_set_new(entry, "sql", json_text(span_of(*spark->statements)));
}

const struct plan *spark_plan(struct arena *arena, const struct plan *plan, const struct spark_options *options,
                              struct error *err)
{
    static const struct plan_ops ops = {
        .name = "spark", .engine = "spark", .open = spark_open, .describe = spark_describe};
    struct spark *spark = plan_new(arena, sizeof *spark, &ops, &plan, 1, err);
    struct want *wants = spark ? arena_array(arena, struct want, plan->schema.count, err) : nullptr;
    if (!wants || !(spark->statements = arena_array(arena, const char *, 1, err)))
        return nullptr;
    spark->plan.input_count = 0; /* nothing below it runs here as an operator */
    spark->translated = plan;
    spark->options = *options;
    spark->arena = arena;
    for (uint32_t i = 0; i < plan->schema.count; i++)
        wants[i].column = i;
    struct script script;
    if (translate(spark, &script, wants, plan->schema.count, err) < 0 ||
        !(*spark->statements = script_statements(&script, "/STAGING", err)))
        return nullptr;
    return script.skip || script.keep != UINT64_MAX ? limit_plan(arena, &spark->plan, script.skip, script.keep, err)
                                                    : &spark->plan;
}

const struct plan *spark_chained_plan(struct arena *arena, const struct plan *plan, const struct schema *schema,
                                      struct error *err)
{
    static const struct plan_ops ops = {.name = TRANSLATE_CHAINED};
    struct plan *chained = plan_new(arena, sizeof *chained, &ops, &plan, 1, err);
    if (chained)
        chained->schema = *schema;
    return chained;
}

const struct plan *spark_derived_plan(struct arena *arena, const struct derive_chain *chain,
                                      const struct spark_options *options, struct error *err)
{
    static const struct plan_ops ops = {.name = TRANSLATE_DERIVED};
    static struct column columns[] = {{"key", .type = {.kind = TYPE_TEXT}}, {"value", .type = {.kind = TYPE_TEXT}}};
    struct derived_tables *tables = plan_new(arena, sizeof *tables, &ops, nullptr, 0, err);
    if (!tables)
        return nullptr;
    tables->plan.schema = (struct schema){columns, .count = COUNT_OF(columns)};
    tables->chain = chain;
    for (uint32_t i = 0; i < chain->count; i++)
        if (chain->tables[i]->kind == DERIVE_INPUT)
            tables->plan.bytes_hint += chain->tables[i]->input.scan->bytes_hint;
    return spark_plan(arena, &tables->plan, options, err);
}
