/* Finding a record's range among splitters, in a few steps however long a prefix they share. */
#ifndef ROWFS_SORT_SPLITTERS_H
#define ROWFS_SORT_SPLITTERS_H
#include "engine/ops/sort/method.h"

/* As index_splitters and classify in struct sort_method. */
void *splitters_index(struct run *run, const uint64_t *splitters, size_t count, struct error *err);
void splitters_classify(const void *index, const uint64_t *items, size_t count, uint32_t place, uint16_t *ranges);
#endif
