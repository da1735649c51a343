#include "engine/codec/avro.h"

#include <libdeflate.h>

#define CHECKSUM_SIZE 4
#define BILLION 1000000000

const char *const avro_codec_names[] = {"null", "deflate", "snappy", "zstandard", "bzip2", "xz", nullptr};
const enum block_codec avro_codecs[] = {BLOCK_STORED, BLOCK_DEFLATE, BLOCK_SNAPPY, BLOCK_ZSTD, BLOCK_BZIP2, BLOCK_XZ};

int avro_compress(struct block_coder *coder, struct span from, struct buffer *to, struct error *err)
{
    if (block_compress(coder, from, to, err) < 0)
        return -1;
    if (coder->codec != BLOCK_SNAPPY)
        return 0;
    char checksum[CHECKSUM_SIZE];
    wire_put_big_endian(checksum, libdeflate_crc32(0, from.data, from.size), CHECKSUM_SIZE);
    return buffer_append(to, coder->account, checksum, CHECKSUM_SIZE, err);
}

int avro_decompress(struct block_coder *coder, struct span from, struct buffer *to, struct error *err)
{
    if (coder->codec != BLOCK_SNAPPY)
        return block_decompress(coder, from, to, err);
    struct wire wire = wire_of(from);
    size_t start = to->size;
    if (block_decompress(coder, wire_bytes(&wire, (int64_t)from.size - CHECKSUM_SIZE), to, err) < 0)
        return -1;
    if ((uint32_t)wire_big_endian(&wire, CHECKSUM_SIZE) != libdeflate_crc32(0, to->data + start, to->size - start))
        return error_set(err, EBADMSG, "a compressed block is corrupt: its checksum is wrong");
    return 0;
}

/* Sets an integer, whose least significant limb comes first, to itself * factor + carry. Returns its new length. */
static size_t multiply_and_add(uint32_t *limbs, size_t count, uint32_t base, uint32_t factor, uint64_t carry)
{
    for (size_t i = 0; i < count || carry; i++) {
        carry += i < count ? (uint64_t)limbs[i] * factor : 0;
        limbs[i] = (uint32_t)(carry % base);
        carry /= base;
        count = MAX(count, i + 1);
    }
    return count;
}

char *avro_decimal_print(char *to, struct span bytes, unsigned scale)
{
    uint32_t limbs[AVRO_DECIMAL_TEXT / 9 + 1];
    bool negative = bytes.size && (bytes.data[0] & 0x80);
    size_t count = 0;
    for (size_t i = 0; i < bytes.size; i++)
        count = multiply_and_add(limbs, count, BILLION, 256, (uint8_t)(negative ? ~bytes.data[i] : bytes.data[i]));
    count = multiply_and_add(limbs, count, BILLION, 1, negative);

    char digits[AVRO_DECIMAL_TEXT + 9]; /* the least significant first */
    size_t size = 0;
    for (size_t i = 0; i < count || size <= scale; i++) {
        uint32_t limb = i < count ? limbs[i] : 0;
        for (int place = 0; place < 9; place++, limb /= 10)
            digits[size++] = (char)('0' + limb % 10);
    }
    while (size > scale + 1 && digits[size - 1] == '0')
        size--;
    if (negative)
        *to++ = '-';
    while (size) {
        if (size == scale)
            *to++ = '.';
        *to++ = digits[--size];
    }
    return to;
}

char *avro_decimal_pack(char *to, struct span digits, bool negative)
{
    uint32_t limbs[AVRO_DECIMAL_BYTES];
    size_t count = 0;
    for (size_t i = 0; i < digits.size; i++)
        count = multiply_and_add(limbs, count, 256, 10, (uint64_t)(digits.data[i] - '0'));
    if (!count || limbs[count - 1] & 0x80) /* room for the sign */
        limbs[count++] = 0;
    uint32_t carry = negative;
    for (size_t i = 0; i < count; i++, carry >>= 8) {
        carry += negative ? limbs[i] ^ 0xff : limbs[i];
        to[count - 1 - i] = (char)carry;
    }
    return to + count;
}
