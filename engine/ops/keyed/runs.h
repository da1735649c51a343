/* Runs: the numbered results (output.h) of spilled partitions, kept on disk and merged back into row order.
 * Rows with the same ordinal come in the order of their runs. */
#ifndef ROWFS_KEYED_RUNS_H
#define ROWFS_KEYED_RUNS_H
#include "engine/plan/plan.h"

struct runs;

/* Merging takes about `most` times `block_size` bytes of working memory. Rows have `width` cells. */
struct runs *runs_new(struct run *run, uint32_t most, size_t block_size, uint32_t width, struct error *err);
/* Drains and closes a stream whose ordinals never fall. Accepts nullptr, as a failure to pass on.
 * Any number may be added: at `most`, those so far are merged into one. */
int runs_add(struct runs *runs, struct stream *stream, struct error *err);
/* Turns the runs into a stream of all their rows, numbered or plain. It takes them even if it fails. */
struct stream *runs_merge(struct runs *runs, bool numbered, struct error *err);
/* Accepts nullptr. */
void runs_free(struct runs *runs);
#endif
