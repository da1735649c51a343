/* Any bytes as a statement: it is read, and its query is bound, checked and planned over tables that have no rows. */
#include "engine/sql/sql.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct plan *open_table(void *context, const char *name, struct error *err)
{
    static const struct plan_ops ops = {.name = "table"};
    static struct column columns[] = {
        {.name = "k", .type.kind = TYPE_INTEGER},
        {.name = "r", .type.kind = TYPE_NUMBER},
        {.name = "d", .type.kind = TYPE_DATE},
        {.name = "t", .type = {.kind = TYPE_TEXT, .mostly = TYPE_NUMBER}},
        {.name = "e"},
    };
    struct plan *table = plan_new(context, sizeof *table, &ops, nullptr, 0, err);
    if (table) {
        table->schema = (struct schema){.columns = columns, .count = COUNT_OF(columns)};
        table->bytes_hint = (uint64_t)MIB << strlen(name) % 8;
    }
    return table;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {};
    struct error err;
    struct sql_statement statement;
    if (sql_statement_parse(&arena, (struct span){(const char *)data, size}, &statement, &err) == 0 &&
        statement.query) {
        json_t *params = json_pack("{s:i, s:s}", "n", 2, "s", "it's");
        struct sql_query query = {statement.query, params, size % 2, true, {open_table, &arena}, nullptr};
        const struct schema *observed;
        const struct plan *plan = sql_plan(&arena, &query, &observed, &err);
        if (plan)
            json_decref(plan_describe(plan));
        json_decref(params);
    }
    arena_release(&arena);
    return 0;
}
