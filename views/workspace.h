/* The workspace: all the datasets, views and jobs of one mount. It is what fs/ sees of the layers below.
 * Every call is thread-safe, and none waits for a computation unless it says so. Returned JSON is the caller's. */
#ifndef ROWFS_WORKSPACE_H
#define ROWFS_WORKSPACE_H
#include <limits.h>
#include <time.h>

#include "mountconf/mountconf.h"

#define SPEC_MAX_BYTES MIB

struct workspace;

/* Borrows conf. A `stored` workspace locks the state directory and takes up its specs and cached results; any other
 * keeps nothing, and lets queries use the clock. Call it after forking, as it may start threads. */
struct workspace *workspace_open(const struct mountconf *conf, bool stored, struct error *err);
/* Cancels the jobs, answers every waiter, syncs, and lets go of the directories. */
void workspace_close(struct workspace *workspace);

/* Has `report` called, on any thread, with the name of each job whose computation fails. Call it before any can run. */
void workspace_report_failures(struct workspace *workspace, void (*report)(const char *name));

/* Submitting */

/* A scratch copy of the specs, on which statements are tried with no effect. */
struct draft;
struct draft *workspace_draft_new(struct workspace *workspace, struct error *err);
void workspace_draft_free(struct draft *draft);

struct outcome { /* the strings are the caller's to free, and are set on failure too where known */
    char *name;
    char *path; /* under the mount, as in "views/pay.csv"; nullptr for a drop, a cancel and an export */
    char *undo; /* a statement that puts back what this one replaced, added or dropped; or nullptr */
};

/* Takes one statement: a JSON spec or command, or SQL with or without its ';'. With a draft, only that changes.
 * Outside a stored workspace a bare SELECT is a spec too. */
int workspace_submit(struct workspace *workspace, struct draft *draft, struct span statement, struct outcome *outcome,
                     struct error *err);
/* Computes a view and writes it to fd, or waits for an export. It blocks; the `run` command uses it. */
int workspace_run(struct workspace *workspace, const char *name, int fd, struct error *err);

/* Results */

enum product { PRODUCT_VIEW, PRODUCT_PREVIEW, PRODUCT_REJECTS, PRODUCT_DROPPED };

/* Bytes that never change. While a reference is held they stay readable, whatever is replaced or evicted. */
struct result {
    uint64_t id; /* never the same for different bytes or mtimes in one workspace */
    int fd;      /* a file of exactly those bytes */
    uint64_t size;
    struct timespec mtime;
    uint32_t parts; /* 0 for a single file */
    const uint64_t *part_ends;
};

struct result *result_hold(struct result *result);
void result_release(struct result *result);

/* Gets a reference to keep, or nullptr and the error (ENOENT if there is no such view). */
typedef void workspace_answer_fn(void *context, struct result *result, const struct error *err);
/* Checks the inputs as they are now and computes if need be, off the caller's thread and once for all who ask.
 * Calls answer exactly once, on any thread, with no lock held. */
void workspace_demand(struct workspace *workspace, const char *name, enum product product, workspace_answer_fn *answer,
                      void *context);

/* A reference to the product if it is fresh and a few dozen stat calls on this thread can tell so; else nullptr. */
struct result *workspace_peek(struct workspace *workspace, const char *name, enum product product);
/* The mtime of a view whose inputs are unchanged, and else the present. It looks at every input,
 * and computes nothing. */
struct timespec workspace_mtime(struct workspace *workspace, const char *name);

/* Listing; nothing here computes */

struct job_info {
    char file[NAME_MAX + 1]; /* its entry in views/: "pay.csv", or "pay" with parts; empty for an export */
    char extension[16];      /* of the file, or of each part */
    uint32_t parts;          /* 0 for a single file */
    uint64_t size;           /* of the last result, unchecked; 0 if there is none */
    struct timespec mtime;   /* of that result, else of the spec */
    bool quick;              /* workspace_peek finds the result whenever it is fresh */
};

/* [{"name":…,"file":…,"parts":…}] in name order, with file and parts as in job_info. */
json_t *workspace_jobs(struct workspace *workspace);
/* Find a job by its name, or by its entry in views/. The second also gives the name. False if there is none. */
bool workspace_job(struct workspace *workspace, const char *name, struct job_info *info);
bool workspace_job_at(struct workspace *workspace, const char *file, char name[NAME_MAX + 1], struct job_info *info);

enum document { DOCUMENT_SPEC, DOCUMENT_STATUS, DOCUMENT_SCHEMA, DOCUMENT_PLAN };
/* nullptr if there is no such job. It may look at the inputs, so that a status can say `stale`. */
json_t *workspace_document(struct workspace *workspace, const char *name, enum document document);
/* The text of `log`, for the caller to free. */
char *workspace_log(struct workspace *workspace);

/* The datasets' names, as a list. */
json_t *workspace_datasets(struct workspace *workspace);
/* The entries of datasets/DIR, where dir is NAME or NAME/SUB/…: {"entry": true if it is a directory}. Else nullptr. */
json_t *workspace_dataset_entries(struct workspace *workspace, const char *dir);
/* Finds datasets/PATH without listing its dataset. For a file, *real is its path, which the caller frees; for a
 * directory it is nullptr. False if there is no such entry. */
bool workspace_dataset_find(struct workspace *workspace, const char *path, char **real);

/* Calls allowed with each file behind a job, through all its upstream views. False if any call is, or if an
 * import or export is among them. */
bool workspace_inputs_allow(struct workspace *workspace, const char *name,
                            bool (*allowed)(void *context, const char *path), void *context);
#endif
