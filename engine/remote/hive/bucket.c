/* Hive's bucket hashes, which a reader trusts without checking. A bucket column is a BIGINT or a STRING. */
#include <endian.h>
#include <stdlib.h>

#include "engine/remote/hive/hive.h"

#define MURMUR_SEED 104729

static uint32_t rotate(uint32_t word, int by)
{
    return word << by | word >> (32 - by);
}

static uint32_t scramble(uint32_t word)
{
    return rotate(word * 0xcc9e2d51, 15) * 0x1b873593;
}

/* Murmur3 as Hive has it: Java's bytes are signed, and it does not mask those of the tail. */
static uint32_t murmur(struct span bytes)
{
    uint32_t hash = MURMUR_SEED, tail = 0;
    size_t whole = bytes.size / 4 * 4;
    for (size_t i = 0; i < whole; i += 4)
        hash = rotate(hash ^ scramble(le32toh(load32(bytes.data + i))), 13) * 5 + 0xe6546b64;
    for (size_t i = whole; i < bytes.size; i++)
        tail ^= (uint32_t)(int8_t)bytes.data[i] << 8 * (i - whole);
    hash ^= scramble(tail) ^ (uint32_t)bytes.size;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

static uint32_t hash_bigint(uint64_t value, bool second_version)
{
    uint64_t big_endian = htobe64(value);
    return second_version ? murmur((struct span){(char *)&big_endian, sizeof big_endian})
                          : (uint32_t)(value >> 32 ^ value);
}

static uint32_t hash_string(struct span value, bool second_version)
{
    if (second_version)
        return murmur(value);
    uint32_t hash = 0;
    for (size_t i = 0; i < value.size; i++)
        hash = 31 * hash + (uint32_t)(int8_t)value.data[i];
    return hash;
}

uint32_t hive_bucket(const struct hive_table *table, const struct chunk *chunk, uint32_t row, char *scratch)
{
    const struct key *key = &table->export->clustered_by;
    bool second_version = table->bucketing_version == 2;
    uint32_t hash = 0;
    for (const struct key_part *part = key->parts; part < key->parts + key->count; part++) {
        uint32_t field = table->places[part->column];
        struct span cell = chunk_cell(chunk, row, field);
        hash *= 31;
        if (cell.size && table->staged->columns.items[field].type.kind == DB_INTEGER)
            hash += hash_bigint((uint64_t)strtoll(cell.data, nullptr, 10), second_version);
        else if (cell.size)
            hash += hash_string(cell_decode(cell, scratch), second_version);
    }
    return table->buckets ? (hash & INT32_MAX) % (uint32_t)table->buckets : 0;
}
