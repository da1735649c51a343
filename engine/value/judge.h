/* Judging a column's type from its cells. The verdict depends on the cells alone, not on their order or chunking. */
#ifndef ROWFS_JUDGE_H
#define ROWFS_JUDGE_H
#include "engine/base/chunk.h"
#include "engine/value/schema.h"

/* What has been seen of one column. All zero is nothing. Each worker keeps its own. */
struct evidence {
    uint32_t seen;                   /* spellings met, and readings ruled out; private to judge.c */
    uint64_t values, numbers, dates; /* counted only when asked for */
};

/* In place of a delimiter whose suggestion the file's other columns go against. */
#define JUDGE_MISLEADING '\n'

/* What is known beforehand: the dataset's options, and what its dialect suggests. All zero is nothing. */
struct judge_hints {
    char decimal;            /* '.' or ',' from the option */
    char delimiter;          /* the file's own: semicolons suggest a decimal comma */
    const char *date_format; /* from the option */
    enum type_kind forced;   /* from `types` or a typed source */
};

/* Takes in one field of an indexed chunk, on the vector path while its cells are plain. With `count`, it also counts
 * what `mostly` needs; without, a column already known to be text costs nothing. */
void judge_column(struct evidence *evidence, const struct judge_hints *hints, const struct chunk *chunk, uint32_t field,
                  bool count);
/* Takes in one cell, and counts it. */
void judge_cell(struct evidence *evidence, const struct judge_hints *hints, struct span cell);
void judge_merge(struct evidence *into, const struct evidence *from);
/* A forced integer, number or date holds only if every cell fits it; otherwise the verdict is text. A text column's
 * style (decimal_comma, day_first) is found only along with `mostly`. */
struct type judge_verdict(const struct evidence *evidence, const struct judge_hints *hints);
/* Whether one cell can be of the forced kind: for finding the row that spoiled it. */
bool judge_cell_fits(struct span cell, const struct judge_hints *hints);
/* Whether a plan made for `assumed` gives the result that one made for `found` would, under this use. */
bool judge_holds(const struct type *assumed, const struct type *found, enum use use);
/* Fails for an ambiguous column, naming the option that settles it. */
int judge_refuse_ambiguous(const struct column *column, struct error *err);
/* NA, N/A, nullptr, NaN and \N, in any case, and spaces alone: null in a column that is otherwise numbers or dates. */
bool judge_is_null_marker(struct span cell);
#endif
