/* A memo of where short keys were last found, which spares most rows the hash table while groups are not too many.
 * Each key has one line that it may be on, so recalling it takes no probing, and a collision is just a miss. */
#ifndef ROWFS_GROUP_MEMO_H
#define ROWFS_GROUP_MEMO_H
#include "engine/expr/cells.h"

#define MEMO_MAX_WORDS 3

struct memo {        /* all zero is an empty memo */
    uint64_t *lines; /* nullptr while it is not in use */
    uint32_t words;  /* that a key may take */
    uint32_t shift;
};

/* For a memo that is in use. Gives the entries of the keys that it knows, and lists the places of the others. Returns
 * how many those are. */
uint32_t memo_find(const struct memo *memo, const struct cells *keys, char **entries, uint32_t *missed);
/* Learns the entries of keys that were missed, and fits itself to a table of `groups`. */
void memo_learn(struct memo *memo, struct account *account, const struct cells *keys, char *const *entries,
                uint64_t groups);
void memo_clear(struct memo *memo);
#endif
