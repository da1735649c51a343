/* Finding columns by name in constant time, for files with thousands of them. Reading is thread-safe. */
#ifndef ROWFS_NAMES_H
#define ROWFS_NAMES_H
#include "engine/value/schema.h"

struct names { /* all zero is empty */
    json_t *exact, *folded;
};

/* Of two columns with one name, the earlier is kept. */
int names_put(struct names *names, const char *name, uint32_t column, struct error *err);
/* Puts each column of the schema. */
int names_index(struct names *names, const struct schema *schema, struct error *err);
void names_release(struct names *names);

/* Each returns the column, or -1. The second falls back to ignoring case and outer spaces. */
int names_find_exact(const struct names *names, const char *name);
int names_find(const struct names *names, const char *name);

/* Gives each repeat of a name the first _2, _3… that no column has, further on either. Unnamed columns yield. */
int names_make_unique(struct schema *schema, struct arena *arena, struct error *err);
/* Fails if there are more columns than the limit. */
int names_check_count(size_t count, struct error *err);
#endif
