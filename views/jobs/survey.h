/* A survey: the specs and input files as one request sees them. Each name is looked up once, so a view and all the
 * views below it are made from the same state of every file. For one thread at a time. */
#ifndef ROWFS_SURVEY_H
#define ROWFS_SURVEY_H
#include "views/state.h"

#define VIEWS_MAX_DEPTH 64

struct origin { /* what a name stands for: a view, a dataset, or nothing */
    const char *name;
    struct origin *next;

    struct job *job; /* nullptr unless it is a view; the next three are copied from it */
    json_t *inputs;
    uint64_t generation, cancellations;
    struct artifact *rows; /* once they are made, held so that no other view has to make them again */

    bool is_dataset;
    struct dataset dataset;
    const struct error *fault; /* why its files could not be listed, or nullptr */

    /* The rest is the survey's own. */
    struct digest digest;
    unsigned height; /* of a view: the longest chain of views that ends in it */
    bool digested, visiting, settled;
    struct stat journal;   /* of a SQLite file's write-ahead log; zero if it has none */
    struct digest *hashes; /* for each part that is known to grow, of the bytes that will be read; or nullptr */
};

struct survey { /* set the first three, and leave the rest zero */
    struct workspace *workspace;
    const struct roster *roster;
    struct job *candidate; /* stands in for the job of its name; or nullptr */

    struct computation *innermost; /* being made from this survey; guarded by the workspace's lock */
    bool fleeting;                 /* a failure had a cause that may pass while the inputs stay as they are */
    bool outdated;                 /* a spec's list of inputs changed, so a new survey will get further */
    json_t *growing;               /* the paths of parts that this or an earlier survey saw grow */
    unsigned tries;                /* how many earlier ones met a changing input */
    int64_t started;               /* on the real-time clock */
    size_t looks;                  /* how many names and files it has looked at */
    struct origin *origins;
    void *index;
    struct arena arena;
};

/* Forgets all that was looked up, so that the request can try again. It remembers which parts grow. */
void survey_renew(struct survey *survey);
void survey_release(struct survey *survey);

/* Fails only for lack of memory. */
struct origin *survey_origin(struct survey *survey, const char *name, struct error *err);
/* Fills in origin->digest, which changes whenever a spec or file behind the origin does. Fails with ELOOP on a cycle,
 * and on views that are too deep. */
int survey_digest(struct survey *survey, struct origin *origin, struct error *err);
/* A cached product of a view for this survey's inputs, or nullptr. `use` is as in cache_find. */
struct artifact *survey_cached(struct survey *survey, struct origin *view, enum product product, bool use);

/* Call before reading a dataset. It waits until any further write would show in the files' times, which takes a few
 * milliseconds at most on common filesystems. Fails with ESTALE if a part changed meanwhile. */
int survey_settle(struct survey *survey, struct origin *dataset, struct error *err);
/* Call after computing. Fails with ESTALE unless every settled part still has the bytes that it had. */
int survey_verify(struct survey *survey, struct error *err);
/* Shortens each part that is still growing to its last whole line. survey_origin calls it. */
void survey_trim_growing(const struct survey *survey, struct origin *dataset);
/* The size and times of the write-ahead log beside a dataset's only file. */
struct stat survey_journal(const struct dataset *dataset);
#endif
