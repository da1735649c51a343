/* Statements and specs: reading them, and checking all that can be checked without their inputs. */
#ifndef ROWFS_SPEC_H
#define ROWFS_SPEC_H
#include "engine/output/output.h"
#include "views/kind.h"

enum verb { VERB_DEFINE, VERB_DROP, VERB_CANCEL, VERB_REFRESH };

struct statement {
    enum verb verb;
    json_t *json;     /* the spec or command; SQL is turned into one. The caller releases it, on failure too */
    const char *name; /* as written, perhaps with an extension; nullptr if it has none */
    bool discard, if_exists, if_missing;
};

/* Reads JSON or SQL. With `anonymous`, a bare query and a spec with no name are taken too. */
int statement_parse(struct span text, bool anonymous, struct statement *out, struct error *err);
/* The same for an entry of the configuration's `views`: an object, or SQL in a string. */
int statement_from_json(json_t *value, struct statement *out, struct error *err);

struct spec { /* read-only once parsed */
    json_t *json, *body;
    const struct view_kind *kind;
    char *name; /* the job's: no extension */
    char *file; /* its entry in views/; empty for a kind that acts */
    struct output_options output;
    uint64_t limit; /* or UINT64_MAX */
    bool skips;     /* "on_error":"skip" */
    bool on_spark;
};

/* Takes a reference to json. Release the spec on failure too. */
int spec_parse(struct spec *spec, json_t *json, struct error *err);
void spec_release(struct spec *spec);
/* The job's name in a view's name, for the caller to free. */
char *spec_job_name(const char *written);
/* Whether the view's file is ordinary CSV, which other views can read as it stands. */
bool spec_is_plain_csv(const struct spec *spec);
#endif
