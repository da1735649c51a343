/* The steps of a submission that the configuration's views take too. */
#ifndef ROWFS_SUBMIT_H
#define ROWFS_SUBMIT_H
#include "views/jobs/roster.h"

/* Checks that a new job may have its name, and hands on what it inherits from the job that it replaces, if any. */
int submit_prepare(struct job *job, struct job *old, struct error *err);
/* Change a roster. In the workspace's own, the change is stored, and the job that goes is retired. */
int submit_install(struct roster *roster, struct job *job, struct error *err);
int submit_remove(struct roster *roster, struct job *job, struct error *err);
#endif
