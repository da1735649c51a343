/* An attempt plans the view, waits at the gate, runs the plan into the target, and checks the expectations.
 * The report holds all that status.json, schema.json and plan.json show, and all that reading the rows again needs. */
#include "views/jobs/compute.h"

#include <unistd.h>

#include "engine/base/file.h"
#include "views/clock.h"
#include "views/expect/expect.h"
#include "views/jobs/produce.h"
#include "views/jobs/rejects.h"

#define MAX_ATTEMPTS 64 /* each redo corrects at least one table or column for good */

struct attempt {
    struct computation *computation;
    const struct spec *spec;
    struct planner *planner;
    struct blueprint blueprint;
    const struct plan *plan; /* what is run */
    struct output_summary summary;
    struct error verdict; /* of not_null; its code is 0 unless that was missed */
};

struct run_control compute_control(struct workspace *workspace)
{
    return (struct run_control){
        .budget = &workspace->budget, .threads = workspace->conf->threads, .spill_dir = workspace->conf->cache_dir};
}

static int report(struct attempt *attempt, const char *key, json_t *value, struct error *err)
{
    return json_object_set_new(attempt->computation->report, key, value) < 0 ? error_no_memory(err) : 0;
}

static int report_number(struct attempt *attempt, const char *key, uint64_t value, struct error *err)
{
    return report(attempt, key, json_integer((json_int_t)value), err);
}

static int count_rows(void *context, unsigned, struct chunk *chunk, struct error *)
{
    *(atomic_uint_fast64_t *)context += chunk->rows;
    return 0;
}

/* Runs the plan for its effects alone. */
static int drain(struct attempt *attempt, struct run *run, struct error *err)
{
    atomic_uint_fast64_t rows = 0;
    struct stream *stream = plan_open_all(attempt->plan, run, USE_TEXT, err);
    int status = stream ? stream_drain(stream, count_rows, &rows, err) : -1;
    stream_close(stream);
    attempt->summary.rows = rows;
    return status;
}

static int write_rejects(struct attempt *attempt, struct run *run, struct error *err)
{
    struct rejects rejects = {attempt->computation->fd, .account = &run->memory};
    run->reject_context = &rejects;
    int status = drain(attempt, run, err) < 0 ? -1 : rejects_flush(&rejects, err);
    attempt->summary.bytes = rejects.size;
    return status;
}

static int write_dropped(struct attempt *attempt, struct run *run, struct error *err)
{
    struct output_options csv;
    if (output_parse(".csv", nullptr, &csv, err) < 0 ||
        output_write(attempt->plan, run, &csv, attempt->computation->fd, &attempt->summary, err) < 0)
        return -1;
    if (!attempt->summary.rows)
        attempt->summary.bytes = 0;
    return 0;
}

static int write_preview(struct attempt *attempt, struct run *run, struct error *err)
{
    int fd = attempt->computation->fd;
    if (output_preview(attempt->plan, run, fd, err) < 0)
        return -1;
    off_t size = lseek(fd, 0, SEEK_END);
    attempt->summary.bytes = size;
    return size < 0 ? error_errno(err, "cannot write the preview") : 0;
}

static int write_product(struct attempt *attempt, struct run *run, struct error *err)
{
    const struct computation *computation = attempt->computation;
    const struct output_options *options = computation->product == PRODUCT_VIEW ? &attempt->spec->output : nullptr;
    if (computation->target == TARGET_ACT)
        return drain(attempt, run, err);
    if (computation->product == PRODUCT_REJECTS)
        return write_rejects(attempt, run, err);
    if (computation->product == PRODUCT_DROPPED)
        return write_dropped(attempt, run, err);
    if (computation->product == PRODUCT_PREVIEW)
        return write_preview(attempt, run, err);
    if (options &&
        !(attempt->summary.part_ends = arena_array(&attempt->blueprint.arena, uint64_t, options->parts, err)))
        return -1;
    return (computation->target == TARGET_STREAM ? output_stream : output_write)(
        attempt->plan, run, options, computation->fd, &attempt->summary, err);
}

/* What the kind rejected and sent is kept even if it then fails, as that cannot be taken back. */
static int act(struct attempt *attempt, struct run *run, struct error *err)
{
    struct planning *planning = &attempt->blueprint.planning;
    struct rejects rejects = {attempt->computation->fd, .account = &run->memory};
    struct error late;
    attempt->computation->acted = true;
    planning->reject = rejects_add;
    planning->reject_context = run->reject_context = &rejects;
    int status = attempt->spec->kind->act(planning, attempt->spec->body, attempt->blueprint.plan, run, err);
    if (rejects_flush(&rejects, status < 0 ? &late : err) < 0)
        status = -1;
    attempt->computation->size = rejects.size;
    attempt->summary = (struct output_summary){.rows = planning->rows_out, .bytes = planning->bytes_out};
    return status;
}

static int run_step(struct attempt *attempt, int (*step)(struct attempt *, struct run *, struct error *),
                    struct error *err)
{
    struct computation *computation = attempt->computation;
    struct run run;
    struct error late;
    if (run_open(&run, &computation->control, err) < 0)
        return -1;
    run.reject = attempt->spec->skips ? rejects_add : nullptr;
    run_count(&run, "short_rows", nullptr, 0);
    run_count(&run, "rejected", nullptr, 0);
    int status = step(attempt, &run, err);
    if (status < 0)
        err = &late;
    if (report_number(attempt, "rows_in", computation->control.rows_in, err) < 0 ||
        report_number(attempt, "rows_out", attempt->summary.rows, err) < 0 ||
        report_number(attempt, "bytes", attempt->summary.bytes, err) < 0 ||
        report(attempt, "counters", json_incref(run.counters), err) < 0)
        status = -1;
    run_describe_remote(&computation->control, computation->report);
    run_close(&run);
    return status;
}

/* A second planning knows the types that the scans found, and the kind those of the columns that it computed.
 * Columns that the second planning adds were missing from the run. */
static int find_final_schema(struct attempt *attempt, struct schema *out, struct error *err)
{
    struct blueprint *blueprint = &attempt->blueprint, again;
    const struct schema *planned = &blueprint->plan->schema, *observed = blueprint->planning.observed;
    *out = (struct schema){.columns = arena_array(&blueprint->arena, struct column, planned->count, err),
                           .count = planned->count};
    if (!out->columns)
        return -1;
    int status = planner_plan(attempt->planner, attempt->computation->view, PLAN_ROWS, &again, err);
    if (status == 0 && again.plan->schema.count != out->count)
        status = error_set(err, ERROR_REDO, "the columns changed");
    for (uint32_t i = 0; status == 0 && i < out->count; i++) {
        const struct column *seen =
            observed ? &observed->columns[blueprint->selected ? blueprint->selected[i] : i] : nullptr;
        out->columns[i] = planned->columns[i];
        out->columns[i].type = seen && !seen->provisional ? seen->type : again.plan->schema.columns[i].type;
        out->columns[i].provisional = false;
    }
    blueprint_release(&again);
    return status;
}

static int finish_expectations(struct attempt *attempt, const struct plan *rows, struct error *err)
{
    const json_t *counters = json_object_get(attempt->computation->report, "counters");
    attempt->planner->round++; /* so that a plan of offending rows gets the tables that have been checked */
    return rows ? expect_finish(&attempt->blueprint.planning, attempt->spec, rows, attempt->summary.rows, counters, err)
                : -1;
}

/* The rows that were just written are read back if they can be, and else made again. */
static int check_expectations(struct attempt *attempt, const struct schema *schema, struct error *err)
{
    const struct output_summary *summary = &attempt->summary;
    if (attempt->verdict.code) {
        *err = attempt->verdict;
        return -1;
    }
    if (!summary->chunk_form)
        return finish_expectations(attempt, attempt->blueprint.plan, err);
    struct table *table = table_open_rows(attempt->spec->name, schema, attempt->computation->fd, summary->rows_start,
                                          summary->bytes, summary->rows_start > 0, err);
    if (!table)
        return -1;
    int status, attempts = 0;
    do
        status = finish_expectations(attempt, scan_plan(&attempt->blueprint.arena, table, err), err);
    while (status < 0 && err->code == ERROR_REDO && ++attempts < MAX_ATTEMPTS);
    table_close(table);
    return status;
}

static int report_layout(struct attempt *attempt, struct error *err)
{
    const struct output_summary *summary = &attempt->summary;
    json_t *ends = json_array();
    if (report(attempt, "part_ends", ends, err) < 0)
        return -1;
    for (uint32_t i = 0; summary->part_ends && i < attempt->spec->output.parts; i++)
        if (json_array_append_new(ends, json_integer((json_int_t)summary->part_ends[i])) < 0)
            return error_no_memory(err);
    return report(attempt, "rows_start",
                  summary->chunk_form ? json_integer((json_int_t)summary->rows_start) : json_null(), err);
}

static int run_view(struct attempt *attempt, struct error *err)
{
    struct blueprint *blueprint = &attempt->blueprint;
    struct schema schema;
    bool expects = json_object_get(attempt->spec->json, "expect");
    enum target target = attempt->computation->target;
    if (!(attempt->plan = expect_guard(&blueprint->planning, blueprint->plan, &attempt->verdict, err)))
        return -1;
    if (target == TARGET_ACT) {
        if (expects && (run_step(attempt, write_product, err) < 0 ||
                        check_expectations(attempt, &blueprint->plan->schema, err) < 0))
            return -1;
        return run_step(attempt, act, err);
    }
    int status = run_step(attempt, write_product, err);
    if (target == TARGET_STREAM)
        attempt->computation->acted = status == 0 || attempt->summary.bytes;
    if (status < 0 || target == TARGET_STREAM)
        return status;
    if (find_final_schema(attempt, &schema, err) < 0 || (expects && check_expectations(attempt, &schema, err) < 0) ||
        report(attempt, "schema", schema_save(&schema), err) < 0 ||
        report(attempt, "inputs", blueprint_describe_inputs(blueprint), err) < 0)
        return -1;
    return report(attempt, "operators", plan_describe(attempt->plan), err);
}

static int plan_attempt(struct attempt *attempt, uint64_t *bytes, struct error *err)
{
    const struct computation *computation = attempt->computation;
    if (computation->derived) {
        attempt->planner->round++;
        struct table *table = planner_open_view(attempt->planner, computation->view, bytes, err);
        attempt->plan = table ? scan_plan(&attempt->blueprint.arena, table, err) : nullptr;
        return attempt->plan ? 0 : -1;
    }
    enum plan_purpose purpose = computation->product == PRODUCT_DROPPED ? PLAN_DROPPED : PLAN_ROWS;
    if (planner_plan(attempt->planner, computation->view, purpose, &attempt->blueprint, err) < 0)
        return -1;
    attempt->plan = attempt->blueprint.plan;
    *bytes = attempt->blueprint.planning.state->bytes;
    return 0;
}

static int make_attempt(struct attempt *attempt, struct error *err)
{
    struct computation *computation = attempt->computation;
    struct gate *gate = &computation->survey->workspace->gate;
    struct gate_pass pass;
    uint64_t bytes;
    if (plan_attempt(attempt, &bytes, err) < 0 ||
        gate_enter(gate, &pass, MAX(bytes, attempt->plan->bytes_hint), &computation->control, err) < 0)
        return -1;
    bool of_rows = computation->product == PRODUCT_VIEW || computation->product == PRODUCT_ROWS;
    int status = of_rows && !computation->derived ? run_view(attempt, err) : run_step(attempt, write_product, err);
    gate_leave(gate, &pass);
    if (computation->target != TARGET_ACT)
        computation->size = attempt->summary.bytes;
    return status < 0 ? -1 : report_layout(attempt, err);
}

/* A file must end where its result does. */
static int cut_file(const struct computation *computation, uint64_t size, struct error *err)
{
    int fd = computation->fd;
    if (computation->target == TARGET_STREAM || lseek(fd, 0, SEEK_END) == (off_t)size)
        return 0;
    return ftruncate(fd, (off_t)size) < 0 || lseek(fd, 0, SEEK_SET) < 0
               ? error_errno(err, "cannot cut the result short")
               : 0;
}

int compute(struct computation *computation, struct error *err)
{
    struct planner planner = {computation->survey, &computation->control, .rows_of = produce_rows};
    if (!(computation->report = json_object()))
        return error_no_memory(err);
    int status, attempts = 0;
    do {
        struct attempt attempt = {computation, &computation->view->job->spec, .planner = &planner};
        status = cut_file(computation, 0, err) < 0 ? -1 : make_attempt(&attempt, err);
        blueprint_release(&attempt.blueprint);
    } while (status < 0 && err->code == ERROR_REDO && ++attempts < MAX_ATTEMPTS);
    planner_release(&planner);
    if (attempts == MAX_ATTEMPTS)
        return error_set(err, EINVAL, "the types of the columns did not settle in %d attempts", MAX_ATTEMPTS);
    return status < 0 ? -1 : cut_file(computation, computation->size, err);
}
