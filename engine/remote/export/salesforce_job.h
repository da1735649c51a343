/* One ingest job of Salesforce, from its creation to its results. */
#ifndef ROWFS_SALESFORCE_JOB_H
#define ROWFS_SALESFORCE_JOB_H
#include "engine/remote/export/export.h"
#include "engine/remote/export/salesforce_api.h"

struct ingest {
    struct export *export; /* its `rows` counts those that have landed */
    struct salesforce api;
    const char *settings; /* JSON, for creating a job */
    uint64_t refused;
    const char *first_reason; /* of a refusal, or nullptr */
    bool uncertain;           /* a job's outcome was not learned, so more rows may have landed */
};

/* Sends CSV of `rows` rows, and waits for the outcome. Rows that do not land go to the export's rejects; that fails
 * the call only if the job as a whole has failed. */
int ingest_run(struct ingest *ingest, struct extent csv, uint64_t rows, struct error *err);
#endif
