/* Trees as SQL text. */
#ifndef ROWFS_PRINT_H
#define ROWFS_PRINT_H
#include <stdio.h>

#include "engine/expr/expr.h"

struct expr_printer {
    FILE *out;
    /* Is offered each operand, and returns true if it has printed something in its place. May be nullptr. */
    bool (*substitute)(struct expr_printer *printer, const struct expr *operand);
};

/* A string that the caller frees, or nullptr if memory ran out. */
char *expr_print(struct expr_printer *printer, const struct expr *expr);
#endif
