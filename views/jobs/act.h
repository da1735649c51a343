/* Jobs that act, as exports do: they run once, when submitted, and their outcome is stored. */
#ifndef ROWFS_ACT_H
#define ROWFS_ACT_H
#include "views/jobs/job.h"
#include "views/storage/artifact.h"

/* Runs the job on a thread of its own. If that cannot start, the job has failed. */
void act_start(struct job *job);
/* Waits for the job to end, and fails with its error if it failed. */
int act_wait(struct job *job, struct error *err);
/* For a job that was stored before it ended. */
void act_mark_interrupted(struct job *job);
/* Its rejects, once it has ended. Its other products are empty. */
struct artifact *act_product(struct job *job, enum product product, struct error *err);
#endif
