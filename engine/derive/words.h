/* The words of a text, as TextIndex sees them: runs of letters, in lower case, cut to their Porter stems, and without
 * the stop words. */
#ifndef ROWFS_DERIVE_WORDS_H
#define ROWFS_DERIVE_WORDS_H
#include "engine/base/memory.h"

#define WORDS_STOPPED 35
extern const char words_stopped[WORDS_STOPPED][8];

struct words { /* for one thread; all zero is ready for use */
    struct sb_stemmer *stemmer;
    struct buffer lower;
};

/* Takes the next word off the front of UTF-8 text. Returns 1, or 0 if there is none, or -1.
 * The word lasts until the next call. */
int words_next(struct words *words, struct account *memory, struct span *text, struct span *word, struct error *err);
void words_release(struct words *words);
#endif
