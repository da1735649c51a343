/* An import's rows in the state directory.
 *
 * import.json says which files hold the rows, and how much of each. A fetch writes only past those lengths or to files
 * of a new serial number, syncs, and then replaces import.json by a rename. So a fetch that fails or is killed leaves
 * the store as it was. */
#ifndef ROWFS_IMPORT_STORE_H
#define ROWFS_IMPORT_STORE_H
#include "engine/remote/row_file.h"

struct import_store {
    struct arena *arena;
    const char *dir;  /* nullptr: the rows are in temporary files, and nothing is kept */
    json_t *manifest; /* nullptr until the first commit */
    struct schema schema;
    struct row_file rows; /* closed until import_store_read or import_store_write */
    json_int_t serial;    /* in the names of the files of `rows` */
};

/* Reads the manifest, if there is one. The store is closed when the arena is released. */
struct import_store *import_store_load(struct arena *arena, const char *dir, struct error *err);
json_int_t import_store_number(const struct import_store *store, const char *key);
int import_store_read(struct import_store *store, struct error *err);
/* Opens `rows` for a fetch: after the rows that are there if `appending`, else empty. */
int import_store_write(struct import_store *store, struct run *run, uint32_t width, bool appending, struct error *err);
/* The fingerprints (seen.h) of the last fetch, or with `next` an empty file for those of this one. */
int import_store_open_seen(struct import_store *store, struct run *run, bool next, struct error *err);
/* Makes the rows and schema the store's, and adds to `notes` what makes it the new manifest. */
int import_store_commit(struct import_store *store, const struct schema *schema, json_t *notes, struct error *err);
/* Removes what the manifest does not name. */
void import_store_sweep(struct import_store *store);

/* Replaces a file with JSON in one step, making its directory if need be. */
int json_save(const char *dir, const char *name, const json_t *value, struct error *err);
#endif
