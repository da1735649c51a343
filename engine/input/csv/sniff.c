/* Each usual delimiter is tried, and must divide the table's first row. The one that gives the most rows of equal
 * length wins. A tie goes to the one that text seldom holds, then to the one that leaves more numbers and dates whole,
 * as the semicolon does in 1,5;2,5. */
#include "engine/input/csv/sniff.h"

static const struct candidate {
    const char *delimiter;
    bool rare_in_text;
} candidates[] = {{"\x01", true}, {"\t", true}, {";", false}, {"|", false}, {",", false}};

static bool is_padded(const struct sample *sample, uint32_t first)
{
    uint32_t spaced = 0;
    for (uint32_t row = first; row < sample->count; row++) {
        if (sample->rows[row].bare)
            return false;
        spaced += sample->rows[row].spaced;
    }
    return spaced;
}

static int read_table(struct sniff *sniff, const struct dialect *dialect, struct error *err)
{
    if (sample_read(&sniff->sample, dialect, sniff->text, sniff->ends, err) < 0)
        return -1;
    sniff->titles = sniff->find_titles ? sample_count_titles(&sniff->sample) : 0;
    return 0;
}

int sniff_with(struct sniff *sniff, struct dialect dialect, struct error *err)
{
    /* Padding comes first, since without it a quote after the space would not open a value. */
    dialect.padded = dialect.split == SPLIT_DELIMITER && dialect.delimiter.data[dialect.delimiter.size - 1] != ' ';
    if (read_table(sniff, &dialect, err) < 0)
        return -1;
    if (!dialect.padded || is_padded(&sniff->sample, sniff->titles))
        return 0;
    dialect.padded = sniff->sample.dialect.padded = false;
    uint32_t spaced = 0;
    for (uint32_t row = 0; row < sniff->sample.count; row++)
        spaced += sniff->sample.rows[row].spaced;
    return spaced ? read_table(sniff, &dialect, err) : 0;
}

/* How well the rows agree with the first, from 0 to 100; 0 if the delimiter does not divide the table. */
static unsigned agreement(const struct sniff *sniff)
{
    const struct sample *sample = &sniff->sample;
    if (!sample->count || sample->rows[sniff->titles].count < 2)
        return 0;
    uint32_t width = sample->rows[sniff->titles].count, points = 0, divided = 0, rows = sample->count - sniff->titles;
    for (const struct sample_row *row = sample->rows + sniff->titles; row < sample->rows + sample->count; row++) {
        points += row->count >= width && row->filled <= width ? 4 : row->count < 2 ? 0 : row->count < width ? 2 : 1;
        divided += row->count > 1;
    }
    bool comma = sample->dialect.delimiter.data && sample->dialect.delimiter.data[0] == ',';
    return divided > 1 || rows == 1 || comma ? MAX(points * 25 / rows, 1) : 0;
}

static uint64_t merit(const struct sniff *sniff, const struct candidate *candidate)
{
    const struct sample *sample = &sniff->sample;
    uint64_t merit = agreement(sniff);
    if (!merit)
        return 0;
    merit = merit << 1 | candidate->rare_in_text;
    merit = merit << 7 | sample_typed_percent(sample, sniff->titles);
    merit = merit << 1 | !sample->dialect.padded;
    return merit << 32 | sample->rows[sniff->titles].count;
}

/* As R's write.table starts a file. */
static bool starts_with_quoted_words(const struct sniff *sniff)
{
    const struct sample_row *row = sniff->sample.rows;
    const char *line = sniff->text.data + row->start, *second = memchr(line + 1, '"', row->end - row->start - 1);
    return line[0] == '"' && second && line + (row->end - row->start) - second > 2 && second[1] == ' ' &&
           second[2] == '"';
}

/* Spaces stand inside values far more often than between them, so it takes a table that is even and has numbers. */
static bool is_table_of_words(const struct sniff *sniff)
{
    const struct sample *sample = &sniff->sample;
    if (sample->count && sample->rows[0].count > 1 && starts_with_quoted_words(sniff))
        return true;
    if (sample->count < sniff->titles + 2 || agreement(sniff) < 100)
        return false;
    unsigned typed = sample_typed_percent(sample, sniff->titles);
    bool quoted = sniff->text.data[sample->rows[sniff->titles].start] == '"';
    return typed == 100 || (typed && (quoted || sample_judge_row(sample, sniff->titles) == FIRST_ROW_NAMES));
}

int sniff_delimiter(struct sniff *sniff, struct dialect dialect, struct error *err)
{
    bool named_tsv = strcasestr(sniff->file_name, ".tsv") || strcasestr(sniff->file_name, ".tab");
    const char *best = nullptr, *tried = nullptr;
    uint64_t best_merit = 0;
    dialect.split = SPLIT_DELIMITER;
    for (const struct candidate *candidate = candidates; candidate < candidates + COUNT_OF(candidates); candidate++) {
        if (!memchr(sniff->text.data, candidate->delimiter[0], sniff->text.size))
            continue;
        dialect.delimiter = span_of(tried = candidate->delimiter);
        if (sniff_with(sniff, dialect, err) < 0)
            return -1;
        uint64_t found = merit(sniff, candidate);
        if (named_tsv && tried[0] != '\t' && (best || agreement(sniff) < 100 || sniff->sample.dialect.padded))
            found = 0;
        if (found > best_merit) {
            best = tried;
            best_merit = found;
        }
    }
    if (best && best == tried)
        return 0;
    if (!best && !named_tsv && !strcasestr(sniff->file_name, ".csv")) {
        struct dialect words = {.split = SPLIT_WHITESPACE, .comment = dialect.comment, .quote = dialect.quote};
        if (sniff_with(sniff, words, err) < 0)
            return -1;
        if (is_table_of_words(sniff))
            return 0;
    }
    dialect.delimiter = span_of(best ? best : named_tsv ? "\t" : ",");
    return sniff_with(sniff, dialect, err);
}
