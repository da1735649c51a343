/* A job's status.json. */
#ifndef ROWFS_STATUS_H
#define ROWFS_STATUS_H
#include "views/jobs/survey.h"

/* A status with the figures of a computation's report. The report and the error may be nullptr. */
json_t *status_new(const char *state, const json_t *report, const struct error *error);
/* The status of a job now, which takes a look at its inputs. */
json_t *status_of(struct survey *survey, struct origin *view);
/* The cached result for the survey's inputs, in whichever form there is one; or nullptr. */
struct artifact *status_result(struct survey *survey, struct origin *view);
#endif
