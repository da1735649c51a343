/* Choosing how each part of a key is compared, from its options and the types of its columns in every input. */
#include "engine/value/key.h"

static const char *const mode_names[] = {"auto", "text", "number", "date", "natural", "sql"};

/* What the columns that meet in one part have in common. Columns with no values have no say. */
struct meeting {
    unsigned kinds, mostly; /* a bit for each type_kind */
    bool long_digits;
    bool binary;
    bool same_doubt; /* each is ambiguous, and read the same way: they match alike under either reading */
};

static unsigned bit(enum type_kind kind)
{
    return 1U << kind;
}

static struct meeting meet(const struct key *keys, size_t count, uint32_t index)
{
    struct meeting meeting = {.same_doubt = true};
    const struct type *first = nullptr;
    for (size_t input = 0; input < count; input++) {
        const struct type *type = &keys[input].parts[index].type;
        if (type->kind == TYPE_EMPTY)
            continue;
        meeting.kinds |= bit(type->kind);
        meeting.mostly |= bit(type->kind == TYPE_TEXT ? type->mostly : type->kind);
        meeting.long_digits |= type->long_digits;
        meeting.binary |= type->flavor == FLAVOR_BINARY;
        if (!first)
            first = type;
        else if (!first->ambiguous || !type->ambiguous || first->decimal_comma != type->decimal_comma ||
                 first->day_first != type->day_first)
            meeting.same_doubt = false;
    }
    return meeting;
}

static enum key_mode choose_mode(enum key_mode asked, const struct meeting *meeting, bool ordering)
{
    unsigned numbers = bit(TYPE_INTEGER) | bit(TYPE_NUMBER);
    if (meeting->kinds & bit(TYPE_ANY))
        return KEY_SQL;
    bool short_numbers = meeting->kinds && !(meeting->kinds & ~numbers) && !meeting->long_digits;
    if (asked == KEY_SQL && (meeting->kinds == bit(TYPE_INTEGER) || short_numbers))
        return KEY_NUMBER;
    if (asked == KEY_SQL && meeting->kinds == bit(TYPE_TEXT) && !meeting->binary)
        return KEY_TEXT;
    if (asked != KEY_AUTO)
        return asked;
    if (meeting->kinds && !(meeting->kinds & ~numbers))
        return KEY_NUMBER;
    if (meeting->kinds == bit(TYPE_DATE))
        return KEY_DATE;
    bool some_numbers = meeting->mostly & numbers, some_dates = meeting->mostly & bit(TYPE_DATE);
    if (ordering && some_numbers != some_dates)
        return some_numbers ? KEY_NUMBER : KEY_DATE;
    return KEY_TEXT;
}

static enum use choose_use(const struct key_part *part, enum key_mode asked, const struct meeting *meeting,
                           bool ordering)
{
    bool text = part->type.kind == TYPE_TEXT;
    if (asked == KEY_SQL || part->mode == KEY_SQL)
        return USE_VALUE;
    if (asked == KEY_TEXT)
        return USE_TEXT;
    if (part->mode == KEY_NUMBER || part->mode == KEY_DATE) {
        if (ordering || text) /* a text column's style is known only from most of its values */
            return USE_ORDER;
        return meeting->same_doubt ? USE_EQUALITY : USE_VALUE;
    }
    return ordering && text && asked == KEY_AUTO ? USE_ORDER : USE_EQUALITY;
}

static int resolve_part(struct key *keys, const struct schema *const *schemas, size_t count, uint32_t index,
                        bool ordering, struct error *err)
{
    struct key_part asked = {};
    for (size_t input = 0; input < count; input++) {
        struct key_part *part = &keys[input].parts[index];
        if (part->mode != KEY_AUTO && asked.mode != KEY_AUTO && part->mode != asked.mode)
            return error_set(err, EINVAL, "key column %u is compared as %s in one input and as %s in another",
                             index + 1, mode_names[asked.mode], mode_names[part->mode]);
        if (part->mode != KEY_AUTO)
            asked.mode = part->mode;
        asked.ignore_case |= part->ignore_case;
        asked.trim |= part->trim;
        bool present = part->column < schemas[input]->count;
        part->type = present ? schemas[input]->columns[part->column].type : (struct type){};
    }
    struct meeting meeting = meet(keys, count, index);
    for (size_t input = 0; input < count; input++) {
        struct key_part *part = &keys[input].parts[index];
        part->mode = choose_mode(asked.mode, &meeting, ordering);
        part->use = choose_use(part, asked.mode, &meeting, ordering);
        part->ignore_case = asked.ignore_case;
        part->trim = asked.trim;
        part->resolved = true;
        if (part->use == USE_TEXT) /* the type goes unchecked, so nothing may rest on it */
            part->type = (struct type){.kind = TYPE_TEXT};
    }
    return 0;
}

int key_resolve(struct key *keys, const struct schema *const *schemas, size_t count, bool ordering, struct error *err)
{
    for (size_t input = 1; input < count; input++)
        if (keys[input].count != keys[0].count)
            return error_set(err, EINVAL, "the keys differ in length: %u and %u columns", keys[0].count,
                             keys[input].count);
    for (uint32_t index = 0; count && index < keys[0].count; index++)
        if (!keys[0].parts[index].resolved && resolve_part(keys, schemas, count, index, ordering, err) < 0)
            return -1;
    return 0;
}

json_t *key_describe(const struct key *key, const struct schema *schema)
{
    json_t *parts = json_array();
    for (const struct key_part *part = key->parts; part < key->parts + key->count; part++) {
        const char *name = part->column < schema->count ? schema->columns[part->column].name : nullptr;
        json_array_append_new(
            parts, json_pack("{s:s?, s:s, s:o*, s:o*, s:o*, s:s*}", "column", name, "as", mode_names[part->mode],
                             "ignore_case", part->ignore_case ? json_true() : nullptr, "trim",
                             part->trim ? json_true() : nullptr, "desc", part->descending ? json_true() : nullptr,
                             "nulls", part->nulls_first ? "first" : nullptr));
    }
    return parts;
}
