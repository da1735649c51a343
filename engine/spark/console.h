/* What spark-sql prints: the application's id, its progress bar, and among many lines of stack the cause
 * of a failure. */
#ifndef ROWFS_SPARK_CONSOLE_H
#define ROWFS_SPARK_CONSOLE_H
#include "engine/base/run.h"

/* How well a line explains a failure. Of the best, the last is kept. */
enum cause_weight { CAUSE_ANY_LINE, CAUSE_ERROR, CAUSE_ROOT, CAUSE_ABORT, CAUSE_RAISED };

struct console { /* starts all zero */
    struct run_remote remote;
    double stages_done;
    char cause[600];
    enum cause_weight weight;

    unsigned stage, stages_seen;
    size_t size;
    char line[4096]; /* the start of the unfinished one */
};

void console_read(struct console *console, struct span text);
#endif
