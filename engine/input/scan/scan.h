/* Reading a table for what it can learn, with no plan above. */
#ifndef ROWFS_SCAN_H
#define ROWFS_SCAN_H
#include "engine/input/scan/layout.h"

/* Reads the start of the first parts, on one thread. Fails only if it finds no columns. */
int scan_sample(struct table *table, struct run *run, struct error *err);
/* Reads every row. Returns 1 if the table's schema changed, else 0, or -1. */
int scan_settle(struct table *table, struct run *run, struct error *err);
#endif
