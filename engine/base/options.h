/* Reading JSON options strictly, and suggesting the name that was meant. `where` names the object in errors. */
#ifndef ROWFS_OPTIONS_H
#define ROWFS_OPTIONS_H
#include "engine/base/error.h"
#include "engine/base/span.h"

/* Finds the name most like a mistyped one: start with {.typed = …}, offer each, then hint. Borrows the names. */
struct nearest {
    const char *typed, *best;
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);
/* Adds "did you mean 'best'?" to an error, if any name was offered. Returns -1. */
int nearest_hint(const struct nearest *nearest, struct error *err);

/* Fails unless `object` is an object whose keys are all in `known`, a list that ends with nullptr. */
int options_check(const json_t *object, const char *const *known, const char *where, struct error *err);

/* Each leaves *out alone if the key (or the object) is missing, and fails on a value of another type. */
int options_bool(const json_t *object, const char *key, bool *out, struct error *err);
int options_string(const json_t *object, const char *key, const char **out, struct error *err);
int options_integer(const json_t *object, const char *key, int64_t low, int64_t high, int64_t *out, struct error *err);
/* The position of the key's value in `choices`, a list that ends with nullptr. */
int options_choice(const json_t *object, const char *key, const char *const *choices, int *out, struct error *err);

/* Many options take one item or a list of them. nullptr has no items. */
size_t options_count(const json_t *items);
json_t *options_item(json_t *items, size_t index);

/* A JSON string of any bytes: those that are not UTF-8 become '?'. */
json_t *json_text(struct span text);
#endif
