/* The keys of a batch of rows. A key is its parts' cells with commas between them, as the result shows them, so equal
 * keys have equal bytes. A lone column of plain integers is a word instead, and so is having no parts: the word 0. */
#ifndef ROWFS_GROUP_KEYS_H
#define ROWFS_GROUP_KEYS_H
#include "engine/expr/cells.h"
#include "engine/expr/evaluate.h"
#include "engine/ops/hash/keys.h"

struct group_key {
    struct group_key_part {
        const struct expr *expr;
        bool copied, tagged;
        uint32_t field; /* if it is copied */
    } *parts;
    uint32_t count;
    bool words;
    bool in_place; /* the parts are neighbours in the chunk */
};

/* Whether equal values may differ, as 1 and 1.0 do. Such a key holds the integer, whichever the rows had. */
static inline bool group_key_is_mixed(const struct expr *part)
{
    return (part->classes & MAY_NUMBER) == MAY_NUMBER;
}

/* `first` is a part that goes before the others, or nullptr. The evaluation's input must be open. */
int group_key_init(struct group_key *key, const struct evaluation *evaluation, const struct expr *first,
                   const struct expr *const *parts, uint32_t count, struct error *err);
/* For a key that is a word. */
int group_key_words(const struct group_key *key, struct evaluator *evaluator, struct selection selection,
                    struct key_batch *batch);

/* For any other. Keys that do not lie in the chunk are written in the evaluator's scratch. */
int group_key_bytes(const struct group_key *key, struct evaluator *evaluator, struct selection selection,
                    struct cells *out);
/* The cells of a key as an entry holds it. A word is printed into `room`, which has SQL_NUMBER_MAX bytes. */
struct span group_key_cells(const struct group_key *key, const char *stored, char *room);
#endif
