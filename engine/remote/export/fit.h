/* Fitting values to a target's columns: each is spelled as the target reads it, or refused if it would be changed. */
#ifndef ROWFS_FIT_H
#define ROWFS_FIT_H
#include "engine/remote/db/database.h"

struct notation {
    enum bytes_spelling bytes;
    bool boolean_words; /* true and false, not 1 and 0 */
    bool refuses_nul;
    bool keeps_any_text;   /* in a column of any type */
    bool zone_always;      /* a time with no zone gets Z */
    uint8_t second_digits; /* decimals that every time has, or 0 for as many as it came with */
};

/* What a column's values need of a type that is to hold them. All zero is no values. */
struct profile {
    size_t longest;       /* bytes, as spelled */
    int32_t whole, scale; /* digits before and after the point, of a number or of seconds */
    bool beyond_double;   /* some number would not come back from a double */
    bool odd;             /* some value is no number, date or boolean that we know, and is left to the server */
    bool has_null;
};

struct fitting {
    const struct column *source;
    const struct db_column *target;
    const struct notation *notation;
    bool is_new; /* the column is yet to be made */
};

/* The most bytes written for `cells` cells that take `size` bytes, with a separator after each. */
#define FIT_BOUND(size, cells) (2 * (size_t)(size) + 48 * (size_t)(cells))

/* Writes a cell of a chunk as the target takes it, and returns its end or nullptr. It may overwrite the cell. */
char *fit_cell(char *to, struct span cell, const struct fitting *fitting, struct profile *profile, struct error *err);
/* Whether fit_cell would leave every cell of a column as it is, in an indexed chunk that holds no NUL. If so they
 * have been added to the profile. It is several times quicker, and may say no when in doubt. */
bool fit_column_as_is(const struct chunk *chunk, uint32_t column, const struct fitting *fitting,
                      struct profile *profile);
void profile_merge(struct profile *into, const struct profile *from);
#endif
