/* Running a script as one Spark application, through Spark's own launcher and with no shell. */
#ifndef ROWFS_SPARK_APPLICATION_H
#define ROWFS_SPARK_APPLICATION_H
#include "engine/base/run.h"
#include "engine/spark/settings.h"
#include "engine/spark/staging.h"

struct application {
    const struct spark_settings *settings;
    const struct staging *staging;
    const char *view, *script;
    unsigned stages; /* about how many it has */
    uint64_t work;   /* its part of the run's work_total */
};

/* Fails if Spark is not installed, or no standalone master is listening. Spark would retry for over a minute. */
int application_check(const struct spark_settings *settings, struct run *run, struct error *err);
/* Returns once the application has ended, and stops it if the run is cancelled. An error that the script raised fails
 * with EINVAL and its own message, and any other with EIO. */
int application_run(const struct application *application, struct run *run, struct error *err);
#endif
