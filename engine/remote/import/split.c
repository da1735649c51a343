/* Dividing an import's rows among sessions. Numbers and dates are cut evenly between their bounds, and other values at
 * quantiles that the server finds. The cuts only balance the work: the first and last slices are open-ended. */
#include <math.h>
#include <stdlib.h>

#include "engine/remote/import/origin.h"
#include "engine/value/date.h"

#define DAY_SECONDS 86400

static int find_bounds(struct origin *origin, const struct origin_column *column, struct answer *bounds,
                       struct error *err)
{
    struct database *db = origin->db;
    const json_t *given = origin->spec->bounds;
    if (json_is_array(given)) {
        for (size_t i = 0; i < 2; i++) {
            const json_t *bound = json_array_get(given, i);
            bounds->values[i] = json_is_number(bound) ? pad_printf(&db->pad, "%.17g", json_number_value(bound))
                                                      : json_string_value(bound);
        }
        return 0;
    }
    const char *sql =
        given ? dialect_query(db->dialect, &db->pad, json_string_value(given), nullptr, err)
              : origin_select(origin, pad_printf(&db->pad, "min(%s), max(%s)", column->sql, column->sql), nullptr);
    if (!sql || database_ask(db, sql, 2, bounds, err) < 0)
        return given && err->code != ECANCELED ? error_prefix(err, "'bounds': ") : -1;
    return 0;
}

/* A bound as a point on a line: for a date, its seconds. */
static bool locate(const char *bound, bool is_date, long double *out)
{
    struct date date;
    char *end;
    if (!bound || (is_date && !date_parse(span_of(bound), &(struct type){.kind = TYPE_DATE}, &date)))
        return false;
    *out = is_date ? (long double)date.seconds : strtold(bound, &end);
    return is_date || (end != bound && !*end && isfinite(*out));
}

static void cut_evenly(struct pad *pad, enum db_kind kind, const struct answer *bounds, unsigned slices,
                       struct answer *cuts)
{
    bool is_date = db_kind_family(kind) == TYPE_DATE;
    long double low, high;
    if (!locate(bounds->values[0], is_date, &low) || !locate(bounds->values[1], is_date, &high) || low >= high)
        return;
    for (unsigned i = 1; i < slices; i++) {
        long double at = low + (high - low) * i / slices;
        char text[DATE_ISO_MAX + 1] = "";
        if (is_date)
            date_print(text, &(struct date){.seconds = (int64_t)at,
                                            .has_time = kind != DB_DATE && high - low < DAY_SECONDS * 10.0L * slices});
        bool whole = kind == DB_INTEGER || (high - low >= slices && fabsl(at) < 1e30L);
        cuts->values[cuts->count++] = is_date ? pad_printf(pad, "%s", text)
                                      : whole ? pad_printf(pad, "%.0Lf", ceill(at))
                                              : pad_printf(pad, "%.17Lg", at);
    }
}

static int cut_at_quantiles(struct origin *origin, const struct origin_column *column, struct answer *cuts,
                            struct error *err)
{
    struct pad *pad = &origin->db->pad;
    const char *tiles = origin_select(origin,
                                      pad_printf(pad, "%s AS cut, ntile(%u) OVER (ORDER BY %s) AS tile", column->sql,
                                                 origin->spec->parallel, column->sql),
                                      pad_printf(pad, "%s IS NOT NULL", column->sql));
    const char *sql = pad_printf(pad,
                                 "SELECT cut FROM (SELECT cut, tile, lag(tile) OVER (ORDER BY tile, cut) AS previous "
                                 "FROM (%s) tiles) steps WHERE tile <> previous ORDER BY tile",
                                 tiles);
    return database_ask(origin->db, sql, 1, cuts, err);
}

static int find_cuts(struct origin *origin, const struct origin_column *column, struct answer *cuts, struct error *err)
{
    struct answer bounds = {};
    if (db_kind_family(column->kind) == TYPE_TEXT)
        return cut_at_quantiles(origin, column, cuts, err);
    if (find_bounds(origin, column, &bounds, err) < 0)
        return -1;
    cut_evenly(&origin->db->pad, column->kind, &bounds, origin->spec->parallel, cuts);
    return 0;
}

/* A slice is below its own cut and below none of the earlier ones, so the order of the cuts cannot matter. */
int origin_split(struct origin *origin, const char **conditions, unsigned *count, struct error *err)
{
    struct database *db = origin->db;
    struct origin_column column;
    struct answer cuts = {};
    struct phrase past = {.pad = &db->pad};
    if (origin_column(origin, origin->spec->split_by, &column, err) < 0 || find_cuts(origin, &column, &cuts, err) < 0)
        return -1;
    *count = 0;
    for (size_t i = 0; i < MIN(cuts.count, origin->spec->parallel - 1); i++) {
        if (!cuts.values[i])
            continue;
        const char *cut = dialect_literal(db->dialect, &db->pad, cuts.values[i], column.kind, err);
        if (!cut)
            return -1;
        conditions[(*count)++] =
            pad_printf(&db->pad, "%s%s%s < %s", phrase_text(&past), past.size ? " AND " : "", column.sql, cut);
        phrase_item(&past, " AND ", "%s >= %s", column.sql, cut);
    }
    conditions[(*count)++] = past.size ? pad_printf(&db->pad, "%s OR %s IS NULL", past.data, column.sql) : nullptr;
    return 0;
}
