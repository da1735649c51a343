/* From a reader's chunk to the scan's: columns in the table's order, constants, null markers and forced types. */
#ifndef ROWFS_SHAPE_H
#define ROWFS_SHAPE_H
#include "engine/input/scan/feed.h"

/* Sets *shaped to a new chunk, or to nullptr if the batch's own will do; that one is left as it is, since the reader
 * may yet parse the batch again. A value that is not of its forced type is rejected. */
int shape_batch(const struct feed *feed, const struct open_part *part, struct batch *batch, struct chunk **shaped,
                struct error *err);
#endif
