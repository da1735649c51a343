/* The two ends of a chain whose tables another engine computes: see `remote` in definition.h. */
#ifndef ROWFS_DERIVE_REMOTE_H
#define ROWFS_DERIVE_REMOTE_H
#include "engine/derive/definition.h"
#include "engine/derive/pass.h"

/* Gives a sink every row of an input, in no order. Of those with one key, that with the greatest origin stands, and a
 * deletion has an empty value. */
int remote_list_input(const struct derive_table *table, struct run *run, struct sink *sink, struct error *err);
#endif
