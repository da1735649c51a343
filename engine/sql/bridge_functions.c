/* The functions through which the bridge's queries differ from SQLite as native operators do. */
#include "engine/expr/sqlite_glue.h"
#include "engine/sql/bridge.h"
#include "engine/sql/session.h"

static const struct bridge_text *text_column(sqlite3_context *context, sqlite3_value *number)
{
    const struct bridge_query *query = sqlite3_user_data(context);
    return &query->texts.items[sqlite3_value_int(number)];
}

static void read_number(sqlite3_context *context, int, sqlite3_value **args)
{
    const struct bridge_text *column = text_column(context, args[1]);
    struct sql_value value = glue_value(args[0]), number = value;
    if (value.class != SQL_CLASS_TEXT || sql_value_parse_written(value.bytes, &column->order.type, &number)) {
        glue_result(context, &number);
        return;
    }
    struct error *fault = session_fault(sqlite3_context_db_handle(context));
    sql_value_refuse_text(value.bytes, column->name, fault);
    sqlite3_result_error_code(context, SQLITE_MISMATCH);
}

static void encode_order(sqlite3_context *context, int, sqlite3_value **args)
{
    const struct key_part *part = &text_column(context, args[1])->order;
    struct sql_value value = glue_value(args[0]);
    if (value.class != SQL_CLASS_TEXT)
        return;
    size_t cell_room = CELL_BOUND(value.bytes.size) + MEMORY_SLACK;
    char *block = sqlite3_malloc64(MEMORY_SLACK + cell_room + key_bound(part, cell_room) + MEMORY_SLACK);
    if (!block) {
        sqlite3_result_error_nomem(context);
        return;
    }
    char *cell = block + MEMORY_SLACK, *key = cell + cell_room;
    char *end = key_encode(key, part, (struct span){cell, (size_t)(cell_encode(cell, value.bytes) - cell)});
    sqlite3_result_blob64(context, key, (sqlite3_uint64)(end - key), SQLITE_TRANSIENT);
    sqlite3_free(block);
}

int bridge_register_functions(sqlite3 *db, const struct bridge_query *query)
{
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
    int status = sqlite3_create_function(db, "rowfs_number", 2, flags, (void *)query, read_number, nullptr, nullptr);
    if (status == SQLITE_OK)
        status = sqlite3_create_function(db, "rowfs_order", 2, flags, (void *)query, encode_order, nullptr, nullptr);
    return status == SQLITE_OK ? glue_register_sums(db) : status;
}
