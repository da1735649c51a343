/* A switch on the class for each way across, and the exact sum as a window function. */
#include "engine/expr/sqlite_glue.h"

#include "engine/expr/sum.h"

struct sql_value glue_value(sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER)
        return sql_integer(sqlite3_value_int64(value));
    if (type == SQLITE_FLOAT)
        return sql_real(sqlite3_value_double(value));
    if (type == SQLITE_NULL)
        return (struct sql_value){};
    const char *data = sqlite3_value_blob(value); /* nullptr if there are no bytes */
    struct span bytes = data ? (struct span){data, (size_t)sqlite3_value_bytes(value)} : span_of("");
    return (struct sql_value){.class = type == SQLITE_TEXT ? SQL_CLASS_TEXT : SQL_CLASS_BLOB, .bytes = bytes};
}

void glue_result(sqlite3_context *context, const struct sql_value *value)
{
    if (value->class == SQL_CLASS_INTEGER)
        sqlite3_result_int64(context, value->integer);
    else if (value->class == SQL_CLASS_REAL)
        sqlite3_result_double(context, value->real);
    else if (value->class == SQL_CLASS_TEXT)
        sqlite3_result_text64(context, value->bytes.data, value->bytes.size, SQLITE_TRANSIENT, SQLITE_UTF8);
    else if (value->class == SQL_CLASS_BLOB)
        sqlite3_result_blob64(context, value->bytes.data, value->bytes.size, SQLITE_TRANSIENT);
    else
        sqlite3_result_null(context);
}

int glue_bind(sqlite3_stmt *statement, int position, const struct sql_value *value)
{
    switch (value->class) {
    case SQL_CLASS_INTEGER:
        return sqlite3_bind_int64(statement, position, value->integer);
    case SQL_CLASS_REAL:
        return sqlite3_bind_double(statement, position, value->real);
    case SQL_CLASS_TEXT:
        return sqlite3_bind_text64(statement, position, value->bytes.data, value->bytes.size, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case SQL_CLASS_BLOB:
        return sqlite3_bind_blob64(statement, position, value->bytes.data, value->bytes.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, position);
    }
}

static int64_t *allocate_limbs(struct sum_room *)
{
    return sqlite3_malloc(SUM_LIMBS * sizeof(int64_t));
}

static void change_sum(sqlite3_context *context, sqlite3_value *term, int sign)
{
    static const struct type usual_style = {};
    struct sum *sum = sqlite3_aggregate_context(context, sizeof *sum);
    struct sql_value value = glue_value(term);
    int rc = sum ? sum_add_value(sum, &value, &usual_style, sign, &(struct sum_room){allocate_limbs}) : -1;
    if (rc < 0) {
        sqlite3_result_error_nomem(context);
    } else if (rc > 0) {
        struct error err;
        char message[sizeof err.message + sizeof err.hint + 2];
        sql_value_refuse_text(value.bytes, nullptr, &err);
        sqlite3_result_error(context, sqlite3_snprintf(sizeof message, message, "%s: %s", err.message, err.hint), -1);
    }
}

static void add_term(sqlite3_context *context, int, sqlite3_value **args)
{
    change_sum(context, args[0], 1);
}

static void remove_term(sqlite3_context *context, int, sqlite3_value **args)
{
    change_sum(context, args[0], -1);
}

struct sum_function {
    const char *name;
    enum aggregate_op aggregate;
};

static void give_sum(sqlite3_context *context)
{
    const struct sum_function *function = sqlite3_user_data(context);
    const struct sum nothing = {}, *sum = sqlite3_aggregate_context(context, 0);
    struct sql_value value;
    if (sum_result(sum ? sum : &nothing, function->aggregate, &value))
        glue_result(context, &value);
    else
        sqlite3_result_error(context, "integer overflow", -1);
}

static void finish_sum(sqlite3_context *context)
{
    give_sum(context);
    const struct sum *sum = sqlite3_aggregate_context(context, 0);
    if (sum && sum_is_wide(sum))
        sqlite3_free(sum->limbs);
}

int glue_register_sums(sqlite3 *db)
{
    static const struct sum_function functions[] = {
        {"sum", AGGREGATE_SUM}, {"total", AGGREGATE_TOTAL}, {"avg", AGGREGATE_AVG}};
    int code = SQLITE_OK;
    for (size_t i = 0; code == SQLITE_OK && i < COUNT_OF(functions); i++)
        code = sqlite3_create_window_function(
            db, functions[i].name, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, (void *)&functions[i],
            add_term, finish_sum, give_sum, remove_term, nullptr);
    return code;
}
