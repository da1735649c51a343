/* Requests, and the cheapest form in which each key still compares exactly as it does locally. */
#include "engine/ops/basic.h"
#include "engine/spark/translate/rows.h"

static const struct type text_type = {.kind = TYPE_TEXT};

static bool serves(const struct form *had, const struct form *wanted)
{
    if (had->kind == FORM_CELL && wanted->kind == FORM_CARRIED)
        return true;
    return had->kind == wanted->kind && had->classes == wanted->classes && had->part == wanted->part &&
           (!had->type || type_equal(had->type, wanted->type));
}

void request_pass(struct script *script, struct request *request, const struct need *need, uint32_t column)
{
    request->needs = script_grow(script, request->needs, request->count, sizeof *need);
    request->needs[request->count++] = (struct need){column, need->use, need->form, need->name};
}

const char *request_ask(struct script *script, struct request *request, uint32_t column, enum use use, struct form form)
{
    for (uint32_t i = 0; i < request->count; i++) {
        struct need *need = &request->needs[i];
        if (need->column == column && serves(&need->form, &form)) {
            need->use = MAX(need->use, use);
            return need->name;
        }
    }
    struct need need = {column, use, form, script_name(script, 'c')};
    request_pass(script, request, &need, column);
    return need.name;
}

enum key_way { WAY_CELL, WAY_VALUE, WAY_DECIMAL, WAY_ENCODED };

/* What the columns that meet in one part have in common. Those with no values have no say. */
struct meeting {
    unsigned kinds; /* a bit for each type_kind */
    bool plain, markers, long_digits, binary;
};

static struct meeting meet(const struct key *keys, uint32_t count, uint32_t index)
{
    struct meeting meeting = {.plain = true};
    for (uint32_t input = 0; input < count; input++) {
        const struct type *type = &keys[input].parts[index].type;
        if (type->kind == TYPE_EMPTY)
            continue;
        meeting.kinds |= 1U << type->kind;
        meeting.plain &= type->plain || type->kind == TYPE_INTEGER;
        meeting.markers |= type->kind != TYPE_TEXT && !type->plain;
        meeting.long_digits |= type->long_digits;
        meeting.binary |= type->flavor == FLAVOR_BINARY;
    }
    return meeting;
}

static unsigned classes_of_kinds(unsigned kinds)
{
    return kinds & 1U << TYPE_ANY
               ? MAY_NUMBER | MAY_TEXT
               : (kinds & 1U << TYPE_INTEGER ? MAY_INTEGER : 0) | (kinds & 1U << TYPE_NUMBER ? MAY_REAL : 0) |
                     (kinds & (1U << TYPE_DATE | 1U << TYPE_TEXT) ? MAY_TEXT : 0);
}

static enum key_way choose_way(const struct key_part *part, const struct meeting *meeting, bool ordering)
{
    unsigned classes = classes_of_kinds(meeting->kinds);
    if (part->mode == KEY_NUMBER && (classes == MAY_INTEGER || (classes == MAY_REAL && !meeting->long_digits)))
        return part->trim && meeting->markers ? WAY_ENCODED : WAY_VALUE;
    if (part->trim || part->ignore_case)
        return WAY_ENCODED;
    switch (part->mode) {
    case KEY_NUMBER:
        return classes && !(classes & MAY_TEXT) && meeting->plain ? WAY_DECIMAL : WAY_ENCODED;
    case KEY_DATE:
        return meeting->kinds == 1U << TYPE_DATE && meeting->plain ? WAY_CELL : WAY_ENCODED;
    case KEY_TEXT:
        return meeting->markers ? WAY_ENCODED : ordering ? WAY_VALUE : WAY_CELL;
    case KEY_SQL:
        return meeting->binary ? WAY_ENCODED : WAY_VALUE;
    default:
        return WAY_ENCODED;
    }
}

static const char *ask_for_part(struct script *script, struct request *request, const struct key_part *part,
                                enum key_way way, unsigned classes)
{
    bool whole = way == WAY_DECIMAL && part->type.kind == TYPE_INTEGER;
    struct form form = {.kind = FORM_CELL};
    if (way == WAY_ENCODED)
        form = (struct form){FORM_KEY, .part = part};
    else if (way == WAY_VALUE && part->mode == KEY_TEXT)
        form = (struct form){FORM_VALUE, MAY_TEXT, .type = &text_type};
    else if (way == WAY_VALUE || whole)
        form = (struct form){FORM_VALUE, whole ? MAY_INTEGER : classes, .type = &part->type};
    const char *sql = part->column == COLUMN_MISSING ? form_null(script, &form)
                                                     : request_ask(script, request, part->column, part->use, form);
    if (way == WAY_DECIMAL)
        return script_fill(script, "CAST(@1 AS DECIMAL(38, 18))", sql);
    return operand_key(script, (struct operand){sql, .classes = form.classes});
}

bool request_key(struct script *script, const struct key *keys, struct request *requests, uint32_t count,
                 uint32_t index, bool ordering, const char **sql)
{
    struct meeting meeting = meet(keys, count, index);
    enum key_way way = choose_way(&keys->parts[index], &meeting, ordering);
    unsigned classes = classes_of_kinds(meeting.kinds);
    for (uint32_t input = 0; input < count; input++)
        sql[input] = ask_for_part(script, &requests[input], &keys[input].parts[index], way, classes);
    return way == WAY_VALUE && keys->parts[index].mode != KEY_TEXT && classes == MAY_INTEGER;
}
