/* A failure, in terms that a user can act on.
 * The caller owns the struct, and each thread uses its own. Only error_to_json allocates, so running out
 * of memory can be reported too. A function that takes one returns -1 (or nullptr) once it has filled it. */
#ifndef ROWFS_ERROR_H
#define ROWFS_ERROR_H
#include <errno.h>
#include <jansson.h>
#include <stdint.h>

/* Not a failure: the run learned that a guess was wrong, and must be planned and started again. */
#define ERROR_REDO ERESTART

struct error {
    int code;              /* an errno value */
    char message[1024];    /* what failed: lower case, no full stop */
    char hint[256];        /* what to try next, or empty */
    char file[1024];       /* the input at fault, or empty; a copy, as errors outlive jobs */
    uint64_t line, column; /* from 1; 0 when unknown */
};

[[gnu::format(printf, 3, 4)]] void error_format(struct error *err, int code, const char *fmt, ...);
[[gnu::format(printf, 2, 3)]] void error_format_errno(struct error *err, const char *fmt, ...);

/* Passes -1 through a call, so that the value may be ignored and the analyser still sees it. */
static inline int error_failed()
{
    return -1;
}

/* Overwrites *err, cutting a long message short. Gives -1, for `return error_set(...)`. */
#define error_set(...) (error_format(__VA_ARGS__), error_failed())
/* The same with errno as the code, and its text after the message. */
#define error_errno(...) (error_format_errno(__VA_ARGS__), error_failed())
#define error_no_memory(err) error_set(err, ENOMEM, "out of memory")

/* These add to an error already set, and return -1. */
int error_locate(struct error *err, const char *file, uint64_t line, uint64_t column);
[[gnu::format(printf, 2, 3)]] int error_hint(struct error *err, const char *fmt, ...);
[[gnu::format(printf, 2, 3)]] int error_prefix(struct error *err, const char *fmt, ...);

/* {"message":…} with file, line, column and hint where they apply. Bytes that are not UTF-8 become '?'. */
json_t *error_to_json(const struct error *err);
#endif
