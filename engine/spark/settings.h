/* The configuration's "spark". */
#ifndef ROWFS_SPARK_SETTINGS_H
#define ROWFS_SPARK_SETTINGS_H
#include "engine/base/arena.h"

struct spark_settings {
    const char *home, *staging; /* absolute */
    const char *master;
    json_t *conf;     /* borrowed; may be nullptr */
    bool copy_inputs; /* the executors cannot see the datasets */
};

/* Fails if `json` is nullptr. Relative paths start at base_dir. */
int spark_settings_read(struct spark_settings *out, struct arena *arena, json_t *json, const char *base_dir,
                        struct error *err);
/* The text of a Java properties file for one application, for the caller to free; or nullptr. */
char *spark_settings_properties(const struct spark_settings *settings, const char *view);
#endif
