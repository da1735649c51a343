/* Quick looks over a chunk's text, to learn whether a writer may copy its cells as they are. The text needs slack. */
#ifndef ROWFS_TEXT_KERNEL_H
#define ROWFS_TEXT_KERNEL_H
#include "engine/base/simd.h"
#include "engine/base/span.h"

/* False only if no row starts with a null. */
SIMD_DECLARE(bool, text_may_start_null, (const char *text, size_t size));
/* Whether it holds a backslash, or a control byte other than LF. */
SIMD_DECLARE(bool, text_needs_escapes, (const char *text, size_t size));
/* Makes every comma the delimiter. */
SIMD_DECLARE(void, text_replace_commas, (char *text, size_t size, char delimiter));
#endif
