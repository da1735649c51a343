/* The mount configuration and its flags, as plain data. */
#ifndef ROWFS_MOUNTCONF_H
#define ROWFS_MOUNTCONF_H
#include "engine/base/arena.h"

/* As typed on the command line, or nullptr. They override the configuration. */
struct mountconf_flags {
    const char *threads, *memory, *cache_dir, *cache_size, *state_dir;
};

struct mountconf {          /* every path is absolute */
    const char *config;     /* the configuration file, or nullptr if SOURCE is a directory */
    const char *base_dir;   /* what the paths inside datasets, connections and spark are relative to */
    const char *source_dir; /* or nullptr */
    json_t *datasets;       /* name → options with "path"; always an object */
    json_t *connections;    /* name → settings; always an object */
    json_t *views;          /* specs and SQL statements; always a list */
    json_t *spark;          /* or nullptr */
    unsigned threads;
    size_t memory;
    uint64_t cache_size; /* 0: half of the free space */
    const char *cache_dir, *state_dir;
    const char *mountpoint; /* set by the caller, or nullptr */
    struct arena arena;
};

/* Reads SOURCE and fills in the defaults. A bad flag fails with EDOM, which is wrong usage. */
int mountconf_load(struct mountconf *conf, const char *source, const struct mountconf_flags *flags, struct error *err);
void mountconf_release(struct mountconf *conf);
#endif
