#include "engine/derive/line.h"

#include "engine/codec/json_scan.h"

void line_reader_open(struct line_reader *reader, const struct derive_input *input, struct run *run)
{
    *reader = (struct line_reader){.input = input, .run = run, .names = {span_of("key")}};
    for (uint32_t i = 0; i < input->key_count; i++)
        reader->names[i] = span_of(input->key[i]);
}

bool line_is_json(struct span text)
{
    struct json_scan scan = {.multiline = true};
    return json_scan_value(&scan, text.data, 1, &(struct json_token){}) == text.data + text.size;
}
