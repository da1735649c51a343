/* The order of a step's rows, and of several inputs that are read one after another. */
#include "engine/ops/basic.h"
#include "engine/spark/translate/rows.h"

void order_add(struct script *script, struct rows *rows, struct order_column column)
{
    rows->order = script_grow(script, rows->order, rows->order_count, sizeof column);
    rows->order[rows->order_count++] = column;
}

void order_add_all(struct script *script, struct rows *rows, struct rows after)
{
    for (uint32_t i = 0; i < after.order_count; i++)
        order_add(script, rows, after.order[i]);
}

const char *order_clause(struct script *script, struct rows rows)
{
    struct texts terms = {};
    for (uint32_t i = 0; i < rows.order_count; i++) {
        const struct order_column *column = &rows.order[i];
        const char *nulls = column->nulls_last ? " NULLS LAST" : column->descending ? " NULLS FIRST" : "";
        texts_add(script, &terms,
                  script_printf(script, "%s%s%s", column->name, column->descending ? " DESC" : "", nulls));
    }
    return terms.count ? texts_join(script, terms, ", ") : "true";
}

const char *order_window(struct script *script, struct rows rows, struct texts partition)
{
    return script_printf(script, "(%s%s ORDER BY %s", partition.count ? "PARTITION BY " : "",
                         texts_join(script, partition, ", "), order_clause(script, rows));
}

/* A struct needs no shuffle, but only integers can be turned round in one. */
const char *order_position(struct script *script, struct rows rows, struct texts partition, bool reversed)
{
    struct texts fields = {};
    texts_add(script, &fields, "0");
    for (uint32_t i = 0; i < rows.order_count; i++) {
        const struct order_column *column = &rows.order[i];
        bool turned = column->descending != reversed;
        if (turned && !column->integer)
            return script_printf(script, "(%srow_number() OVER %s))", reversed ? "-" : "",
                                 order_window(script, rows, partition));
        if (column->nulls_last != reversed)
            texts_add(script, &fields, script_fill(script, "@1 IS NULL", column->name));
        texts_add(script, &fields, script_fill(script, turned ? "~@1" : "@1", column->name));
    }
    return script_fill(script, "struct(@1)", texts_join(script, fields, ", "));
}

struct arms arms_new(struct script *script, const struct plan *const *inputs, uint32_t count)
{
    struct arms arms = {inputs, count, script_array(script, struct request, count),
                        script_array(script, struct texts, count), script_name(script, 'o')};
    for (uint32_t input = 0; input < count; input++)
        texts_add_column(script, &arms.columns[input], script_printf(script, "%u", input), arms.number);
    return arms;
}

struct texts arms_add_keys(struct script *script, struct arms *arms, const struct key *keys, struct rows *ordered)
{
    struct texts names = {};
    const char **sql = script_array(script, const char *, arms->count);
    for (uint32_t index = 0; index < keys->count; index++) {
        const struct key_part *part = &keys->parts[index];
        struct order_column column = {script_name(script, 'k'),
                                      request_key(script, keys, arms->requests, arms->count, index, ordered, sql),
                                      part->descending, !part->nulls_first};
        for (uint32_t input = 0; input < arms->count; input++)
            texts_add_column(script, &arms->columns[input], sql[input], column.name);
        texts_add(script, &names, column.name);
        if (ordered)
            order_add(script, ordered, column);
    }
    return names;
}

void arms_add_needs(struct script *script, struct arms *arms, const struct request *request, uint32_t *const *columns)
{
    for (uint32_t input = 0; input < arms->count; input++) {
        for (uint32_t i = 0; i < request->count; i++) {
            const struct need *need = &request->needs[i];
            uint32_t column = columns ? columns[input][need->column] : need->column;
            const char *sql = column == COLUMN_MISSING
                                  ? form_null(script, &need->form)
                                  : request_ask(script, &arms->requests[input], column, need->use, need->form);
            texts_add_column(script, &arms->columns[input], sql, need->name);
        }
    }
}

static bool can_share(const struct order_column *a, const struct order_column *b)
{
    return a->integer && b->integer && a->descending == b->descending && a->nulls_last == b->nulls_last;
}

/* Finds a place among the common order columns for each of an arm's own, from `place` on. */
static uint32_t *place_order(struct script *script, struct rows *all, uint32_t place, struct rows arm)
{
    uint32_t *places = script_array(script, uint32_t, arm.order_count);
    for (uint32_t i = 0; i < arm.order_count; i++) {
        struct order_column column = arm.order[i];
        while (place < all->order_count && !can_share(&all->order[place], &column))
            place++;
        if (place == all->order_count) {
            column.name = script_name(script, 'o');
            order_add(script, all, column);
        }
        places[i] = place++;
    }
    return places;
}

struct rows arms_unite(struct script *script, const struct arms *arms)
{
    struct rows all = {}, *each = script_array(script, struct rows, arms->count);
    uint32_t **places = script_array(script, uint32_t *, arms->count), first = arms->count > 1;
    if (first)
        order_add(script, &all, (struct order_column){arms->number, .integer = true});
    for (uint32_t input = 0; input < arms->count; input++) {
        each[input] = translate_plan(script, arms->inputs[input], &arms->requests[input]);
        places[input] = place_order(script, &all, first, each[input]);
    }
    struct texts selects = {};
    for (uint32_t input = 0; input < arms->count; input++) {
        struct texts *columns = &arms->columns[input];
        for (uint32_t place = first, own = 0; place < all.order_count; place++) {
            bool has = own < each[input].order_count && places[input][own] == place;
            texts_add_column(script, columns, has ? each[input].order[own++].name : "NULL", all.order[place].name);
        }
        texts_add(script, &selects,
                  script_printf(script, "SELECT %s FROM %s", texts_join(script, *columns, ", "), each[input].step));
    }
    all.step = script_step(script, "%s", texts_join(script, selects, " UNION ALL "));
    return all;
}
