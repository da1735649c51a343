/* Lines that programs put around a table, and that are no rows of it. */
#ifndef ROWFS_FILLER_H
#define ROWFS_FILLER_H
#include "engine/base/span.h"

/* Spaces alone, the Ctrl-Z with which DOS ended a file, a border, or a database client's "(2 rows)". Where there is
 * only one column, these are values. */
bool filler_matches(struct span line);
/* The dashes that underline a header, with any delimiters among them. */
bool filler_is_underline(struct span line);
#endif
