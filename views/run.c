/* `rowfs run`: a view straight to a descriptor. One with expectations goes to a temporary file first, since any row
 * might turn out to be one that should not have been written. */
#include "engine/base/file.h"
#include "views/jobs/act.h"
#include "views/jobs/produce.h"

static int copy_out(const struct artifact *artifact, int fd, struct error *err)
{
    char block[CHUNK_BYTES];
    for (uint64_t done = 0; done < artifact->size; done += sizeof block) {
        size_t size = MIN(sizeof block, artifact->size - done);
        if (file_read_at(artifact->fd, block, size, done, "the result", err) < 0 ||
            file_write(fd, block, size, "the output", err) < 0)
            return -1;
    }
    return 0;
}

static int write_view(struct survey *survey, const char *name, int fd, bool *wrote, struct error *err)
{
    struct origin *view = survey_origin(survey, name, err);
    if (!view)
        return -1;
    if (json_object_get(view->job->spec.json, "expect")) {
        struct artifact *artifact = produce(survey, view, PRODUCT_VIEW, err);
        int status = artifact ? copy_out(artifact, fd, err) : -1;
        *wrote = artifact;
        artifact_release(artifact);
        return status;
    }
    struct computation computation = {survey, view, PRODUCT_VIEW, TARGET_STREAM, .fd = fd};
    int status = produce_run(&computation, err);
    *wrote = computation.acted;
    json_decref(computation.report);
    return status;
}

int workspace_run(struct workspace *workspace, const char *name, int fd, struct error *err)
{
    struct job *job = workspace_hold_job(workspace, name);
    if (!job)
        return error_set(err, ENOENT, "there is no view named '%s'", name);
    struct survey survey = {workspace, &workspace->roster, .candidate = job};
    bool wrote = false;
    int status;
    do
        status = job->spec.kind->act ? act_wait(job, err) : write_view(&survey, name, fd, &wrote, err);
    while (status < 0 && !wrote && !job->spec.kind->act && produce_again(&survey, err));
    survey_release(&survey);
    job_release(job);
    return status;
}
