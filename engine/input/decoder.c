/* A decoder keeps a buffer of input and steps its codec over it. Output goes straight to the caller, unless an idle
 * worker has decoded ahead; that output waits in a queue of blocks, which are bulk memory. A long stream
 * is handed to a pump. */
#include "engine/input/decoder.h"

#include "engine/input/pump.h"

#define INPUT_BYTES (60 * KIB)
#define BLOCK_BYTES (1 * MIB)
#define MOST_BLOCKS 128
#define PUMP_AFTER_BYTES (1 * MIB)

struct decoded_block {
    struct decoded_block *next;
    size_t size, passed;
    char data[BLOCK_BYTES];
};

struct decoder {
    const struct codec *codec;
    void *state;
    const struct source *source;
    struct decoder *feeder; /* nullptr: the input is the file, from `offset` on */
    atomic_uint_fast64_t offset;
    struct buffer input;
    size_t passed;
    bool input_ended, may_end, ended, failed;
    struct error error;
    struct decoded_block *first_block, *last_block;
    unsigned block_count;
    uint64_t given;    /* straight to the caller */
    struct pump *pump; /* while there is one, only its thread steps the codec */
};

int decoder_push(struct source *source, const struct codec *codec, const char *setting, struct error *err)
{
    struct decoder *decoder = run_array(source->run, struct decoder, 1, err);
    if (!decoder)
        return -1;
    *decoder = (struct decoder){.codec = codec,
                                .source = source,
                                .feeder = source->decoder,
                                .offset = source->position + (source->window.size - source->passed),
                                .input = source->window,
                                .passed = source->passed,
                                .input_ended = source->drained};
    source->decoder = decoder;
    source->window = (struct buffer){};
    source->position = source->passed = 0;
    source->drained = false;
    decoder->state = run_array(source->run, char, codec->state_size, err);
    return decoder->state ? codec->open(decoder->state, source->run, setting, err) : -1;
}

static void drop_first_block(struct decoder *decoder)
{
    struct decoded_block *block = decoder->first_block;
    decoder->first_block = block->next;
    decoder->block_count--;
    memory_free(block);
}

void decoder_close(struct decoder *decoder)
{
    while (decoder) {
        struct decoder *feeder = decoder->feeder;
        pump_stop(decoder->pump);
        if (decoder->state && decoder->codec->close)
            decoder->codec->close(decoder->state);
        while (decoder->first_block)
            drop_first_block(decoder);
        buffer_release(&decoder->input);
        memory_free(decoder->state);
        memory_free(decoder);
        decoder = feeder;
    }
}

/* Adds input after what the codec has left unread. */
static int refill(struct decoder *decoder, struct error *err)
{
    struct buffer *input = &decoder->input;
    input->size -= decoder->passed;
    if (input->size)
        memmove(input->data, input->data + decoder->passed, input->size);
    decoder->passed = 0;
    size_t size = decoder->feeder ? INPUT_BYTES : MIN(INPUT_BYTES, decoder->source->size - decoder->offset);
    if (buffer_reserve(input, &decoder->source->run->memory, size, err) < 0)
        return -1;
    ssize_t got = (ssize_t)size;
    if (decoder->feeder)
        got = decoder_read(decoder->feeder, input->data + input->size, size, err);
    else if (source_read_at(decoder->source, input->data + input->size, size, decoder->offset, err) < 0)
        got = -1;
    if (got < 0)
        return -1;
    input->size += (size_t)got;
    decoder->offset += (size_t)got;
    decoder->input_ended = got == 0;
    return 0;
}

/* Steps the codec until it has written something, or all is read. */
static int advance(struct decoder *decoder, struct flow *flow, struct error *err)
{
    for (const char *start = flow->out; flow->out == start && !decoder->ended;) {
        size_t unread = decoder->input.size - decoder->passed;
        flow->in = decoder->input.data + decoder->passed;
        flow->in_size = unread;
        flow->ends = decoder->input_ended;
        int step = decoder->codec->step(decoder->state, flow, err);
        if (step < 0 || run_check(decoder->source->run, err) < 0)
            return -1;
        decoder->passed += unread - flow->in_size;
        if (flow->in_size < unread || flow->out != start) {
            decoder->may_end = step;
        } else if (!decoder->input_ended) {
            if (refill(decoder, err) < 0)
                return -1;
        } else if (unread || !(step || decoder->may_end)) {
            return error_set(err, EBADMSG, "the file is cut off: its %s data has no end", decoder->codec->name);
        } else {
            decoder->ended = true;
        }
    }
    return 0;
}

/* A failure is kept until the bytes before it have been read. */
static size_t decode(struct decoder *decoder, char *to, size_t size)
{
    struct flow flow = {.out = to, .out_size = size};
    if (!decoder->failed && advance(decoder, &flow, &decoder->error) < 0)
        decoder->failed = true;
    return size - flow.out_size;
}

static size_t fill_block(void *decoder, char *to, size_t size)
{
    size_t filled = 0;
    for (size_t got = 1; got && size - filled >= 16; filled += got)
        got = decode(decoder, to + filled, size - filled);
    return filled;
}

/* Half of the budget stays for the operators, which would otherwise spill for the sake of decoding ahead. */
static bool has_spare_memory(const struct account *account)
{
    return memory_spare(account) >= account->budget->limit / 2;
}

static size_t decode_or_pump(struct decoder *decoder, char *to, size_t size)
{
    struct run *run = decoder->source->run;
    if (!decoder->pump && decoder->given >= PUMP_AFTER_BYTES) {
        decoder->given = 0;
        if (run->threads > 1 && decoder == decoder->source->decoder && has_spare_memory(&run->memory))
            decoder->pump = pump_start(&run->memory, fill_block, decoder);
    }
    if (decoder->pump)
        return pump_read(decoder->pump, to, size);
    size = decode(decoder, to, size);
    decoder->given += size;
    return size;
}

ssize_t decoder_read(struct decoder *decoder, char *to, size_t size, struct error *err)
{
    struct decoded_block *block = decoder->first_block;
    if (block) {
        size = MIN(size, block->size - block->passed);
        memcpy(to, block->data + block->passed, size);
        block->passed += size;
        if (block->passed == block->size)
            drop_first_block(decoder);
        return (ssize_t)size;
    }
    size = decode_or_pump(decoder, to, size);
    if (size == 0 && decoder->failed) {
        *err = decoder->error;
        return -1;
    }
    return (ssize_t)size;
}

bool decoder_work_ahead(struct decoder *decoder)
{
    struct account *account = &decoder->source->run->memory;
    if (decoder->pump || decoder->ended || decoder->failed || decoder->block_count == MOST_BLOCKS ||
        !has_spare_memory(account))
        return false;
    struct decoded_block *block = memory_try(account, sizeof *block);
    if (!block)
        return false;
    block->size = fill_block(decoder, block->data, BLOCK_BYTES);
    if (!block->size) {
        memory_free(block);
        return false;
    }
    *(decoder->first_block ? &decoder->last_block->next : &decoder->first_block) = block;
    decoder->last_block = block;
    decoder->block_count++;
    return true;
}

uint64_t decoder_progress(const struct decoder *decoder)
{
    while (decoder->feeder)
        decoder = decoder->feeder;
    return decoder->offset;
}
