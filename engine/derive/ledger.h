/* The ledger: what one update of a chain leaves on the shelf for the next. */
#ifndef ROWFS_DERIVE_LEDGER_H
#define ROWFS_DERIVE_LEDGER_H
#include "engine/derive/update.h"

/* The shelf's ledger if it is of this version and this chain, else nullptr. It is borrowed. */
json_t *ledger_find(struct shelf *shelf, const struct derive_chain *chain);
/* Makes the update resume, if there is a ledger. A layer that is missing or damaged fails with EBADMSG. */
int ledger_load(struct update *update, struct error *err);
/* Puts the new layers on the shelf, and then the ledger, so that a crash leaves the old one whole. */
int ledger_save(struct update *update, struct error *err);
#endif
