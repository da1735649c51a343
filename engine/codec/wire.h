/* The integers and byte strings that Avro files and SequenceFiles are made of.
 * Reading never passes the end. One that would marks the wire broken and gives zero, so callers check once. */
#ifndef ROWFS_WIRE_H
#define ROWFS_WIRE_H
#include "engine/base/span.h"

#define WIRE_INTEGER_MAX 10 /* bytes, in either variable form */
#define WIRE_SYNC_SIZE 16

struct wire {
    const char *at, *end;
    bool broken;
    size_t lacks; /* if it broke for want of bytes: at least how many more it needs */
};

static inline struct wire wire_of(struct span bytes)
{
    return (struct wire){.at = bytes.data, .end = bytes.data + bytes.size};
}

static inline size_t wire_left(const struct wire *wire)
{
    return (size_t)(wire->end - wire->at);
}

static inline void wire_break(struct wire *wire)
{
    wire->broken = true;
    wire->at = wire->end;
}

ALWAYS_INLINE struct span wire_bytes(struct wire *wire, int64_t size)
{
    if (unlikely((uint64_t)size > wire_left(wire))) {
        if (!wire->broken && size > 0)
            wire->lacks = (size_t)size - wire_left(wire);
        wire_break(wire);
        size = 0;
    }
    wire->at += size;
    return (struct span){wire->at - size, (size_t)size};
}

/* A signed integer of 1 to 8 bytes, the most significant first. */
ALWAYS_INLINE int64_t wire_big_endian(struct wire *wire, int64_t size)
{
    struct span bytes = wire_bytes(wire, size);
    uint64_t value = bytes.size && (bytes.data[0] & 0x80) ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.size; i++)
        value = value << 8 | (uint8_t)bytes.data[i];
    return (int64_t)value;
}

/* Avro's int and long: the sign in the lowest bit, then seven bits to a byte, the least significant first. */
ALWAYS_INLINE int64_t wire_zigzag(struct wire *wire)
{
    uint64_t value = 0;
    for (unsigned shift = 0; likely(wire->at < wire->end); shift += 7) {
        uint8_t byte = (uint8_t)*wire->at++;
        if (unlikely(shift == 63 && byte > 1)) {
            wire_break(wire);
            return 0;
        }
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return (int64_t)(value >> 1 ^ (0 - (value & 1)));
    }
    wire_bytes(wire, 1);
    return 0;
}

/* Hadoop's vint and vlong: one byte from -112 up, else a byte for the sign and the length, and then the magnitude. */
ALWAYS_INLINE int64_t wire_vint(struct wire *wire)
{
    int64_t first = wire_big_endian(wire, 1);
    if (likely(first >= -112))
        return first;
    bool negative = first < -120;
    int64_t size = (negative ? -120 : -112) - first;
    uint64_t magnitude = (uint64_t)wire_big_endian(wire, size) & UINT64_MAX >> (64 - 8 * size);
    return (int64_t)(negative ? ~magnitude : magnitude);
}

/* The writers return the end of what they wrote. */

ALWAYS_INLINE char *wire_put_big_endian(char *to, uint64_t value, unsigned size)
{
    while (size--)
        *to++ = (char)(value >> 8 * size);
    return to;
}

ALWAYS_INLINE char *wire_put_zigzag(char *to, int64_t value)
{
    uint64_t rest = (uint64_t)value << 1 ^ (0 - (uint64_t)(value < 0));
    for (; rest >= 0x80; rest >>= 7)
        *to++ = (char)(rest | 0x80);
    *to = (char)rest;
    return to + 1;
}

ALWAYS_INLINE char *wire_put_vint(char *to, int64_t value)
{
    *to = (char)value;
    if (value >= -112 && value <= 127)
        return to + 1;
    uint64_t magnitude = value < 0 ? ~(uint64_t)value : (uint64_t)value;
    int size = 8 - __builtin_clzll(magnitude) / 8;
    *to = (char)((value < 0 ? -120 : -112) - size);
    return wire_put_big_endian(to + 1, magnitude, (unsigned)size);
}
#endif
