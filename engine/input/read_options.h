/* A dataset's options, checked and parsed. Strings and JSON values are borrowed from the options object. */
#ifndef ROWFS_READ_OPTIONS_H
#define ROWFS_READ_OPTIONS_H
#include "engine/value/schema.h"

enum header_choice { HEADER_GUESS, HEADER_NO, HEADER_YES };

struct read_options { /* a string or JSON value that was not given is nullptr */
    const struct reader *format;
    const char *table; /* which one, in a file that holds several */
    const char *delimiter, *comment, *encoding, *date_format, *file_column;
    char quote, escape, decimal; /* 0 for none */
    bool quote_given;
    enum header_choice header;
    int64_t skip; /* -1 if not given */
    int64_t footer;
    json_t *columns, *types, *nulls, *widths;
};

/* Keys in `also`, a list that ends with nullptr or is nullptr, are let through. `json` may be nullptr. */
int read_options_check_keys(const json_t *json, const char *const *also, struct error *err);
/* Passes over keys that it does not know. `json` may be nullptr. */
int read_options_parse(struct read_options *options, const json_t *json, struct error *err);
/* The kind that a value of `types` names, or TYPE_EMPTY. */
enum type_kind read_options_kind(const json_t *name);
#endif
