/* GRE (RFC 2784, 2890). Each of three flags adds a word to the header. */
#include "proto/table.h"

enum {
    HAS_CHECKSUM = 0x80,
    HAS_ROUTING = 0x40,
    HAS_KEY = 0x20,
    HAS_SEQUENCE = 0x10,
    OPTIONAL_WORDS = HAS_CHECKSUM | HAS_KEY | HAS_SEQUENCE,
    VERSION_MASK = 0x07,
    ERSPAN = 0x88be,
};

static const pks_field fields[] = {
    PKS_HEX("gre.flags_and_version", "Flags and version", 0, 16),
    PKS_FLAG("gre.flags.checksum", "Has a checksum", 0),
    PKS_FLAG("gre.flags.key", "Has a key", 2),
    PKS_FLAG("gre.flags.sequence_number", "Has a sequence number", 3),
    PKS_HEX("gre.proto", "Protocol", 16, 16, .role = PKS_ROLE_NEXT_PROTOCOL,
            .named_values = pks_ethertype_names),
    PKS_CHECKSUM("gre.checksum", 32, .forms = HAS_CHECKSUM),
    PKS_HEX("gre.key", "Key", 32, 32, .forms = HAS_KEY),
    PKS_NUMBER("gre.sequence_number", "Sequence number", 32, 32, .forms = HAS_SEQUENCE),
};

static uint32_t count_words(unsigned flags)
{
    return (uint32_t)__builtin_popcount(flags & OPTIONAL_WORDS);
}

static bool locate(const pks_field *field, const uint8_t *header, uint32_t size G_GNUC_UNUSED,
                   uint32_t *bit_offset)
{
    unsigned earlier_flags = ~(2u * field->forms - 1);
    *bit_offset += 32 * count_words(header[0] & earlier_flags);
    return header[0] & field->forms;
}

static void set_flags(uint8_t *header, uint8_t wanted)
{
    header[0] |= wanted;
}

static uint32_t measure(const uint8_t *header, uint8_t wanted G_GNUC_UNUSED)
{
    return 4 + 4 * count_words(header[0]);
}

static bool read_header(const uint8_t *at, uint32_t available G_GNUC_UNUSED, pks_header *header)
{
    header->header_bytes = measure(at, 0);
    uint16_t type = pks_load16(at + 2);
    if (at[0] & HAS_ROUTING || at[1] & VERSION_MASK || type == 0)
        return true;
    /* ERSPAN of type I has no header, and no sequence number tells so. */
    header->next = type == ERSPAN && !(at[0] & HAS_SEQUENCE) ? &pks_proto_eth
                                                             : pks_carried_find(pks_gre_protocols, type);
    return true;
}

static bool is_evident(const uint8_t *at, uint32_t available)
{
    return available >= 4 && !(at[0] & ~OPTIONAL_WORDS) && at[1] == 0 &&
           (pks_carried_find(pks_gre_protocols, pks_load16(at + 2)) ||
            pks_load16(at + 2) == pks_proto_carried(&pks_proto_gre, NULL)->number);
}

static void summarise(const uint8_t *header, uint32_t size G_GNUC_UNUSED, char *text, size_t text_size)
{
    snprintf(text, text_size, "protocol 0x%04x", pks_load16(header + 2));
}

static const pks_forms forms = {locate, set_flags, measure};

const pks_proto pks_proto_gre = {
    .name = "gre",
    .label = "GRE",
    PKS_FIELDS(fields),
    .header_bytes = 4,
    .carries = pks_gre_protocols,
    .next_field = "gre.proto",
    .checksum = {.covers = PKS_COVERS_MESSAGE, .offset = 4, .flag = HAS_CHECKSUM},
    .read = read_header,
    .is_evident = is_evident,
    .forms = &forms,
    .summarise = summarise,
};
