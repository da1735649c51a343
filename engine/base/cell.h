/* Cells: the one spelling that values have inside the engine. It is the CSV that rowfs writes.
 *
 * Null is no bytes. A value is its own bytes, unless it is empty or holds a comma, quote, CR or LF; then it
 * stands in quotes, with its quotes doubled. Each value has exactly one spelling, so cells are compared for
 * equality, hashed and written out without being decoded. Any byte may occur, NUL too. */
#ifndef ROWFS_CELL_H
#define ROWFS_CELL_H
#include "engine/base/span.h"

/* The most bytes that a value of this size takes as a cell. */
#define CELL_BOUND(size) (2 * (size_t)(size) + 2)

static inline bool cell_is_quoted(struct span cell)
{
    return cell.size && cell.data[0] == '"';
}

/* Writes a value that is not null, with no separator, and returns its end. Reads only the value's own bytes. */
char *cell_encode(char *to, struct span value);

struct span cell_unquote(struct span cell, char *scratch);
/* The value in a cell. It points into the cell, or into scratch (cell.size bytes) if quotes were doubled. */
static inline struct span cell_decode(struct span cell, char *scratch)
{
    return unlikely(cell_is_quoted(cell)) ? cell_unquote(cell, scratch) : cell;
}

/* The cell that starts at `from` in a row; its separator is the byte after it. For rows with no index. */
struct span cell_at(const char *from);
#endif
