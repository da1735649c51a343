/* Respelling binary columns for the text formats, by the rule in hex.h. */
#ifndef ROWFS_BINARY_TEXT_H
#define ROWFS_BINARY_TEXT_H
#include "engine/plan/plan.h"

bool binary_text_applies(const struct schema *schema);
/* A new chunk of the same rows, with binary cells respelt. */
struct chunk *binary_text_chunk(const struct schema *schema, struct chunk *from, unsigned worker, struct error *err);
#endif
