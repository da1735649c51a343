/* The built-in acts of a map.
 *
 * An act reads these columns: k and v, the key and the value; e, the elements of a key that is an array; m, the items
 * of a value that is an object; and in a prefix map pv, the subtable's value, and pm, its items. The last three may be
 * null. */
#ifndef ROWFS_SPARK_ACTS_H
#define ROWFS_SPARK_ACTS_H
#include "engine/derive/definition.h"
#include "engine/spark/translate/script.h"

#define ACTS_ONLY "only built-in acts have a translation, and expressions need SQLite itself"

/* An array of the rows that the rule emits, each a struct of k and v. `blame` starts the message of a failure. */
const char *act_sql(struct script *script, const struct derive_rule *rule, const char *blame);
#endif
