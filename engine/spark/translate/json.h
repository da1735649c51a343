/* Expressions over tidy JSON text, as engine/derive keeps it. Spark's own JSON functions would respell numbers. */
#ifndef ROWFS_SPARK_JSON_H
#define ROWFS_SPARK_JSON_H
#include "engine/spark/translate/script.h"

/* An array of an array's items, or of an object's names and values in turn. */
const char *json_sql_items(struct script *script, const char *json);
/* The value of the first member with this name, given an object's items; else null. */
const char *json_sql_member(struct script *script, const char *items, const char *name);
/* The text of a string. */
const char *json_sql_text(struct script *script, const char *string);
/* The one spelling that it has as a key. `blame` is an expression that starts the message if it can be none. */
const char *json_sql_key(struct script *script, const char *json, const char *blame);
/* Text that orders as the key does. */
const char *json_sql_order(struct script *script, const char *key);
/* A number as a term for sum.h. */
const char *json_sql_term(struct script *script, const char *number, const char *blame);
#endif
