/* Calls that SQLite evaluates: each is a statement such as SELECT printf(?, ?) on the worker's own connection.
 *
 * JSON functions mark their results, so that json_array(json('[]')) nests while json_array('[]') quotes, and a bound
 * value has no such mark. So an operand that could carry one is made part of the statement. */
#include <stdlib.h>

#include "engine/expr/function.h"
#include "engine/expr/operations.h"
#include "engine/expr/print.h"
#include "engine/expr/sqlite_glue.h"

struct fallback {
    sqlite3 *db;
    const struct expr_connector *connector;
    struct fallback_call *calls;
};

static bool is_json_call(const struct expr *node)
{
    return node->op == EXPR_CALL && (strncmp(node->name, "json", 4) == 0 || strncmp(node->name, "->", 2) == 0);
}

static bool may_carry_mark(const struct expr *node)
{
    bool passes_on = node->op == EXPR_CASE || node->op == EXPR_COALESCE || node->op == EXPR_PLUS ||
                     (node->op == EXPR_CALL && node->function && node->function->classes == CLASSES_OF_ARGS);
    for (uint32_t i = 0; passes_on && i < node->arg_count; i++)
        if (may_carry_mark(node->args[i]))
            return true;
    return is_json_call(node);
}

struct statement_printer {
    struct expr_printer base;
    struct fallback_call *call;
};

static bool print_parameter(struct expr_printer *printer, const struct expr *operand)
{
    struct fallback_call *call = ((struct statement_printer *)printer)->call;
    if (is_json_call(call->node) && may_carry_mark(operand))
        return false;
    call->operands[call->operand_count++] = operand;
    fputc('?', printer->out);
    return true;
}

static sqlite3 *connect_plainly(const struct expr_connector *, struct error *err)
{
    sqlite3 *db;
    if (sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr) == SQLITE_OK)
        return db;
    sqlite3_close(db);
    error_no_memory(err);
    return nullptr;
}

static void close_plainly(sqlite3 *db)
{
    sqlite3_close(db);
}

static struct fallback *fallback_open(struct run *run, const struct expr_connector *connector, struct error *err)
{
    static const struct expr_connector plain = {.open = connect_plainly, .close = close_plainly};
    struct fallback *fallback = run_array(run, struct fallback, 1, err);
    if (!fallback)
        return nullptr;
    fallback->connector = connector ? connector : &plain;
    if (!(fallback->db = fallback->connector->open(fallback->connector, err)))
        return nullptr;
    sqlite3_limit(fallback->db, SQLITE_LIMIT_LENGTH, (int)memory_record_limit(run->memory.budget));
    return fallback;
}

static int refuse(const struct fallback *fallback, struct error *err)
{
    return error_set(err, sqlite3_errcode(fallback->db) == SQLITE_NOMEM ? ENOMEM : EINVAL, "%s",
                     sqlite3_errmsg(fallback->db));
}

static int prepare_statement(struct fallback *fallback, struct fallback_call *call, struct error *err)
{
    struct statement_printer printer = {{.substitute = print_parameter}, call};
    char *text = expr_print(&printer.base, call->node), *query = text ? sqlite3_mprintf("SELECT %s", text) : nullptr;
    int rc = query ? 0 : error_no_memory(err);
    if (query && sqlite3_prepare_v2(fallback->db, query, -1, &call->statement, nullptr) != SQLITE_OK)
        rc = refuse(fallback, err);
    sqlite3_free(query);
    free(text);
    return rc;
}

const struct fallback_call *fallback_prepare(struct evaluator *evaluator, const struct expr *node)
{
    struct run *run = evaluator->evaluation->run;
    if (!evaluator->fallback && !(evaluator->fallback = fallback_open(run, node->connector, evaluator->err)))
        return nullptr;
    struct fallback *fallback = evaluator->fallback;
    for (const struct fallback_call *call = fallback->calls; call; call = call->next)
        if (call->node == node)
            return call;
    struct fallback_call *call = memory_alloc(&run->memory, sizeof *call + node->size * sizeof node, evaluator->err);
    if (!call)
        return nullptr;
    *call = (struct fallback_call){.node = node, .operands = (const struct expr **)(call + 1), .next = fallback->calls};
    if (prepare_statement(fallback, call, evaluator->err) < 0)
        return nullptr;
    fallback->calls = call;
    return call;
}

static int keep_result(struct evaluator *evaluator, sqlite3_stmt *statement, struct sql_value *out)
{
    *out = glue_value(sqlite3_column_value(statement, 0));
    if (!sql_class_has_bytes(out->class))
        return 0;
    char *copy = evaluator_alloc(evaluator, out->bytes.size);
    if (!copy)
        return -1;
    out->bytes.data = memcpy(copy, out->bytes.data, out->bytes.size);
    return 0;
}

int fallback_run(struct evaluator *evaluator, const struct fallback_call *call, const struct sql_value *operands,
                 struct sql_value *out)
{
    int code = SQLITE_OK;
    for (uint32_t i = 0; code == SQLITE_OK && i < call->operand_count; i++)
        code = glue_bind(call->statement, (int)i + 1, &operands[i]);
    int rc = code == SQLITE_OK && sqlite3_step(call->statement) == SQLITE_ROW
                 ? keep_result(evaluator, call->statement, out)
                 : refuse(evaluator->fallback, evaluator->err);
    sqlite3_reset(call->statement);
    if (rc < 0)
        fallback_check(evaluator);
    return rc;
}

int fallback_check(struct evaluator *evaluator)
{
    const struct fallback *fallback = evaluator->fallback;
    return fallback && fallback->connector->check ? fallback->connector->check(fallback->db, evaluator->err) : 0;
}

void fallback_close(struct fallback *fallback)
{
    if (!fallback)
        return;
    for (const struct fallback_call *call = fallback->calls; call; call = call->next)
        sqlite3_finalize(call->statement);
    fallback->connector->close(fallback->db);
}
