/* Getting a job's products for a survey: from the cache, or by computing them on the caller's thread. */
#ifndef ROWFS_PRODUCE_H
#define ROWFS_PRODUCE_H
#include "views/jobs/compute.h"

/* A reference to a product. If another thread is making it, this waits for that one. ESTALE means that an input or
 * spec has changed since the survey, and that a new survey should be tried. */
struct artifact *produce(struct survey *survey, struct origin *view, enum product product, struct error *err);
/* The view's rows in chunk form, from "rows_start" in the artifact's report. */
struct artifact *produce_rows(struct survey *survey, struct origin *view, struct error *err);
/* Whether a failed request should be tried again, in which case the survey has been renewed.  */
bool produce_again(struct survey *survey, const struct error *err);

/* Runs a computation where status and cancel can find it, counts it and logs it. */
int produce_run(struct computation *computation, struct error *err);
/* With the lock held: stops all that is being made for a job. With `upstream`, also the views that are being made
 * for it alone. */
void produce_cancel(struct job *job, bool upstream);

/* What identifies a result to readers: its artifact, and the mtime that it is shown with. */
uint64_t produce_result_id(const struct artifact *artifact, int64_t mtime);
#endif
