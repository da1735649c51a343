/* A formula runs as `SELECT rowfs_operand(0) AS key, … WHERE rowfs_result(TEXT)`. Both ends are functions because only
 * those can set and see SQLite's mark on JSON, and the names are aliases because the mark does not leave a subquery. */
#include "engine/derive/formula.h"

#include "engine/codec/json_string.h"
#include "engine/derive/json_text.h"
#include "engine/derive/line.h"
#include "engine/expr/sqlite_glue.h"
#include "engine/input/utf8.h"
#include "engine/sql/session.h"
#include "engine/sql/token.h"
#include "engine/value/sql_convert.h"

#define JSON_SUBTYPE 'J'
#ifndef SQLITE_RESULT_SUBTYPE /* before 3.45 any function may set a subtype */
#define SQLITE_RESULT_SUBTYPE 0
#endif

static struct sql_value scalar_of(struct span json)
{
    struct sql_value value = {};
    if (json.data[0] == 't' || json.data[0] == 'f')
        return sql_integer(json.data[0] == 't');
    if (json_text_is_number(json))
        sql_value_parse_number(json, &value);
    return value;
}

static void give_text(sqlite3_context *context, struct span json)
{
    char *text = sqlite3_malloc64(json.size + MEMORY_SLACK);
    if (!text) {
        sqlite3_result_error_nomem(context);
        return;
    }
    bool is_string = json.data[0] == '"';
    char *end = is_string ? json_string_unescape(text, (struct span){json.data + 1, json.size - 2})
                          : json_text_tidy(text, json);
    if (!end) {
        sqlite3_free(text);
        sqlite3_result_error(context, "a string has half of a surrogate pair", -1);
        return;
    }
    sqlite3_result_text(context, text, (int)(end - text), sqlite3_free);
    sqlite3_result_subtype(context, is_string ? 0 : JSON_SUBTYPE);
}

/* As in a dataset, a whole number beyond 64 bits is text: a real would lose its last digits. */
static bool is_long_whole(struct span json, const struct sql_value *value)
{
    size_t digits = json.data[0] == '-';
    while (value->class == SQL_CLASS_REAL && digits < json.size && (unsigned)(json.data[digits] - '0') <= 9)
        digits++;
    return value->class == SQL_CLASS_REAL && digits == json.size;
}

static void give_operand(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const struct calculator *calculator = sqlite3_user_data(context);
    const struct operand *operand = &calculator->operands[sqlite3_value_int(arguments[count - 1])];
    struct span json = operand->value.bytes;
    struct sql_value value = operand->is_json ? scalar_of(json) : operand->value;
    if (operand->is_json && (json.data[0] == '"' || (json.data[0] | 0x20) == '{' || is_long_whole(json, &value)))
        give_text(context, json);
    else
        glue_result(context, &value);
}

static void take_result(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct calculator *calculator = sqlite3_user_data(context);
    struct formula *formula = calculator->current;
    struct sql_value value = glue_value(arguments[count - 1]);
    if (sql_class_has_bytes(value.class)) {
        formula->bytes.size = 0;
        if (buffer_append(&formula->bytes, &calculator->run->memory, value.bytes.data, value.bytes.size,
                          session_fault(calculator->db)) < 0)
            return;
        formula->bytes.data[value.bytes.size] = '\0';
        value.bytes.data = formula->bytes.data;
    }
    bool marked = sqlite3_value_subtype(arguments[count - 1]) == JSON_SUBTYPE;
    formula->result = (struct operand){value, marked && value.class == SQL_CLASS_TEXT};
}

static int authorize(void *context, int action, const char *, const char *second, const char *, const char *)
{
    bool varies = action == SQLITE_FUNCTION && sqlite3_strlike("random%", second, 0) == 0;
    if (varies)
        error_format(session_fault(context), EINVAL, "a derived table cannot use %s()", second);
    return varies || action == SQLITE_PRAGMA ? SQLITE_DENY : SQLITE_OK;
}

static int connect_once(struct calculator *calculator, struct error *err)
{
    if (calculator->db)
        return 0;
    sqlite3 *db = calculator->db = session_open(calculator->rules, calculator->run, err);
    if (!db)
        return -1;
    sqlite3_set_authorizer(db, authorize, db);
    if (sqlite3_create_function(db, "rowfs_operand", 1, SQLITE_UTF8 | SQLITE_RESULT_SUBTYPE, calculator, give_operand,
                                nullptr, nullptr) ||
        sqlite3_create_function(db, "rowfs_result", 1, SQLITE_UTF8 | SQLITE_SUBTYPE, calculator, take_result, nullptr,
                                nullptr) ||
        glue_register_sums(db))
        return session_error(db, err);
    return 0;
}

/* In json_each(value), SQLite would take the name for json_each's own column, and find no rows. */
static void append_formula(sqlite3_str *text, const struct formula *formula)
{
    static const char *const walkers[] = {"json_each", "json_tree", nullptr};
    struct token previous = {};
    int depth = 0; /* within a walker's arguments */
    for (struct token token = token_at(formula->text); token.kind != TOKEN_END; token = token_at(token_end(token))) {
        if (depth || token_among(previous, walkers))
            depth = MAX(depth + token_is(token, "(") - token_is(token, ")"), 0);
        int operand = 0;
        while (formula->names[operand] && !token_is(token, formula->names[operand]))
            operand++;
        if (depth && formula->names[operand] && !token_is(previous, "."))
            sqlite3_str_appendf(text, " rowfs_operand(%d)", operand);
        else
            sqlite3_str_appendf(text, " %.*s", (int)token.text.size, token.text.data);
        previous = token;
    }
}

static int prepare(struct calculator *calculator, struct formula *formula, struct error *err)
{
    if (connect_once(calculator, err) < 0)
        return -1;
    sqlite3_str *text = sqlite3_str_new(nullptr);
    sqlite3_str_appendall(text, "SELECT 1");
    struct token first = token_at(formula->text);
    for (int i = 0; formula->names[i]; i++) {
        sqlite3_str_appendf(text, ", rowfs_operand(%d) AS \"%w\"", i, formula->names[i]);
        if (token_is(first, formula->names[i]) && token_at(token_end(first)).kind == TOKEN_END)
            formula->alone = (unsigned)i + 1;
    }
    sqlite3_str_appendall(text, " WHERE rowfs_result((");
    append_formula(text, formula);
    sqlite3_str_appendall(text, "))");
    char *sql = sqlite3_str_finish(text);
    if (!sql)
        return error_no_memory(err);
    int code = sqlite3_prepare_v2(calculator->db, sql, -1, &formula->statement, nullptr);
    sqlite3_free(sql);
    return code == SQLITE_OK ? 0 : session_error(calculator->db, err);
}

/* The text must stay within the brackets that are put around it, and leave our functions alone. */
static int check_tokens(const char *text, struct error *err)
{
    int depth = 0;
    for (struct token token = token_at(text); token.kind != TOKEN_END; token = token_at(token_end(token))) {
        bool named = token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED;
        depth += token_is(token, "(") - token_is(token, ")");
        if (depth < 0 || token_is(token, ";") || token.kind == TOKEN_PARAMETER || token.kind == TOKEN_ILLEGAL ||
            (named && !sqlite3_strnicmp(token.text.data + (token.kind == TOKEN_QUOTED), "rowfs_", 6)))
            return error_set(err, EINVAL, "near \"%.*s\": syntax error", SPAN_ARGS(token.text));
    }
    return depth ? error_set(err, EINVAL, "a bracket is not closed") : 0;
}

static void hint_names(const char *const *names, struct error *err)
{
    char list[sizeof err->hint] = "nothing", *to = list;
    for (const char *const *name = names; *name; name++)
        to = stpcpy(stpcpy(to, name == names ? "" : ", "), *name);
    error_hint(err, "it may name %s; a member of an object is read as value->>'name'", list);
}

int formula_check(const struct expr_connector *rules, struct formula formula, struct error *err)
{
    struct calculator calculator = {.rules = rules};
    int status = check_tokens(formula.text, err) < 0 ? -1 : prepare(&calculator, &formula, err);
    formula_release(&formula);
    calculator_close(&calculator);
    if (status < 0 && strstr(err->message, "no such column"))
        hint_names(formula.names, err);
    return status < 0 ? error_prefix(err, "in '%s': ", formula.role) : 0;
}

int formula_evaluate(struct calculator *calculator, struct formula *formula, const struct operand *operands,
                     struct error *err)
{
    if (!formula->statement && prepare(calculator, formula, err) < 0)
        return -1;
    if (formula->alone) {
        formula->result = operands[formula->alone - 1];
        return 0;
    }
    calculator->current = formula;
    calculator->operands = operands;
    int status = sqlite3_step(formula->statement) == SQLITE_DONE ? session_check(calculator->db, err)
                                                                 : session_error(calculator->db, err);
    sqlite3_reset(formula->statement);
    const struct operand *result = &formula->result;
    if (status == 0 && result->is_json && !(line_is_json(result->value.bytes) && utf8_valid(result->value.bytes)))
        status = error_set(err, EINVAL, "it gives JSON that is not valid, or is nested too deeply");
    if (status == 0 || err->code != EINVAL)
        return status;
    err->code = EBADMSG;
    return error_prefix(err, "'%s' failed: ", formula->role);
}

int operand_to_json(const struct operand *operand, struct buffer *room, struct run *run, struct span *out,
                    struct error *err)
{
    const struct sql_value *value = &operand->value;
    bool is_text = value->class == SQL_CLASS_TEXT;
    if (value->class == SQL_CLASS_BLOB || (value->class == SQL_CLASS_REAL && isinf(value->real)) ||
        (is_text && !operand->is_json && !utf8_valid(value->bytes)))
        return error_set(err, EBADMSG, "JSON cannot hold %s",
                         is_text                          ? "text that is not UTF-8"
                         : value->class == SQL_CLASS_BLOB ? "a blob"
                                                          : "infinity");
    *out = operand->is_json ? value->bytes : JSON_NULL_TEXT;
    if (operand->is_json || value->class == SQL_CLASS_NULL)
        return 0;
    room->size = 0;
    if (buffer_reserve(room, &run->memory, is_text ? JSON_STRING_BOUND(value->bytes.size) : SQL_NUMBER_MAX, err) < 0)
        return -1;
    char *end = is_text ? json_string_put(room->data, value->bytes) : sql_print_number(room->data, value);
    *out = (struct span){room->data, (size_t)(end - room->data)};
    return 0;
}

bool operand_is_true(const struct operand *operand)
{
    struct sql_value value = operand->is_json ? scalar_of(operand->value.bytes) : operand->value;
    return value.class != SQL_CLASS_NULL && sql_to_real(&value) != 0;
}

bool operand_is_null(const struct operand *operand)
{
    return operand->is_json ? json_text_is_null(operand->value.bytes) : operand->value.class == SQL_CLASS_NULL;
}

struct span operand_as_array(const struct operand *result)
{
    struct span text = result->value.bytes;
    bool is_array = result->value.class == SQL_CLASS_TEXT && text.size && text.data[0] == '[' &&
                    (result->is_json || (line_is_json(text) && utf8_valid(text)));
    return is_array ? text : (struct span){};
}

int formula_to_json(struct calculator *calculator, struct formula *formula, const struct operand *operands,
                    struct span *out, struct error *err)
{
    if (formula_evaluate(calculator, formula, operands, err) < 0)
        return -1;
    return operand_to_json(&formula->result, &formula->json, calculator->run, out, err) < 0
               ? error_prefix(err, "'%s' failed: ", formula->role)
               : 0;
}

void formula_release(struct formula *formula)
{
    sqlite3_finalize(formula->statement);
    formula->statement = nullptr;
    buffer_release(&formula->bytes);
    buffer_release(&formula->json);
}

void calculator_close(struct calculator *calculator)
{
    session_close(calculator->db);
    calculator->db = nullptr;
}
