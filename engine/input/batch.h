/* The scan's side of a batch. The reader's side is in reader.h. */
#ifndef ROWFS_BATCH_H
#define ROWFS_BATCH_H
#include "engine/input/reader.h"

/* Empties the batch for another piece, and gives it a new chunk. */
int batch_begin(struct batch *batch, struct run *run, uint32_t width, struct error *err);
void batch_release(struct batch *batch);

size_t batch_fault_count(const struct batch *batch);
/* The first row that was set aside, as an error. There must be one. */
void batch_first_fault(const struct batch *batch, const struct cursor *cursor, struct error *out);
/* Hands the rows that were set aside to run->reject, in the order of their lines. */
int batch_report_faults(struct batch *batch, const struct cursor *cursor, struct error *err);
#endif
