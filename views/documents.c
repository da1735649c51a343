/* The JSON files of a job. Schema and plan come from the fresh result if there is one, and else from planning. */
#include "views/jobs/compute.h"
#include "views/jobs/status.h"

static json_t *from_result(const struct artifact *result, enum document document)
{
    struct arena arena = {};
    struct schema schema = {};
    struct error ignored;
    json_t *json = nullptr;
    if (document == DOCUMENT_PLAN)
        json = json_pack("{sO}", "operators", json_object_get(result->report, "operators"));
    else if (schema_load(&schema, &arena, json_object_get(result->report, "schema"), &ignored) == 0)
        json = json_pack("{so sb sO}", "columns", schema_describe(&schema), "provisional", false, "inputs",
                         json_object_get(result->report, "inputs"));
    arena_release(&arena);
    return json;
}

static json_t *from_blueprint(const struct blueprint *blueprint, enum document document)
{
    if (document == DOCUMENT_PLAN)
        return json_pack("{so}", "operators", plan_describe(blueprint->plan));
    json_t *columns = schema_describe(&blueprint->plan->schema), *column;
    size_t index;
    json_array_foreach (columns, index, column)
        json_object_set_new(column, "provisional", json_true());
    return json_pack("{so sb so}", "columns", columns, "provisional", true, "inputs",
                     blueprint_describe_inputs(blueprint));
}

static json_t *from_planning(struct survey *survey, struct origin *view, enum document document)
{
    struct run_control control = compute_control(survey->workspace);
    struct planner planner = {survey, .control = &control};
    struct blueprint blueprint;
    struct error err;
    bool of_plan = document == DOCUMENT_PLAN;
    json_t *json = planner_plan(&planner, view, of_plan ? PLAN_CHECK : PLAN_ROWS, &blueprint, &err) == 0
                       ? from_blueprint(&blueprint, document)
                       : json_pack("{s[] so}", of_plan ? "operators" : "columns", "error", error_to_json(&err));
    blueprint_release(&blueprint);
    planner_release(&planner);
    return json;
}

static json_t *describe(struct survey *survey, struct origin *view, enum document document)
{
    if (document == DOCUMENT_SPEC)
        return json_incref(view->job->spec.json);
    if (document == DOCUMENT_STATUS)
        return status_of(survey, view);
    struct artifact *result = status_result(survey, view);
    json_t *json = result ? from_result(result, document) : nullptr;
    artifact_release(result);
    return json ? json : from_planning(survey, view, document);
}

json_t *workspace_document(struct workspace *workspace, const char *name, enum document document)
{
    struct survey survey = {workspace, .roster = &workspace->roster};
    struct error ignored;
    struct origin *view = survey_origin(&survey, name, &ignored);
    json_t *json = view && view->job ? describe(&survey, view, document) : nullptr;
    survey_release(&survey);
    return json;
}
