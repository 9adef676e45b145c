#include "capture/pcapng.h"

#include <glib.h>
#include <pcap/dlt.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/limits.h"

enum {
    BLOCK_INTERFACE = 1,
    BLOCK_OLD_PACKET = 2,
    BLOCK_SIMPLE_PACKET = 3,
    BLOCK_PACKET = 6,
    BLOCK_JOURNAL_ENTRY = 9,
    BLOCK_CUSTOM = 0xbad,
    BLOCK_CUSTOM_UNCOPIED = 0x40000bad,
    BLOCK_SECTION = 0x0a0d0d0a,

    OPTION_END = 0,
    OPTION_PACKET_FLAGS = 2,
    OPTION_TIME_RESOLUTION = 9,
    OPTION_FCS_LENGTH = 13,
    OPTION_TIME_OFFSET = 14,

    BYTE_ORDER_MAGIC = 0x1a2b3c4d,
    LINKTYPE_RAW = 101, /* of the link types that can be sent, the only one that libpcap numbers otherwise */

    WORD_BYTES = 4,
    HEAD_BYTES = 2 * WORD_BYTES, /* a block's type and length; the length comes again at its end */
    SECTION_FIXED_BYTES = 12,    /* after the byte-order magic */
    INTERFACE_FIXED_BYTES = 8,
    PACKET_FIXED_BYTES = 20,
    MAX_BODY_BYTES = 16 << 20,
    MAX_INTERFACES = 1 << 16,
};

typedef struct {
    int dlt;
    uint32_t snap_bytes; /* 0: no limit */
    uint64_t ticks_per_s;
    int64_t offset_s;
    bool has_fcs;
} interface;

typedef struct {
    const uint8_t *bytes;
    uint32_t size;
} span;

struct pks_pcapng {
    FILE *stream;
    bool is_big_endian;
    GArray *interfaces; /* of this section */
    GByteArray *buffer;
    uint64_t last_time_ns;
    const char *cause;
};

pks_pcapng *pks_pcapng_new(FILE *stream)
{
    pks_pcapng *file = g_new(pks_pcapng, 1);
    *file = (pks_pcapng){.stream = stream,
                         .interfaces = g_array_new(false, false, sizeof(interface)),
                         .buffer = g_byte_array_new()};
    return file;
}

void pks_pcapng_free(pks_pcapng *file)
{
    if (!file)
        return;
    g_array_unref(file->interfaces);
    g_byte_array_unref(file->buffer);
    g_free(file);
}

const char *pks_pcapng_cause(const pks_pcapng *file)
{
    return file->cause;
}

static bool fail(pks_pcapng *file, const char *cause)
{
    file->cause = cause;
    return false;
}

static uint16_t load16(const pks_pcapng *file, const uint8_t *bytes)
{
    return file->is_big_endian ? pks_load16(bytes) : __builtin_bswap16(pks_load16(bytes));
}

static uint32_t load32(const pks_pcapng *file, const uint8_t *bytes)
{
    return file->is_big_endian ? pks_load32(bytes) : __builtin_bswap32(pks_load32(bytes));
}

static uint64_t load64(const pks_pcapng *file, const uint8_t *bytes)
{
    uint64_t first = load32(file, bytes), second = load32(file, bytes + WORD_BYTES);
    return file->is_big_endian ? first << 32 | second : second << 32 | first;
}

static uint64_t padded(uint64_t bytes)
{
    return (bytes + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES;
}

static span after(span whole, uint64_t bytes)
{
    uint32_t skipped = (uint32_t)MIN(bytes, whole.size);
    return (span){whole.bytes + skipped, whole.size - skipped};
}

static bool read_exactly(pks_pcapng *file, uint8_t *bytes, size_t size)
{
    return fread(bytes, 1, size, file->stream) == size || fail(file, "the file ends inside a block");
}

static bool fill_buffer(pks_pcapng *file, uint32_t size)
{
    if (file->buffer->len < size)
        g_byte_array_set_size(file->buffer, size);
    return read_exactly(file, file->buffer->data, size);
}

static bool read_byte_order(pks_pcapng *file)
{
    uint8_t magic[WORD_BYTES];
    if (!read_exactly(file, magic, sizeof magic))
        return false;
    file->is_big_endian = pks_load32(magic) == BYTE_ORDER_MAGIC;
    return load32(file, magic) == BYTE_ORDER_MAGIC || fail(file, "a section has no byte-order mark");
}

static bool is_parsed(uint32_t type)
{
    return type == BLOCK_PACKET || type == BLOCK_SIMPLE_PACKET || type == BLOCK_OLD_PACKET ||
           type == BLOCK_INTERFACE || type == BLOCK_SECTION;
}

/* A block that is not parsed may be of any length, and `body` is then only its end. */
static bool read_block(pks_pcapng *file, uint32_t *type, span *body)
{
    uint8_t head[HEAD_BYTES];
    if (!read_exactly(file, head, sizeof head))
        return false;
    *type = load32(file, head);
    if (*type == BLOCK_SECTION && !read_byte_order(file))
        return false;
    uint64_t length = padded(load32(file, head + WORD_BYTES));
    uint32_t framing_bytes = HEAD_BYTES + WORD_BYTES + (*type == BLOCK_SECTION ? WORD_BYTES : 0);
    if (length < framing_bytes || (is_parsed(*type) && length - framing_bytes > MAX_BODY_BYTES))
        return fail(file, "a block has an impossible length");

    uint32_t left = (uint32_t)(length - framing_bytes);
    for (; left > MAX_BODY_BYTES; left -= MAX_BODY_BYTES)
        if (!fill_buffer(file, MAX_BODY_BYTES))
            return false;
    if (!fill_buffer(file, left + WORD_BYTES))
        return false;
    *body = (span){file->buffer->data, left};
    return padded(load32(file, body->bytes + left)) == length || fail(file, "a block's two lengths differ");
}

/* The value of the first option with this code and size, or NULL. */
static const uint8_t *find_option(const pks_pcapng *file, span options, uint16_t code, uint16_t size)
{
    while (options.size >= WORD_BYTES && load16(file, options.bytes) != OPTION_END) {
        uint16_t length = load16(file, options.bytes + 2);
        span value = after(options, WORD_BYTES);
        if (load16(file, options.bytes) == code && length == size && size <= value.size)
            return value.bytes;
        options = after(value, padded(length));
    }
    return NULL;
}

static bool begin_section(pks_pcapng *file, span body)
{
    g_array_set_size(file->interfaces, 0);
    return (body.size >= SECTION_FIXED_BYTES && load16(file, body.bytes) == 1) ||
           fail(file, "a section is not of pcapng's version 1");
}

/* A power of ten, or of two if the top bit is set. 0 if it is too large. */
static uint64_t ticks_per_second(uint8_t resolution)
{
    uint64_t ticks = 1;
    for (int i = 0; i < (resolution & 0x7f); i++)
        if (!g_uint64_checked_mul(&ticks, ticks, resolution & 0x80 ? 2 : 10))
            return 0;
    return ticks;
}

static bool add_interface(pks_pcapng *file, span body)
{
    if (body.size < INTERFACE_FIXED_BYTES)
        return fail(file, "an interface's block is too short");
    if (file->interfaces->len == MAX_INTERFACES)
        return fail(file, "a section has over 65,536 interfaces");
    span options = after(body, INTERFACE_FIXED_BYTES);
    const uint8_t *resolution = find_option(file, options, OPTION_TIME_RESOLUTION, 1);
    const uint8_t *offset = find_option(file, options, OPTION_TIME_OFFSET, sizeof(int64_t));
    const uint8_t *fcs = find_option(file, options, OPTION_FCS_LENGTH, 1);
    uint16_t link_type = load16(file, body.bytes);
    interface added = {
        .dlt = link_type == LINKTYPE_RAW ? DLT_RAW : link_type,
        .snap_bytes = load32(file, body.bytes + WORD_BYTES),
        .ticks_per_s = resolution ? ticks_per_second(*resolution) : PKS_NS_PER_S / PKS_NS_PER_US,
        .offset_s = offset ? (int64_t)load64(file, offset) : 0,
        /* The draft says bits, and its example and most writers give bytes. */
        .has_fcs = fcs && (*fcs == PKS_FCS_BYTES || *fcs == 8 * PKS_FCS_BYTES),
    };
    g_array_append_val(file->interfaces, added);
    return added.ticks_per_s || fail(file, "an interface has an impossible time resolution");
}

static const interface *find_interface(pks_pcapng *file, uint32_t number)
{
    if (number < file->interfaces->len)
        return &g_array_index(file->interfaces, interface, number);
    fail(file, "a frame names an interface that the file does not describe");
    return NULL;
}

static void set_time(pks_pcapng *file, const interface *source, uint64_t ticks, pks_packet *packet)
{
    static const int64_t last_second = INT64_MAX / PKS_NS_PER_S;
    uint64_t fraction_ns =
        (uint64_t)((pks_u128)(ticks % source->ticks_per_s) * PKS_NS_PER_S / source->ticks_per_s);
    int64_t seconds;
    packet->has_mended_time =
        __builtin_add_overflow(ticks / source->ticks_per_s, source->offset_s, &seconds) || seconds < 0 ||
        seconds >= last_second;
    if (!packet->has_mended_time)
        file->last_time_ns = (uint64_t)seconds * PKS_NS_PER_S + fraction_ns;
    packet->time_ns = file->last_time_ns;
}

static bool read_packet(pks_pcapng *file, uint32_t type, span body, pks_packet *packet)
{
    span data = after(body, PACKET_FIXED_BYTES);
    if (body.size < PACKET_FIXED_BYTES || load32(file, body.bytes + 12) > data.size)
        return fail(file, "a frame is longer than its block");
    uint32_t number = type == BLOCK_PACKET ? load32(file, body.bytes) : load16(file, body.bytes);
    const interface *source = find_interface(file, number);
    if (!source)
        return false;
    *packet = (pks_packet){.bytes = data.bytes,
                           .captured_bytes = load32(file, body.bytes + 12),
                           .size = load32(file, body.bytes + 16),
                           .dlt = source->dlt,
                           .interface = number,
                           .interface_count = file->interfaces->len};
    set_time(file, source, (uint64_t)load32(file, body.bytes + 4) << 32 | load32(file, body.bytes + 8),
             packet);

    const uint8_t *flags =
        find_option(file, after(data, padded(packet->captured_bytes)), OPTION_PACKET_FLAGS, WORD_BYTES);
    uint32_t fcs_bytes = flags ? load32(file, flags) >> 5 & 0xf : 0;
    packet->has_fcs = fcs_bytes ? fcs_bytes == PKS_FCS_BYTES : source->has_fcs;
    return true;
}

/* It has no time of its own. */
static bool read_simple_packet(pks_pcapng *file, span body, pks_packet *packet)
{
    const interface *source = find_interface(file, 0);
    if (!source)
        return false;
    span data = after(body, WORD_BYTES);
    uint32_t size = body.size >= WORD_BYTES ? load32(file, body.bytes) : UINT32_MAX;
    *packet = (pks_packet){.bytes = data.bytes,
                           .captured_bytes = source->snap_bytes ? MIN(size, source->snap_bytes) : size,
                           .size = size,
                           .time_ns = file->last_time_ns,
                           .dlt = source->dlt,
                           .has_fcs = source->has_fcs};
    return packet->captured_bytes <= data.size || fail(file, "a frame is longer than its block");
}

bool pks_pcapng_start(pks_pcapng *file)
{
    uint32_t type = 0;
    span body;
    bool is_read = read_block(file, &type, &body);
    return type == BLOCK_SECTION ? is_read && begin_section(file, body) : fail(file, "unknown file format");
}

static bool has_ended(FILE *stream)
{
    return ungetc(getc(stream), stream) == EOF && !ferror(stream);
}

pks_read_status pks_pcapng_next(pks_pcapng *file, pks_packet *packet)
{
    for (bool is_sound = true; is_sound;) {
        if (has_ended(file->stream))
            return PKS_READ_END;
        uint32_t type;
        span body;
        if (!read_block(file, &type, &body))
            break;
        switch (type) {
        case BLOCK_PACKET:
        case BLOCK_OLD_PACKET:
            return read_packet(file, type, body, packet) ? PKS_READ_PACKET : PKS_READ_FAILED;
        case BLOCK_SIMPLE_PACKET:
            return read_simple_packet(file, body, packet) ? PKS_READ_PACKET : PKS_READ_FAILED;
        case BLOCK_JOURNAL_ENTRY:
        case BLOCK_CUSTOM:
        case BLOCK_CUSTOM_UNCOPIED:
            *packet = (pks_packet){.dlt = PKS_DLT_NO_PACKET};
            return PKS_READ_PACKET;
        case BLOCK_SECTION:
            is_sound = begin_section(file, body);
            break;
        case BLOCK_INTERFACE:
            is_sound = add_interface(file, body);
            break;
        default: /* names, statistics, secrets */
            break;
        }
    }
    return PKS_READ_FAILED;
}
