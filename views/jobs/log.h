/* The mount's `log`: a JSON line for each computation, of which the latest are kept. Every call is thread-safe. */
#ifndef ROWFS_LOG_H
#define ROWFS_LOG_H
#include <jansson.h>
#include <pthread.h>

struct log {
    pthread_mutex_t lock; /* guards the fields below */
    char *text;
    size_t size;
};

/* Adds the time and name to the figures and error of a job's status. A line that finds no memory is lost. */
void log_add(struct log *log, const char *name, json_t *status);
/* A copy for the caller to free. */
char *log_text(struct log *log);
void log_release(struct log *log);
#endif
