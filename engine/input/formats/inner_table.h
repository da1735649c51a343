/* Choosing among the tables of a file that holds several. */
#ifndef ROWFS_INNER_TABLE_H
#define ROWFS_INNER_TABLE_H
#include "engine/input/reader.h"

/* The place in `names` of the one that the option `table` names, or of the only one. */
int inner_table_pick(const struct cursor *cursor, const json_t *names, struct error *err);
#endif
