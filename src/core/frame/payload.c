#include "frame/payload.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "base/shuffle.h"
#include "base/units.h"

enum {
    SAMPLE_RATE_HZ = 8000,
    TONE_FRAME_SAMPLES = 160, /* 20 ms */
    DEFAULT_TONE_DB = 6,
    RTP_TYPE_PCMU = 0,
};

struct pks_payload {
    enum {
        PAYLOAD_BYTES,
        PAYLOAD_FILL,
        PAYLOAD_INCREMENT,
        PAYLOAD_RANDOM,
        PAYLOAD_TONE,
    } kind;
    GBytes *bytes;
    uint8_t fill;
    double tone_hz, tone_db; /* below full scale */
};

static GBytes *read_file(const char *name, const char *base_dir, GError **error)
{
    g_autofree char *path =
        base_dir && !g_path_is_absolute(name) ? g_build_filename(base_dir, name, NULL) : g_strdup(name);
    g_autofree uint8_t *bytes = g_malloc(PKS_MAX_FRAME_BYTES);
    FILE *file = fopen(path, "rbe");
    /* No frame can use more, and the file may be endless. */
    size_t size = file ? fread(bytes, 1, PKS_MAX_FRAME_BYTES, file) : 0;
    bool failed = !file || ferror(file);
    if (failed)
        pks_fail_input(error, "cannot read %s: %s; check the path", path, g_strerror(errno));
    if (file)
        fclose(file);
    return failed ? NULL : g_bytes_new(bytes, size);
}

static bool parse_fill(const char *text, pks_payload *payload, GError **error)
{
    uint64_t byte = 0;
    bool is_bare_hex = strlen(text) == 2 && g_ascii_isxdigit(text[0]) && g_ascii_isxdigit(text[1]) &&
                       (g_ascii_isalpha(text[0]) || g_ascii_isalpha(text[1]));
    if (is_bare_hex)
        byte = g_ascii_strtoull(text, NULL, 16);
    else if (!pks_parse_count(text, &byte, NULL) || byte > UINT8_MAX)
        return pks_fail_input(error, "'%s' is not a byte; use 0 to 255, or 0x00 to 0xff", text);
    payload->kind = PAYLOAD_FILL;
    payload->fill = (uint8_t)byte;
    return true;
}

static bool parse_tone(const char *text, pks_payload *payload, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 2);
    payload->kind = PAYLOAD_TONE;
    payload->tone_db = DEFAULT_TONE_DB;
    if (!parts[0] || !pks_parse_number(parts[0], &payload->tone_hz, NULL) ||
        payload->tone_hz > SAMPLE_RATE_HZ / 2.0 ||
        (parts[1] && (!pks_parse_number(parts[1] + (parts[1][0] == '-'), &payload->tone_db, NULL) ||
                      (parts[1][0] != '-' && payload->tone_db > 0))))
        return pks_fail_input(
            error,
            "'%s' is not a tone; give 0 to 4000 Hz and maybe a level of 0 dB or less, as in "
            "tone:1000 or tone:1000:-20",
            text);
    return true;
}

static bool parse(const char *text, const char *base_dir, pks_payload *payload, GError **error)
{
    const char *colon = strchr(text, ':');
    g_autofree char *kind = g_ascii_strdown(text, colon ? colon + 1 - text : -1);
    const char *rest = text + strlen(kind);
    if (strcmp(kind, "fill:") == 0)
        return parse_fill(rest, payload, error);
    if (strcmp(kind, "tone:") == 0)
        return parse_tone(rest, payload, error);
    if (strcmp(kind, "inc") == 0)
        payload->kind = PAYLOAD_INCREMENT;
    else if (strcmp(kind, "random") == 0)
        payload->kind = PAYLOAD_RANDOM;
    else if (strcmp(kind, "hex:") == 0)
        payload->bytes = pks_hex_parse(rest, error);
    else if (strcmp(kind, "text:") == 0)
        payload->bytes = g_bytes_new(rest, strlen(rest));
    else if (strcmp(kind, "file:") == 0)
        payload->bytes = read_file(rest, base_dir, error);
    else
        return pks_fail_input(error,
                              "'%.40s' is not a payload; use hex:BYTES, text:TEXT, fill:BYTE, inc, random, "
                              "file:PATH or tone:HZ",
                              text);
    return payload->kind != PAYLOAD_BYTES || payload->bytes;
}

pks_payload *pks_payload_parse(const char *text, const char *base_dir, GError **error)
{
    g_autoptr(pks_payload) payload = g_new0(pks_payload, 1);
    return parse(text, base_dir, payload, error) ? g_steal_pointer(&payload) : NULL;
}

void pks_payload_free(pks_payload *payload)
{
    if (payload)
        g_clear_pointer(&payload->bytes, g_bytes_unref);
    g_free(payload);
}

bool pks_payload_own_size(const pks_payload *payload, uint32_t *size)
{
    if (payload->kind == PAYLOAD_BYTES)
        *size = (uint32_t)MIN(g_bytes_get_size(payload->bytes), PKS_MAX_RECORD_BYTES);
    else if (payload->kind == PAYLOAD_TONE)
        *size = TONE_FRAME_SAMPLES;
    return payload->kind == PAYLOAD_BYTES || payload->kind == PAYLOAD_TONE;
}

/* ITU-T G.711: a sign, a 3-bit segment and a 4-bit step, of a 16-bit sample. */
static uint8_t encode_alaw(int sample)
{
    unsigned magnitude = (unsigned)(sample < 0 ? -sample - 1 : sample) >> 4;
    unsigned segment = magnitude < 16 ? 0 : g_bit_storage(magnitude) - 4;
    unsigned step = magnitude >> (segment ? segment - 1 : 0) & 15;
    return (uint8_t)(((sample < 0 ? 0u : 0x80u) | segment << 4 | step) ^ 0x55);
}

static uint8_t encode_ulaw(int sample)
{
    unsigned magnitude = (unsigned)MIN(abs(sample) + 0x84, 0x7fff);
    unsigned segment = g_bit_storage(magnitude) - 8;
    return (uint8_t) ~((sample < 0 ? 0x80u : 0u) | segment << 4 | (magnitude >> (segment + 3) & 15));
}

static bool wants_ulaw(const pks_layout *layout, const uint8_t *bytes)
{
    pks_field_ref type = {.field = pks_field_find("rtp.p_type"), .nth = 1};
    pks_place place;
    return pks_layout_locate(layout, bytes, &type, &place) && pks_bits_get(bytes, place) == RTP_TYPE_PCMU;
}

static void write_tone(const pks_payload *payload, bool is_ulaw, uint8_t *out, size_t size)
{
    double peak = INT16_MAX * pow(10, -payload->tone_db / 20);
    for (size_t i = 0; i < size; i++) {
        int sample = (int)lround(peak * sin(2 * G_PI * payload->tone_hz * (double)i / SAMPLE_RATE_HZ));
        out[i] = is_ulaw ? encode_ulaw(sample) : encode_alaw(sample);
    }
}

static void write_repeated(GBytes *pattern, uint8_t *out, size_t size)
{
    size_t length;
    const uint8_t *bytes = g_bytes_get_data(pattern, &length);
    if (length == 0) {
        memset(out, 0, size);
        return;
    }
    for (size_t at = 0; at < size; at += length)
        memcpy(out + at, bytes, MIN(length, size - at));
}

void pks_payload_write_random(uint64_t seed, const pks_layout *layout, uint8_t *bytes)
{
    uint8_t *out = bytes + layout->payload.start;
    size_t size = layout->payload.end - layout->payload.start;
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = htole64(pks_hash64(seed, at));
        memcpy(out + at, &word, MIN(sizeof word, size - at));
    }
}

void pks_payload_write(const pks_payload *payload, uint64_t seed, const pks_layout *layout, uint8_t *bytes)
{
    uint8_t *out = bytes + layout->payload.start;
    size_t size = layout->payload.end - layout->payload.start;
    switch (payload->kind) {
    case PAYLOAD_BYTES:
        write_repeated(payload->bytes, out, size);
        break;
    case PAYLOAD_FILL:
        memset(out, payload->fill, size);
        break;
    case PAYLOAD_INCREMENT:
        for (size_t i = 0; i < size; i++)
            out[i] = (uint8_t)i;
        break;
    case PAYLOAD_RANDOM:
        pks_payload_write_random(seed, layout, bytes);
        break;
    case PAYLOAD_TONE:
        write_tone(payload, wants_ulaw(layout, bytes), out, size);
        break;
    }
}
