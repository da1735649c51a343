/* Putting a file in place, for exporters. */
#ifndef ROWFS_EXPORT_FILE_H
#define ROWFS_EXPORT_FILE_H
#include "engine/remote/net/transport.h"

/* Uploads under another name, and renames. Without `overwrite` it fails if the path is taken by then. */
int deliver_file(struct transport *transport, const char *path, struct extent bytes, bool overwrite, struct error *err);
#endif
