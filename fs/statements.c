#include "fs/statements.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "views/workspace.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

/* Each of these takes one byte, and says whether it ends the statement. */

static bool step_json(struct statements *self, char byte)
{
    bool escaped = self->previous == '\\';
    self->previous = self->quote && !escaped ? byte : '\0';
    if (self->quote) {
        if (byte == '"' && !escaped)
            self->quote = '\0';
        return byte == '\n'; /* no string may hold one, so the parser can say what is wrong now */
    }
    if (byte == '"')
        self->quote = byte;
    self->depth += is_one_of(byte, "{[");
    return is_one_of(byte, "}]") && --self->depth == 0;
}

static bool step_sql(struct statements *self, char byte)
{
    char previous = self->previous;
    self->previous = '\0';
    if (self->quote) {
        self->quote = byte == self->quote ? '\0' : self->quote;
    } else if (self->comment == COMMENT_LINE) {
        self->comment = byte == '\n' ? COMMENT_NONE : COMMENT_LINE;
    } else if (self->comment == COMMENT_BLOCK ? previous == '*' && byte == '/' : previous == '/' && byte == '*') {
        self->comment = self->comment == COMMENT_BLOCK ? COMMENT_NONE : COMMENT_BLOCK;
    } else if (self->comment == COMMENT_BLOCK) {
        self->previous = byte;
    } else if (previous == '-' && byte == '-') {
        self->comment = COMMENT_LINE;
    } else if (is_one_of(byte, "'\"`[")) {
        self->quote = byte == '[' ? ']' : byte;
    } else {
        self->previous = byte;
        return byte == ';';
    }
    return false;
}

/* Passes over spaces, comments and stray separators, until a byte starts a statement. */
static void step_between(struct statements *self, char byte)
{
    if (self->comment || isspace((uint8_t)byte) || is_one_of(byte, ";,-/" BYTE_ORDER_MARK) ||
        (byte == '*' && self->previous == '/')) {
        step_sql(self, byte);
    } else {
        self->kind = is_one_of(byte, "{[") ? STATEMENT_JSON : STATEMENT_SQL;
        self->size = 0;
        self->previous = '\0';
    }
}

static int keep_byte(struct statements *self, char byte, struct error *err)
{
    if (self->size == SPEC_MAX_BYTES)
        return error_set(err, EINVAL, "the spec is longer than the limit of 1 MiB");
    if (self->size == self->capacity) {
        size_t capacity = MAX(2 * self->capacity, KIB);
        char *text = realloc(self->text, capacity);
        if (!text)
            return error_no_memory(err);
        self->text = text;
        self->capacity = capacity;
    }
    self->text[self->size++] = byte;
    return 0;
}

int statements_next(struct statements *statements, struct span *input, struct span *out, struct error *err)
{
    while (input->size) {
        char byte = *input->data++;
        input->size--;
        if (statements->kind == STATEMENT_NONE)
            step_between(statements, byte);
        if (statements->kind == STATEMENT_NONE)
            continue;
        if (keep_byte(statements, byte, err) < 0) {
            statements_release(statements);
            return -1;
        }
        if (statements->kind == STATEMENT_JSON ? step_json(statements, byte) : step_sql(statements, byte)) {
            *out = statements_rest(statements);
            *statements = (struct statements){.text = statements->text, .capacity = statements->capacity};
            return 1;
        }
    }
    return 0;
}

struct span statements_rest(const struct statements *statements)
{
    return (struct span){statements->text, statements->kind == STATEMENT_NONE ? 0 : statements->size};
}

static bool may_start_with(struct span text, const char *word)
{
    return strncasecmp(text.data, word, MIN(text.size, strlen(word))) == 0;
}

bool statements_hopeless(const struct statements *statements)
{
    struct span text = statements_rest(statements);
    /* At the end of a line every token is whole. A long text is not parsed again for each of its lines. */
    if (text.size == 0 || text.data[text.size - 1] != '\n' || text.size > 16 * KIB)
        return false;
    if (statements->kind == STATEMENT_SQL)
        return !may_start_with(text, "create") && !may_start_with(text, "drop");
    json_error_t problem;
    json_t *value = json_loadb(text.data, text.size, JSON_ALLOW_NUL, &problem);
    json_decref(value);
    return !value && json_error_code(&problem) != json_error_premature_end_of_input;
}

void statements_release(struct statements *statements)
{
    free(statements->text);
    *statements = (struct statements){};
}
