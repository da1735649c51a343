/* Where one cell, or one stretch of cells, of each of some rows lies. */
#ifndef ROWFS_CELLS_H
#define ROWFS_CELLS_H
#include "engine/base/chunk.h"

/* Row r starts at text[bounds[r * width]], and `span` bounds further on stands the end of its separator. */
struct cells {
    const char *text; /* with MEMORY_SLACK on both sides */
    const uint32_t *bounds;
    const uint32_t *rows; /* in rising order */
    size_t width, span;
    uint32_t count;
};

/* Fields first to first + span - 1 of an indexed chunk. */
static inline struct cells cells_of(const struct chunk *chunk, const uint32_t *rows, uint32_t count, uint32_t first,
                                    uint32_t span)
{
    return (struct cells){chunk->text, chunk->bounds + first, rows, chunk->width, span, count};
}

ALWAYS_INLINE struct span cells_get(const struct cells *cells, uint32_t i)
{
    const uint32_t *bound = cells->bounds + cells->rows[i] * cells->width;
    return (struct span){cells->text + bound[0], bound[cells->span] - bound[0] - 1};
}
#endif
