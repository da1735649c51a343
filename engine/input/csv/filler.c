#include "engine/input/csv/filler.h"

#include "engine/value/spelling.h"

static bool holds_only(struct span line, const char *bytes)
{
    while (line.size && line.data[line.size - 1] && strchr(bytes, line.data[line.size - 1]))
        line.size--;
    return !line.size;
}

static bool is_row_count(struct span line)
{
    struct spelling rest = {line.data, line.data + line.size};
    if (!spelling_take(&rest, '(') || !spelling_take_digits(&rest).size || !spelling_take_text(&rest, " row"))
        return false;
    if (!spelling_take(&rest, 's'))
        spelling_take_text(&rest, "(s)");
    spelling_take_text(&rest, " affected");
    return spelling_take(&rest, ')') && rest.at == rest.end;
}

bool filler_matches(struct span line)
{
    if (line.size && (uint8_t)line.data[0] > '-' && line.data[0] != '`')
        return false;
    return holds_only(line, " \x1a") || (line.size >= 3 && holds_only(line, "-+`")) || is_row_count(line);
}

bool filler_is_underline(struct span line)
{
    return holds_only(line, "-+:|,;\t \r\n") && memmem(line.data, line.size, "---", 3);
}
