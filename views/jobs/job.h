/* A job: one accepted spec, and all that is known about computing it. Replacing a spec makes a new job. */
#ifndef ROWFS_JOB_H
#define ROWFS_JOB_H
#include "views/spec.h"
#include "views/storage/digest.h"
#include "views/workspace.h"

/* Beyond the products that users see: the view's rows in bare chunk form, for other views to read. */
#define PRODUCT_ROWS ((enum product)(PRODUCT_DROPPED + 1))
#define PRODUCT_COUNT (PRODUCT_ROWS + 1)

/* The demands for one product. */
struct lane {
    struct waiter *waiting;   /* they came after the inputs were looked at, and need another look */
    struct waiter *batch;     /* being served */
    struct waiter *cancelled; /* about to be told so */
    bool served;              /* a thread has the lane, or is about to */
};

/* The last state of the inputs for which there was a result. It is stored, so that mtimes outlast a mount. */
struct stamp {
    struct digest inputs;
    int64_t mtime;
    uint64_t result_id, size; /* of the view's file; 0 if that was not made */
    size_t looks;             /* the names and files behind it */
};

struct failure {
    struct digest inputs;
    enum product product; /* the view, or its rows */
    bool lasting;         /* the same inputs would fail again */
    bool unsteady;        /* the inputs were changing, so the status shows it whatever they are now */
    struct error error;
};

struct job {
    atomic_uint references;
    struct workspace *workspace;
    struct spec spec;
    struct digest digest; /* of the spec */
    int64_t home;         /* names its directories: when the first spec with this body was accepted */
    json_t *configured;   /* the configuration's spec for this name, or nullptr */

    /* The workspace's lock guards the rest. */
    json_t *inputs; /* the names that planning looked up, as the keys of an object; replaced, never changed */
    uint64_t generation, cancellations, computations;
    bool retired;   /* replaced or dropped */
    bool discarded; /* its directories go with its last reference */
    struct stamp stamp;
    struct failure *failure;
    json_t *outcome; /* of a kind that acts: its last status, or nullptr until it ends */
    uint64_t turn;   /* of a kind that acts: its place among the mount's acts, from 1 */
    struct lane lanes[PRODUCT_ROWS];
    struct computation *making[PRODUCT_COUNT];
};

/* A job for a spec that has just been submitted. */
struct job *job_new(struct workspace *workspace, json_t *spec, struct error *err);
/* A job as the store recorded it. */
struct job *job_load(struct workspace *workspace, json_t *record, struct error *err);
struct job *job_hold(struct job *job);
/* Accepts nullptr. The last release may delete files, so it is not for callers that hold the lock. */
void job_release(struct job *job);

/* Writes the job's whole record to the store. With the lock held, as for the next four. */
int job_save(const struct job *job, struct error *err);
/* Lays members over its record, unless it is retired. Takes over the reference. */
int job_amend(const struct job *job, json_t *members, struct error *err);
void job_set_stamp(struct job *job, struct stamp stamp);
void job_set_failure(struct job *job, const struct failure *failure);
void job_forget_failure(struct job *job);

/* Whether a few dozen stat calls can tell if its last result is current. With the lock held. */
bool job_is_quick_to_check(const struct job *job);

/* The job's own directory under the state or cache directory. Returns path. */
char *job_dir(const struct job *job, const char *root, char path[PATH_MAX]);
/* Whether it keeps rows that may exist nowhere else. */
bool job_holds_rows(const struct job *job);

/* The key of a product in the cache. */
struct digest job_product_key(const struct job *job, struct digest inputs, enum product product);
/* Removes all its products for one state of the inputs from the cache. */
void job_uncache(const struct job *job, struct digest inputs);
#endif
