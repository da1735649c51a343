/* What the rest of views/ needs of the waiting readers; workspace.h has what they themselves call. */
#ifndef ROWFS_DEMAND_H
#define ROWFS_DEMAND_H
#include "views/jobs/job.h"

/* With the lock held: stops a job's computations, and has all who are waiting for it now told so. `upstream` is as in
 * produce_cancel. */
void demand_cancel(struct job *job, bool upstream);
/* Starts computing a view with nobody waiting. */
void demand_start(struct workspace *workspace, const char *name);
#endif
