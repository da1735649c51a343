/* Client libraries, loaded when first used: linked, they would add milliseconds to every start of the program. */
#ifndef ROWFS_LIBRARY_H
#define ROWFS_LIBRARY_H
#include "engine/base/error.h"
#include "engine/base/span.h"

struct library {
    const char *soname, *package;
    const char *const *names; /* of its functions, ending with nullptr */
    void *functions;          /* a struct of pointers to them, in the same order */
    void (*prepare)();        /* run once, before any other call; may be nullptr */
    bool loaded;
};

/* Given a list of functions as an X macro, these make the struct's members and the names. */
#define LIBRARY_MEMBER(name) typeof(name) *name; /* NOLINT(bugprone-macro-parentheses): it is a declarator */
#define LIBRARY_NAME(name) #name,

/* Thread-safe. A library stays loaded until the process ends. */
int library_load(struct library *library, struct error *err);
#endif
