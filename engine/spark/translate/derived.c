/* A chain of derived tables. Each is a step with the columns k and v, in tidy JSON.
 *
 * Acts run inside a generator, which Spark neither prunes nor moves. So a row fails the job just when it would here. */
#include "engine/derive/census.h"
#include "engine/spark/translate/acts.h"
#include "engine/spark/translate/json.h"
#include "engine/spark/translate/sum.h"
#include "engine/spark/translate/translate.h"

struct chain {
    struct script *script;
    const char **steps; /* by table number */
    bool *read;
};

static const char *blame(struct script *script, const struct derive_table *table)
{
    return script_printf(script, "%s, k, ': '",
                         script_literal(script, span_of(script_printf(script, "table '%s', key ", table->name))));
}

/* A filter on an aggregate, which cannot be moved below it. */
static const char *having_one(struct script *script, const struct derive_table *table, const char *fault)
{
    return script_fill(script, "IF(n = 1, true, @1)",
                       script_raise(script, script_printf(script, "%s, '%s'", blame(script, table), fault)));
}

static const char *items_if(struct script *script, const char *column, const char *brackets)
{
    return script_fill(script, "IF(instr('@2', left(@1, 1)) > 0, @3, NULL)", column, brackets,
                       json_sql_items(script, column));
}

/* A table's rows with e, and with g: the first `size` of those as a key, or null. */
static const char *with_heads(struct chain *chain, const struct derive_table *table, uint32_t size)
{
    chain->read[table->number] = true;
    return script_step(chain->script,
                       "SELECT *, IF(size(e) >= %u, concat('[', concat_ws(',', slice(e, 1, %u)), ']'), NULL) AS g "
                       "FROM (SELECT k, v, %s AS e FROM %s)",
                       size, size, items_if(chain->script, "k", "["), chain->steps[table->number]);
}

static void count_nulls(struct script *script, const struct derive_table *table, const char *column, const char *step)
{
    struct texts lines = {};
    if (!table->is_own)
        return;
    texts_add(script, &lines,
              script_counter(script, derive_counter_name(table), nullptr,
                             script_fill(script, "count_if(@1 IS NULL)", column)));
    script_fact(script, lines, step);
}

static const char *translate_input(struct script *script, const struct derive_table *table)
{
    return script_step(
        script, "SELECT * FROM (SELECT f[1] AS k, max_by(f[2], bigint(f[0])) AS v FROM %s GROUP BY f[1]) WHERE v != ''",
        translate_source(script, table->input.scan, table)->name);
}

/* The columns that acts.h lists, for the rows that a rule reads. */
static const char *rule_rows(struct chain *chain, const struct derive_table *table, const struct derive_rule *rule)
{
    struct script *script = chain->script;
    const char *rows = with_heads(chain, rule->from, rule->prefix ? rule->prefix->size : 0);
    if (rule->prefix) {
        chain->read[rule->prefix->number] = true;
        rows = script_step(script, "SELECT a.*, b.v AS pv FROM %s a LEFT JOIN %s b ON a.g = b.k", rows,
                           chain->steps[rule->prefix->number]);
        count_nulls(script, table, "pv", rows);
        rows =
            script_step(script, "SELECT *, %s AS pm FROM %s WHERE pv IS NOT NULL", items_if(script, "pv", "[{"), rows);
    }
    return script_step(script, "SELECT *, %s AS m FROM %s", items_if(script, "v", "{"), rows);
}

/* What the rules that read the same rows as `first` emit. Of one row's with a key, the first stays. */
static const char *emit(struct chain *chain, const struct derive_table *table, const struct derive_rule *first)
{
    struct script *script = chain->script;
    struct texts acts = {};
    for (const struct derive_rule *rule = first; rule < table->rules + table->rule_count; rule++)
        if (derive_rules_read_alike(rule, first))
            texts_add(script, &acts, act_sql(script, rule, blame(script, table)));
    const char *rows = texts_join(script, acts, ", ");
    if (acts.count > 1)
        rows = script_fill(script, "filter(@1, (pair, place) -> array_position(@1.k, pair.k) = place + 1)",
                           script_fill(script, "concat(@1)", rows));
    return script_printf(script, "SELECT inline(%s) FROM %s", rows, rule_rows(chain, table, first));
}

static const char *translate_map(struct chain *chain, const struct derive_table *table)
{
    struct script *script = chain->script;
    struct texts selects = {};
    for (const struct derive_rule *rule = table->rules; rule < table->rules + table->rule_count; rule++)
        if (derive_rule_leads(table, rule))
            texts_add(script, &selects, emit(chain, table, rule));
    if (!selects.count)
        return script_step(script, "SELECT '' AS k, '' AS v WHERE false");
    const char *step = script_step(script, "%s", texts_join(script, selects, " UNION ALL "));
    if (table->is_subtable) {
        const char *fault = script_printf(script, "%s, 'the keys of this subtable are arrays of size %u'",
                                          blame(script, table), table->size);
        step = script_step(script, "SELECT * FROM %s WHERE IF(size(%s) = %u, true, %s)", step,
                           items_if(script, "k", "["), table->size, script_raise(script, fault));
    }
    if (!derive_map_may_collide(table))
        return step;
    return script_step(script, "SELECT k, v FROM (SELECT k, max(v) AS v, count(*) AS n FROM %s GROUP BY k) WHERE %s",
                       step, having_one(script, table, "two rows emit this key"));
}

/* Only the local engine prints a real in its fewest digits, so nothing on the cluster can read the mean. */
static const char *average(struct script *script, const struct derive_table *table, const char **rows,
                           struct texts *aggregates)
{
    *rows = script_step(script, "SELECT g, %s AS t FROM %s", json_sql_term(script, "v", blame(script, table)), *rows);
    script->marks = true;
    struct operand mean = sum_aggregate(script, aggregates, AGGREGATE_AVG, (struct operand){"t", .classes = MAY_REAL});
    return script_printf(script, "concat(chr(%d), 'd', string(%s))", FORM_MARK, mean.sql);
}

static const char *key_pair(struct script *script, struct texts *aggregates)
{
    const char *set = script_fill(script, "collect_set(IF(size(e) = 0, NULL, struct(@1, element_at(e, -1) AS last)))",
                                  json_sql_order(script, "element_at(e, -1)"));
    return script_fill(script, "concat('[', concat_ws(',', sort_array(@1).last), ']')",
                       texts_add_column(script, aggregates, set, nullptr));
}

static const char *translate_reduce(struct chain *chain, const struct derive_table *table, bool is_result)
{
    struct script *script = chain->script;
    const char *act = reduce_act_name(table->reduce.act), *rows = with_heads(chain, table->reduce.from, table->size);
    const char *value = nullptr, *test = "true";
    struct texts aggregates = {};
    if (!act)
        script_refuse(script, ACTS_ONLY);
    count_nulls(script, table, "g", rows);
    rows = script_step(script, "SELECT * FROM %s WHERE g IS NOT NULL", rows);
    texts_add(script, &aggregates, "g AS k, count(*) AS n");
    if (strcmp(act, "Count") == 0) {
        value = "string(n)";
    } else if (strcmp(act, "KeyPair") == 0) {
        value = key_pair(script, &aggregates);
    } else if (strcmp(act, "Simplify") == 0) {
        value = texts_add_column(script, &aggregates, "max(v)", nullptr);
        test = having_one(script, table, "Simplify needs one row in each group");
    } else if (strcmp(act, "Average") == 0 && is_result) {
        value = average(script, table, &rows, &aggregates);
    } else {
        script_refuse(script, "no other table can read what %s gives there", act);
    }
    return script_step(script, "SELECT k, %s AS v FROM (SELECT %s FROM %s GROUP BY g) WHERE %s", value,
                       texts_join(script, aggregates, ", "), rows, test);
}

/* A view fails with any of its subtables, so one that nothing reads is counted. */
static void compute_unread(const struct chain *chain, const struct derive_chain *definition)
{
    struct texts lines = {};
    texts_add(chain->script, &lines, "IF(count(k) < 0, '', NULL)");
    for (uint32_t i = 0; i < definition->count; i++)
        if (!chain->read[i] && definition->tables[i] != definition->result)
            script_fact(chain->script, lines, chain->steps[i]);
}

struct rows translate_derived(struct script *script, const struct plan *plan, const struct request *request)
{
    const struct derive_chain *definition = ((const struct derived_tables *)plan)->chain;
    struct chain chain = {script, script_array(script, const char *, definition->count),
                          script_array(script, bool, definition->count)};
    for (uint32_t i = 0; i < definition->count; i++)
        script->chained |= !definition->tables[i]->is_own;
    for (uint32_t i = 0; i < definition->count; i++) {
        const struct derive_table *table = definition->tables[i];
        chain.steps[i] = table->kind == DERIVE_INPUT ? translate_input(script, table)
                         : table->kind == DERIVE_MAP ? translate_map(&chain, table)
                                                     : translate_reduce(&chain, table, table == definition->result);
    }
    compute_unread(&chain, definition);
    struct rows rows = {};
    struct texts columns = {};
    order_add(script, &rows,
              (struct order_column){.name = texts_add_column(script, &columns, json_sql_order(script, "k"), nullptr)});
    for (const struct need *need = request->needs; need != request->needs + request->count; need++)
        texts_add_column(script, &columns,
                         script_fill(script, "IF(@1 RLIKE '[\",]', concat('\"', replace(@1, '\"', '\"\"'), '\"'), @1)",
                                     need->column == COLUMN_KEY ? "k" : "v"),
                         need->name);
    rows.step = script_step(script, "SELECT %s FROM %s", texts_join(script, columns, ", "),
                            chain.steps[definition->result->number]);
    return rows;
}
