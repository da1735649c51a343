/* A set of jobs in name order, holding a reference to each. The workspace's lock guards every roster. */
#ifndef ROWFS_ROSTER_H
#define ROWFS_ROSTER_H
#include "views/jobs/job.h"

struct roster { /* all zero is empty */
    struct job **jobs;
    size_t count, capacity;
};

/* A borrowed job, or nullptr. */
struct job *roster_find(const struct roster *roster, const char *name);
/* Makes room for `extra` more jobs, so that adding them cannot fail. */
int roster_reserve(struct roster *roster, size_t extra, struct error *err);
/* Each of these returns the job that had the name, with the roster's reference, or nullptr. */
struct job *roster_put(struct roster *roster, struct job *job);
struct job *roster_remove(struct roster *roster, const char *name);
void roster_release(struct roster *roster);

/* Whether the first job reads the one with this name. */
bool roster_reads(const struct job *job, const char *name);
/* Any job that reads the one with this name, or nullptr. */
struct job *roster_reader(const struct roster *roster, const char *name);
#endif
