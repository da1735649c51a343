/* How many of a table's keys and values are of each kind. Counts follow changes, and give the types of its columns. */
#ifndef ROWFS_DERIVE_CENSUS_H
#define ROWFS_DERIVE_CENSUS_H
#include "engine/derive/layer.h"
#include "engine/value/schema.h"

enum { COLUMN_KEY, COLUMN_VALUE, PAIR_COLUMNS };
enum json_class {
    CLASS_NULL,
    CLASS_INTEGER,
    CLASS_DECIMAL,
    CLASS_LONG_DECIMAL,
    CLASS_STRING,
    CLASS_BOOLEAN,
    CLASS_OTHER,
    CLASS_COUNT
};

struct census {
    int64_t counts[PAIR_COLUMNS][CLASS_COUNT];
};

/* Counts a row, or takes it out if it is gone. */
void census_count(struct census *census, const struct pair *pair);
void census_add(struct census *census, const struct census *more);
/* Numbers, strings or booleans alone have that type. Anything else is JSON text. */
struct type census_type(const struct census *census, unsigned column);
json_t *census_save(const struct census *census);
struct census census_load(const json_t *saved);
#endif
