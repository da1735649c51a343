/* A sorted array: lookups are far more common than changes, and listings want the order. */
#include "views/jobs/roster.h"

#include <stdlib.h>

/* Where the name is, or would go. */
static bool locate(const struct roster *roster, const char *name, size_t *at)
{
    size_t low = 0, high = roster->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(roster->jobs[middle]->spec.name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *at = low;
    return low < roster->count && !strcmp(roster->jobs[low]->spec.name, name);
}

struct job *roster_find(const struct roster *roster, const char *name)
{
    size_t at;
    return locate(roster, name, &at) ? roster->jobs[at] : nullptr;
}

int roster_reserve(struct roster *roster, size_t extra, struct error *err)
{
    if (roster->count + extra <= roster->capacity)
        return 0;
    size_t capacity = 2 * roster->count + extra;
    struct job **jobs = reallocarray(roster->jobs, capacity, sizeof *jobs);
    if (!jobs)
        return error_no_memory(err);
    roster->jobs = jobs;
    roster->capacity = capacity;
    return 0;
}

struct job *roster_put(struct roster *roster, struct job *job)
{
    size_t at;
    struct job *old = locate(roster, job->spec.name, &at) ? roster->jobs[at] : nullptr;
    if (!old)
        memmove(roster->jobs + at + 1, roster->jobs + at, (roster->count++ - at) * sizeof *roster->jobs);
    roster->jobs[at] = job_hold(job);
    return old;
}

struct job *roster_remove(struct roster *roster, const char *name)
{
    size_t at;
    if (!locate(roster, name, &at))
        return nullptr;
    struct job *old = roster->jobs[at];
    memmove(roster->jobs + at, roster->jobs + at + 1, (--roster->count - at) * sizeof *roster->jobs);
    return old;
}

void roster_release(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++)
        job_release(roster->jobs[i]);
    free(roster->jobs);
    *roster = (struct roster){};
}

/* An export that has ended will never read anything again. */
bool roster_reads(const struct job *job, const char *name)
{
    return !job->outcome && json_object_get(job->inputs, name);
}

struct job *roster_reader(const struct roster *roster, const char *name)
{
    for (size_t i = 0; i < roster->count; i++)
        if (roster_reads(roster->jobs[i], name))
            return roster->jobs[i];
    return nullptr;
}
