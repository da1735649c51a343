/* One computation: planning and running a job for one product, again and again while guesses turn out wrong. */
#ifndef ROWFS_COMPUTE_H
#define ROWFS_COMPUTE_H
#include "views/planning/planner.h"

enum target {
    TARGET_FILE,   /* an empty regular file */
    TARGET_STREAM, /* any descriptor, for `rowfs run` */
    TARGET_ACT,    /* the kind's own doing; fd is for the rows that it rejects */
};

struct computation {
    /* The caller sets these, and leaves the rest zero. */
    struct survey *survey;
    struct origin *view;
    enum product product;
    enum target target;
    int fd;
    bool derived; /* it only puts the view's rows, which another computation makes, into another form */

    struct computation *outer; /* the one that needs this one's rows; guarded by the workspace's lock */
    struct run_control control;
    int64_t started;

    /* What it gave. The report is the caller's to release, and has what figures there are on failure too. */
    uint64_t size;
    bool acted; /* something has left the process that cannot be taken back */
    json_t *report;
};

/* The settings for a job's runs, with nothing done yet. */
struct run_control compute_control(struct workspace *workspace);
int compute(struct computation *computation, struct error *err);
#endif
