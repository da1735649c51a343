/* The kind `dedup`: {"from":…, "key":…, "keep":…, "empty_keys":…}. */
#include "engine/base/options.h"
#include "views/kinds/keyed.h"

static const struct plan *plan_dedup(struct planning *planning, json_t *body, struct error *err)
{
    static const char *const known[] = {"from", "key", "keep", "empty_keys", nullptr};
    static const char *const reasons[] = {[DEDUP_FIRST] = "duplicate of an earlier row",
                                          [DEDUP_LAST] = "duplicate of a later row",
                                          [DEDUP_NONE] = "its key is repeated",
                                          [DEDUP_DUPLICATES] = "first row of its key"};
    struct keyed keyed;
    struct dedup_options options = {};
    int keep = DEDUP_FIRST;
    if (keyed_read(&keyed, planning, body, "dedup", known, 1, err) < 0 ||
        options_choice(body, "keep", dedup_keep_names, &keep, err) < 0 ||
        !(options.alignment = keyed_align(&keyed, json_object_get(body, "key"), err)))
        return nullptr;
    options.keep = keep;
    return keyed_choose(&keyed, options, reasons[keep], err);
}

const struct view_kind dedup_kind = {.name = "dedup", .lists_dropped = true, .plan = plan_dedup};
