/* Sifting a column for cells with the one usual spelling, so that judge.c looks closely only at the others. */
#ifndef ROWFS_PLAIN_KERNEL_H
#define ROWFS_PLAIN_KERNEL_H
#include "engine/base/chunk.h"
#include "engine/base/simd.h"

#define SIFT_ROWS 256

struct sifting {
    const struct chunk *chunk;
    uint32_t field, first_row, rows; /* at most SIFT_ROWS */

    /* The result, which must start as zero. Null cells are in neither group. */
    uint32_t plain, doubtful;
    bool point;       /* some plain number has a decimal point */
    bool only_point;  /* and cannot be read as 1.234 for a thousand and more */
    uint16_t *doubts; /* room for SIFT_ROWS rows, counted from first_row */
};

/* Numbers of fewer than `slot` bytes: 8, 16 or 32. With `any_length`, decimals may have more than 18 digits. */
SIMD_DECLARE(void, sift_numbers, (struct sifting * sifting, unsigned slot, bool any_length));
/* Days that exist, as YYYY-MM-DD. */
SIMD_DECLARE(void, sift_dates, (struct sifting * sifting));
#endif
