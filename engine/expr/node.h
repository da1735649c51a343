/* Making single nodes, for the files that build and copy trees. */
#ifndef ROWFS_NODE_H
#define ROWFS_NODE_H
#include "engine/expr/expr.h"

/* A copy of `model` over the given args, with its size and constancy worked out. */
struct expr *node_new(const struct expr_builder *builder, struct expr model, const struct expr *const *args,
                      uint32_t count);
/* A text column read as numbers; any other operand as it is. */
const struct expr *node_as_number(const struct expr_builder *builder, const struct expr *operand);
/* The classes that any of the listed nodes may give. */
unsigned node_classes(const struct expr *const *nodes, uint32_t count);
#endif
