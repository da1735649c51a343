/* What SQLite has in place of the functions and words of other dialects. */
#ifndef ROWFS_DIALECTS_H
#define ROWFS_DIALECTS_H
#include "engine/base/error.h"
#include "engine/base/span.h"

/* These add a hint to an error, and return true, if they know the word. */
bool dialects_hint_function(struct span name, struct error *err);
bool dialects_hint_syntax(struct span word, struct error *err);
#endif
