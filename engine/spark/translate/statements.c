/* The script's statements: settings, a temporary view for each source, and a write for the facts and for the rows.
 *
 * Spark's CSV source is not used. It drops blank lines, merges null with the empty string and cannot split a file with
 * quoted newlines, so lines are read and written as text, and hold cells as engine/base/cell.h spells them. */
#include "engine/spark/translate/translate.h"

/* What the translation relies on, whatever the cluster's defaults are. */
static const char *const settings[] = {
    "spark.sql.ansi.enabled=false",
    "spark.sql.variable.substitute=false",
    "spark.sql.parser.escapedStringLiterals=false",
    "spark.sql.files.ignoreMissingFiles=false",
    "spark.sql.files.ignoreCorruptFiles=false",
    "spark.sql.files.maxRecordsPerFile=0",
    "spark.sql.runSQLOnFiles=true",
    "spark.sql.analyzer.maxIterations=100000", /* each step and each nested lambda takes some */
};

static const char *split_line(struct script *script, const struct file_layout *layout)
{
    if (!layout->in_place || (!layout->quoted && layout->delimiter == ','))
        return "split(value, ',')";
    const char *delimiter = script_printf(script, "\\\\x%02x", (unsigned)layout->delimiter);
    if (!layout->quoted)
        return script_fill(script, "split(value, '@1')", delimiter);
    return script_fill(script, "regexp_extract_all(value || @2, '((?:\"[^\"]*+\")++|[^@1]*+)@1', 1)", delimiter,
                       script_literal(script, (struct span){&layout->delimiter, 1}));
}

static const char *field_of(struct script *script, const struct file_layout *layout, uint32_t number, uint32_t column)
{
    const char *field = script_printf(script, "f[%u]", layout->in_place ? column : number + 1);
    if (!layout->in_place)
        return script_fill(script, "IF(startswith(@1, '\"'), string(unhex(substr(@1, 2))), nullif(@1, ''))", field);
    if (!layout->respelt)
        return script_fill(script, "nullif(@1, '')", field);
    return script_fill(
        script,
        "CASE WHEN NOT startswith(@1, '\"') THEN IF(contains(@1, ','), concat('\"', @1, '\"'), nullif(@1, '')) "
        "WHEN @1 RLIKE '(?s)^\".*[\",].*\"' THEN @1 ELSE nullif(substr(@1, 2, length(@1) - 2), '') END",
        field);
}

/* A link to a file is named by where the file starts in its dataset. A task reads each of its pieces in order. */
static const char *define_source(struct script *script, const struct source *source, const char *directory)
{
    const struct file_layout *layout = &source->layout;
    struct texts columns = {};
    if (source->table)
        return script_printf(
            script, "CREATE OR REPLACE TEMPORARY VIEW %s AS SELECT split(value, chr(9)) AS f FROM text.`file://%s/%s`",
            source->name, directory, source->name);
    texts_add(script, &columns, "piece, line");
    for (uint32_t i = 0; i < source->fields.count; i++)
        texts_add_column(script, &columns, field_of(script, layout, i, source->fields.needs[i].column),
                         source->fields.needs[i].name);
    return script_printf(script,
                         "CREATE OR REPLACE TEMPORARY VIEW %s AS SELECT %s\n  FROM (SELECT %s AS f, "
                         "%s_metadata.file_block_start AS piece, "
                         "monotonically_increasing_id() AS line FROM text.`file://%s/%s` WHERE value NOT IN ('', %s))",
                         source->name, texts_join(script, columns, ", "), split_line(script, layout),
                         layout->in_place ? "bigint(_metadata.file_name) + " : "", directory, source->name,
                         script_literal(script, layout->header));
}

static const char *write_lines(struct script *script, const char *directory, const char *name, uint32_t steps,
                               const char *query)
{
    return script_printf(script, "INSERT OVERWRITE DIRECTORY 'file://%s/%s' USING text WITH\n  %s\n%s", directory, name,
                         texts_join(script, (struct texts){script->steps.items, steps}, ",\n  "), query);
}

static const char *join_statements(struct script *script, const char *directory)
{
    struct texts statements = {};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        texts_add(script, &statements, script_fill(script, "SET @1", settings[i]));
    for (const struct source *source = script->sources; source; source = source->next)
        texts_add(script, &statements, define_source(script, source, directory));
    if (script->facts.count)
        texts_add(script, &statements,
                  write_lines(script, directory, SCRIPT_FACTS, script->fact_steps,
                              texts_join(script, script->facts, "\nUNION ALL ")));
    texts_add(script, &statements, write_lines(script, directory, SCRIPT_ROWS, script->steps.count, script->result));
    texts_add(script, &statements, "");
    return texts_join(script, statements, ";\n");
}

const char *script_statements(struct script *script, const char *directory, struct error *err)
{
    script->err = err;
    if (setjmp(script->escape))
        return nullptr;
    return join_statements(script, directory);
}
