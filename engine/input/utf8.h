/* Checking that text is UTF-8, 64 bytes at a time. */
#ifndef ROWFS_UTF8_H
#define ROWFS_UTF8_H
#include "engine/base/error.h"
#include "engine/base/simd.h"
#include "engine/base/span.h"

SIMD_DECLARE(bool, utf8_check, (const char *text, size_t size));

/* The text needs slack after it. */
static inline bool utf8_valid(struct span text)
{
    return SIMD_CALL(utf8_check)(text.data, text.size);
}

/* Sets the error for text that is not valid. Returns -1. */
static inline int utf8_refuse(struct error *err)
{
    error_format(err, EILSEQ, "the text is not UTF-8");
    return error_hint(err, "name its encoding with the option \"encoding\", such as \"windows-1252\"");
}
#endif
