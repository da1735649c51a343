/* Sharing out a join whose rows multiply. A worker whose batch makes many chunks holds up all that follow it, and a
 * small left side has too few batches to go round. So its batches are cut into slices that make about a chunk each. */
#ifndef ROWFS_JOIN_SLICES_H
#define ROWFS_JOIN_SLICES_H
#include "engine/ops/keyed/row_table.h"

/* Takes the feed and borrows the table. It slices only if the first batch would multiply, as slices are read by one
 * worker at a time. */
struct row_feed *row_feed_sliced(struct row_feed *feed, const struct row_table *table, struct error *err);
#endif
