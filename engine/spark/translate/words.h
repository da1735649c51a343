/* The words of a text, as engine/derive/words.h finds them. */
#ifndef ROWFS_SPARK_WORDS_H
#define ROWFS_SPARK_WORDS_H
#include "engine/spark/translate/script.h"

/* An array of the distinct stems. */
const char *words_sql(struct script *script, const char *text);
#endif
