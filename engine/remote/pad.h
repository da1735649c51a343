/* A scratch pad for composing statements, paths and scripts. For one thread at a time.
 * No call fails: out of memory, one gives "" and marks the pad. So call pad_check before acting on any of its text. */
#ifndef ROWFS_PAD_H
#define ROWFS_PAD_H
#include "engine/base/arena.h"

struct pad { /* all zero is an empty pad */
    struct arena arena;
    bool exhausted;
};

/* Text that grows at its end. Start with {.pad = …}. */
struct phrase {
    struct pad *pad;
    char *data;
    size_t size, capacity;
};

/* One that is released with the arena. */
struct pad *pad_new(struct arena *arena, struct error *err);
[[gnu::format(printf, 2, 3)]] const char *pad_printf(struct pad *pad, const char *fmt, ...);
/* The text between two `quote` characters, with those inside it doubled. */
const char *pad_quote(struct pad *pad, const char *text, char quote);
/* Each byte for which `escaped` holds becomes %XX. */
const char *pad_percent_encode(struct pad *pad, struct span text, bool (*escaped)(unsigned char byte));
const char *pad_percent_decode(struct pad *pad, struct span text);
/* `prefix` and 16 random hex digits, for a name that nobody else is using. */
const char *pad_unique(struct pad *pad, const char *prefix);
int pad_check(const struct pad *pad, struct error *err);
void pad_release(struct pad *pad);

[[gnu::format(printf, 2, 3)]] void phrase_add(struct phrase *phrase, const char *fmt, ...);
/* Adds `separator` first, unless the phrase is empty. */
[[gnu::format(printf, 3, 4)]] void phrase_item(struct phrase *phrase, const char *separator, const char *fmt, ...);
const char *phrase_text(const struct phrase *phrase);

/* Writes two upper-case hex digits for each byte, and returns their end. */
char *hex_encode(char *to, struct span bytes);
/* Writes a byte for each pair of hex digits, and returns their end. */
char *hex_decode(char *to, struct span digits);
#endif
