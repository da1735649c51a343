/* Prints trees as SQL, with brackets around every operand that is itself an operator. */
#include "engine/expr/print.h"

#include <ctype.h>
#include <stdlib.h>

#include "engine/base/options.h"
#include "engine/value/sql_convert.h"

static const struct {
    const char *before, *between, *after;
} spellings[] = {
    [EXPR_NEGATE] = {"-", "", ""},
    [EXPR_PLUS] = {"+", "", ""},
    [EXPR_BIT_NOT] = {"~", "", ""},
    [EXPR_NOT] = {"NOT ", "", ""},
    [EXPR_IS_NULL] = {"", "", " IS NULL"},
    [EXPR_IS_TRUE] = {"", "", " IS TRUE"},
    [EXPR_IS_FALSE] = {"", "", " IS FALSE"},
    [EXPR_ADD] = {"", " + ", ""},
    [EXPR_SUBTRACT] = {"", " - ", ""},
    [EXPR_MULTIPLY] = {"", " * ", ""},
    [EXPR_DIVIDE] = {"", " / ", ""},
    [EXPR_REMAINDER] = {"", " % ", ""},
    [EXPR_BIT_AND] = {"", " & ", ""},
    [EXPR_BIT_OR] = {"", " | ", ""},
    [EXPR_SHIFT_LEFT] = {"", " << ", ""},
    [EXPR_SHIFT_RIGHT] = {"", " >> ", ""},
    [EXPR_CONCAT] = {"", " || ", ""},
    [EXPR_EQUAL] = {"", " = ", ""},
    [EXPR_NOT_EQUAL] = {"", " <> ", ""},
    [EXPR_LESS] = {"", " < ", ""},
    [EXPR_LESS_EQUAL] = {"", " <= ", ""},
    [EXPR_GREATER] = {"", " > ", ""},
    [EXPR_GREATER_EQUAL] = {"", " >= ", ""},
    [EXPR_IS] = {"", " IS ", ""},
    [EXPR_IS_NOT] = {"", " IS NOT ", ""},
    [EXPR_AND] = {"", " AND ", ""},
    [EXPR_OR] = {"", " OR ", ""},
    [EXPR_COALESCE] = {"coalesce(", ", ", ")"},
    [EXPR_AS_NUMBER] = {"as_number(", "", ")"},
};

static void print_node(struct expr_printer *printer, const struct expr *node);

static void print_quoted(FILE *out, struct span text, char quote)
{
    fputc(quote, out);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == quote)
            fputc(quote, out);
        fputc(text.data[i], out);
    }
    fputc(quote, out);
}

static void print_name(FILE *out, const char *name)
{
    bool bare = *name && !isdigit((unsigned char)*name);
    for (const char *letter = name; bare && *letter; letter++)
        bare = isalnum((unsigned char)*letter) || *letter == '_';
    if (bare)
        fputs(name, out);
    else
        print_quoted(out, span_of(name), '"');
}

static void print_constant(FILE *out, const struct sql_value *value)
{
    char text[SQL_NUMBER_MAX];
    if (value->class == SQL_CLASS_NULL) {
        fputs("NULL", out);
    } else if (value->class == SQL_CLASS_TEXT) {
        print_quoted(out, value->bytes, '\'');
    } else if (value->class == SQL_CLASS_BLOB) {
        fputs("x'", out);
        for (size_t i = 0; i < value->bytes.size; i++)
            fprintf(out, "%02x", (unsigned char)value->bytes.data[i]);
        fputc('\'', out);
    } else {
        fwrite(text, 1, (size_t)(sql_print_number(text, value) - text), out);
    }
}

static void print_operand(struct expr_printer *printer, const struct expr *parent, const struct expr *operand)
{
    if (printer->substitute && printer->substitute(printer, operand))
        return;
    bool is_operator = (operand->op >= EXPR_NEGATE && operand->op <= EXPR_OR) || operand->op == EXPR_IN;
    bool looser_parent = (parent->op > EXPR_OR && parent->op != EXPR_IN) ||
                         (parent->op >= EXPR_AND && parent->op <= EXPR_OR && operand->op != EXPR_OR);
    bool bracketed = is_operator && !looser_parent;
    fputs(bracketed ? "(" : "", printer->out);
    print_node(printer, operand);
    fputs(bracketed ? ")" : "", printer->out);
}

/* Prints args from `first` up to `end`. */
static void print_args(struct expr_printer *printer, const struct expr *node, uint32_t first, uint32_t end,
                       const char *before, const char *between, const char *after)
{
    fputs(before, printer->out);
    for (uint32_t i = first; i < end; i++) {
        fputs(i > first ? between : "", printer->out);
        print_operand(printer, node, node->args[i]);
    }
    fputs(after, printer->out);
}

static void print_case(struct expr_printer *printer, const struct expr *node)
{
    fputs("CASE", printer->out);
    for (uint32_t i = 0; i + 1 < node->arg_count; i += 2)
        print_args(printer, node, i, i + 2, " WHEN ", " THEN ", "");
    print_args(printer, node, node->arg_count - 1, node->arg_count, " ELSE ", "", " END");
}

static void print_aggregate(struct expr_printer *printer, const struct expr *node)
{
    fputs(node->name, printer->out);
    print_args(printer, node, 0, node->arg_count, node->distinct ? "(DISTINCT " : "(", ", ",
               node->arg_count ? ")" : "*)");
    if (node->filter) {
        fputs(" FILTER (WHERE ", printer->out);
        print_node(printer, node->filter);
        fputc(')', printer->out);
    }
}

static void print_node(struct expr_printer *printer, const struct expr *node)
{
    static const char *const casts[] = {"", " AS BLOB)", " AS TEXT)", " AS NUMERIC)", " AS INTEGER)", " AS REAL)"};
    uint32_t count = node->arg_count;
    switch (node->op) {
    case EXPR_COLUMN:
        print_name(printer->out, node->name);
        break;
    case EXPR_CONSTANT:
        print_constant(printer->out, &node->value);
        break;
    case EXPR_CASE:
        print_case(printer, node);
        break;
    case EXPR_IN:
        print_args(printer, node, 0, 1, "", "", " IN ");
        print_args(printer, node, 1, count, "(", ", ", ")");
        break;
    case EXPR_CAST:
        print_args(printer, node, 0, 1, "CAST(", "", casts[node->affinity]);
        break;
    case EXPR_AFFINITY:
        print_args(printer, node, 0, 1, node->affinity == AFFINITY_TEXT ? "text_affinity(" : "numeric_affinity(", "",
                   ")");
        break;
    case EXPR_CALL:
        print_name(printer->out, node->name);
        print_args(printer, node, 0, count, "(", ", ", ")");
        break;
    case EXPR_AGGREGATE:
        print_aggregate(printer, node);
        break;
    default:
        print_args(printer, node, 0, count, spellings[node->op].before, spellings[node->op].between,
                   spellings[node->op].after);
    }
}

char *expr_print(struct expr_printer *printer, const struct expr *expr)
{
    char *text = nullptr;
    size_t size;
    if (!(printer->out = open_memstream(&text, &size)))
        return nullptr;
    print_node(printer, expr);
    bool failed = ferror(printer->out);
    if (fclose(printer->out) != 0 || failed) {
        free(text);
        return nullptr;
    }
    return text;
}

json_t *expr_describe(const struct expr *expr)
{
    char *text = expr_print(&(struct expr_printer){}, expr);
    json_t *description = text ? json_text(span_of(text)) : nullptr;
    free(text);
    return description;
}

json_t *expr_describe_list(const struct expr *const *exprs, uint32_t count)
{
    json_t *list = json_array();
    for (uint32_t i = 0; i < count; i++)
        json_array_append_new(list, expr_describe(exprs[i]));
    return list;
}
