/* Binary values in text formats: as they are if that is safe and cannot be mistaken, else as \x and hex. */
#ifndef ROWFS_BINARY_TEXT_H
#define ROWFS_BINARY_TEXT_H
#include "engine/plan/plan.h"

bool binary_text_applies(const struct schema *schema);
/* A new chunk of the same rows, with binary cells respelt. */
struct chunk *binary_text_chunk(const struct schema *schema, struct chunk *from, unsigned worker, struct error *err);
#endif
