/* Getting each source's rows to the executors.
 *
 * The local scan reads every input once, since only it can check the rows and judge the types. Where the files' own
 * lines turn out to hold just those rows, the executors read them where they lie. Otherwise the wanted fields are
 * written to the staging directory. */
#ifndef ROWFS_SPARK_SUPPLY_H
#define ROWFS_SPARK_SUPPLY_H
#include "engine/spark/staging.h"
#include "engine/spark/translate/rows.h"

/* in_place.c */

/* Whether the script wants nothing of the source but cells of text in files. */
bool supply_may_stay(const struct source *source);
/* Reads the source. Returns 1, with source->layout set and links to its files made, if Spark will read the same rows
 * from those; else 0, or -1. */
int supply_in_place(struct source *source, struct arena *arena, const struct staging *staging, struct run *run,
                    struct error *err);
/* Whether the files still end where they did when they were read. */
bool supply_is_unchanged(const struct source *source);

/* copy.c */

/* A line for each row, with a comma before each field. A field that starts with a quote is hex from there on. */
int supply_copy(const struct source *source, const struct staging *staging, struct run *run, struct error *err);

/* pairs.c */

/* A line for each row of source->table: a number that is greatest for the row that stands, its key and its value, with
 * tabs between. The two are tidy JSON, and a deletion's value is empty. */
int supply_pairs(const struct source *source, const struct staging *staging, struct run *run, struct error *err);
#endif
