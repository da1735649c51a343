/* Whether a change to the specs may be made. The caller holds the submit lock, and the survey's roster is the one
 * that would change. */
#ifndef ROWFS_VETTING_H
#define ROWFS_VETTING_H
#include "views/planning/planner.h"

/* Plans the survey's candidate, and sets its inputs. Bad data is no reason to refuse it. */
int vet_spec(struct planner *planner, struct error *err);
/* Fails if a view that works would stop working once `candidate` has replaced the job of its name. */
int vet_readers(struct workspace *workspace, const struct roster *roster, struct job *candidate, struct error *err);
/* Fails if some view already reaches a table, or a name in another case, by the name of a new one. */
int vet_new_name(struct workspace *workspace, const struct roster *roster, const char *name, struct error *err);
#endif
