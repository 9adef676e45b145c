#include "capture/reader.h"

#include <inttypes.h>
#include <pcap/pcap.h>
#include <zlib.h>

#include "base/bits.h"
#include "base/limits.h"
#include "capture/frame_notes.h"
#include "capture/link_type.h"
#include "capture/packet_file.h"
#include "capture/time_merge.h"

enum {
    /* A CRC costs more than the rest of reading, so it is given up if this many frames show no FCS. */
    FCS_PROBE_FRAMES = 64
};

typedef enum {
    ODD_NO_PACKET,
    ODD_IMPOSSIBLE_SIZE,
    ODD_NOT_CARRIED,
    ODD_LONGER_THAN_CLAIMED,
    ODD_TIME,
    ODD_FCS,
    ODD_KINDS,
} oddity;

static const char *const oddity_texts[ODD_KINDS][2] = {
    [ODD_NO_PACKET] = {"left out", "with a log entry or other data in place of a packet"},
    [ODD_IMPOSSIBLE_SIZE] = {"left out", "shorter than an Ethernet header or longer than 262,144 bytes"},
    [ODD_NOT_CARRIED] = {"left out", "that Ethernet cannot carry"},
    [ODD_LONGER_THAN_CLAIMED] = {"took the stored length of", "with more bytes stored than were on the wire"},
    [ODD_TIME] = {"mended the time of", "with a time or a fraction of a second out of range"},
    [ODD_FCS] = {"removed the FCS from", "because the port adds its own; fcs=keep keeps it"},
};

/* The records of one link type other than Ethernet. */
typedef struct {
    int dlt;
    const pks_link_type *type; /* NULL if they cannot be sent */
    uint64_t records;
    pks_frame_notes picked;
} foreign_link;

struct pks_capture_reader {
    char *name;
    pks_packet_file *file;
    pks_time_merge *merge; /* once the file has shown several interfaces */
    GError *failure;       /* passed on after the frames before it */
    const GArray *ranges;
    guint range; /* the first that has not ended */
    struct bpf_program filter;
    GTree *foreign_links; /* by `dlt` */
    uint8_t *converted;
    bool strips_fcs, trusts_file_on_fcs, announces_fcs, announces_header;
    uint32_t fcs_probes_left;
    bool has_seen_fcs;
    uint32_t noted; /* a bit for each oddity of the record in hand */
    foreign_link *noted_link;
    uint64_t records, unsendable_records;
    bool has_ended;
    pks_frame_notes oddities[ODD_KINDS];
    GPtrArray *warnings; /* NULL once they are given */
};

const char *pks_capture_name(const char *path)
{
    return g_str_equal(path, "-") ? "standard input" : path;
}

bool pks_capture_is_at(const char *path)
{
    if (g_str_equal(path, "-") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    g_autoptr(pks_packet_file) file = pks_packet_file_open(path, path, -1, NULL);
    return file;
}

static int compare_dlts(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    return *(const int *)left - *(const int *)right;
}

static char *name_link_type(int dlt)
{
    const char *description = pcap_datalink_val_to_description_or_dlt(dlt);
    return g_strconcat(description, strstr(description, "802.11") ? " (Wi-Fi)" : "", NULL);
}

static void refuse_link_type(const pks_capture_reader *reader, int dlt, GError **error)
{
    g_autofree char *name = name_link_type(dlt);
    pks_fail_input(error,
                   "%s has the link type %s, which cannot be turned into Ethernet; use an Ethernet, Linux "
                   "cooked, raw IP or loopback capture",
                   reader->name, name);
}

static bool compile_filter(pks_capture_reader *reader, const char *filter, GError **error)
{
    pcap_t *ethernet = pcap_open_dead(DLT_EN10MB, PKS_MAX_RECORD_BYTES);
    bool compiled = pcap_compile(ethernet, &reader->filter, filter, true, PCAP_NETMASK_UNKNOWN) == 0;
    if (!compiled)
        pks_fail_input(error, "filter \"%s\": %s; write it as for tcpdump, such as \"udp port 53\"", filter,
                       pcap_geterr(ethernet));
    pcap_close(ethernet);
    return compiled;
}

static void choose_fcs_policy(pks_capture_reader *reader, const pks_capture_options *options)
{
    reader->announces_fcs = options->fcs == PKS_FCS_AUTO && !options->is_for_measuring;
    reader->strips_fcs = options->fcs == PKS_FCS_STRIP;
    reader->trusts_file_on_fcs = options->fcs == PKS_FCS_AUTO;
    reader->fcs_probes_left = options->fcs == PKS_FCS_AUTO ? FCS_PROBE_FRAMES : 0;
}

pks_capture_reader *pks_capture_open_as(const char *path, const char *name, int copy_fd,
                                        const pks_capture_options *options, GPtrArray *warnings,
                                        GError **error)
{
    static const pks_capture_options defaults;
    options = options ? options : &defaults;

    g_autoptr(pks_capture_reader) reader = g_new0(pks_capture_reader, 1);
    reader->name = g_strdup(name);
    reader->warnings = warnings;
    reader->foreign_links = g_tree_new_full(compare_dlts, NULL, NULL, g_free);
    reader->ranges = options->ranges;
    reader->announces_header = !options->is_for_measuring;
    if ((options->filter && !compile_filter(reader, options->filter, error)) ||
        !(reader->file = pks_packet_file_open(path, reader->name, copy_fd, error)))
        return NULL;
    int dlt;
    if (pks_packet_file_get_dlt(reader->file, &dlt) && dlt != DLT_EN10MB && !pks_link_type_find(dlt)) {
        refuse_link_type(reader, dlt, error);
        return NULL;
    }
    choose_fcs_policy(reader, options);
    return g_steal_pointer(&reader);
}

pks_capture_reader *pks_capture_open(const char *path, const pks_capture_options *options,
                                     GPtrArray *warnings, GError **error)
{
    return pks_capture_open_as(path, pks_capture_name(path), -1, options, warnings, error);
}

static void note(pks_capture_reader *reader, oddity kind)
{
    reader->noted |= 1u << kind;
}

/* Warnings count only the records that were asked for. */
static void settle_notes(pks_capture_reader *reader, bool is_picked)
{
    for (uint32_t bits = is_picked ? reader->noted : 0; bits; bits &= bits - 1)
        pks_frame_notes_add(&reader->oddities[__builtin_ctz(bits)], reader->records);
    if (is_picked && reader->noted_link)
        pks_frame_notes_add(&reader->noted_link->picked, reader->records);
    reader->noted = 0;
    reader->noted_link = NULL;
}

/* Counts the record under its link type. NULL if that cannot be sent. */
static const pks_link_type *note_foreign(pks_capture_reader *reader, int dlt)
{
    foreign_link *link = g_tree_lookup(reader->foreign_links, &dlt);
    if (!link) {
        link = g_new(foreign_link, 1);
        *link = (foreign_link){.dlt = dlt, .type = pks_link_type_find(dlt)};
        g_tree_insert(reader->foreign_links, &link->dlt, link);
    }
    link->records++;
    reader->noted_link = link;
    reader->unsendable_records += !link->type;
    return link->type;
}

static bool shows_fcs(pks_capture_reader *reader, const pks_record *record)
{
    if (reader->fcs_probes_left == 0 || record->captured_bytes != record->size)
        return false;
    /* Once one is seen, all are checked: a host captures its own frames before they get theirs. */
    uint32_t covered_bytes = record->size - PKS_FCS_BYTES;
    if (crc32(0, record->bytes, covered_bytes) ==
        __builtin_bswap32(pks_load32(record->bytes + covered_bytes)))
        return true;
    if (!reader->has_seen_fcs)
        reader->fcs_probes_left--;
    return false;
}

static void strip_fcs(pks_capture_reader *reader, bool is_declared, pks_record *record)
{
    if (record->size < PKS_ETH_HEADER_BYTES + PKS_FCS_BYTES ||
        !(reader->strips_fcs || (is_declared && reader->trusts_file_on_fcs) || shows_fcs(reader, record)))
        return;
    record->size -= PKS_FCS_BYTES;
    record->captured_bytes = MIN(record->captured_bytes, record->size);
    reader->has_seen_fcs = true;
    note(reader, ODD_FCS);
}

static bool convert(pks_capture_reader *reader, const pks_link_type *type, pks_record *record)
{
    if (!reader->converted)
        reader->converted = g_malloc(PKS_ETH_HEADER_BYTES + PKS_MAX_RECORD_BYTES);
    if (!pks_link_type_convert(type, record->bytes, record->captured_bytes, record->size, reader->converted))
        return false;
    record->bytes = reader->converted;
    record->captured_bytes += PKS_ETH_HEADER_BYTES - type->header_bytes;
    record->size += PKS_ETH_HEADER_BYTES - type->header_bytes;
    return true;
}

/* False if the record is left out. */
static bool make_frame(pks_capture_reader *reader, const pks_packet *packet, pks_record *record)
{
    if (packet->dlt == PKS_DLT_NO_PACKET) {
        note(reader, ODD_NO_PACKET);
        return false;
    }
    const pks_link_type *type = NULL;
    if (packet->dlt != DLT_EN10MB && !(type = note_foreign(reader, packet->dlt)))
        return false;
    *record = (pks_record){packet->bytes, packet->captured_bytes, MAX(packet->size, packet->captured_bytes),
                           packet->time_ns, reader->records};
    if (packet->has_mended_time)
        note(reader, ODD_TIME);
    if (packet->captured_bytes > packet->size)
        note(reader, ODD_LONGER_THAN_CLAIMED);
    if (type && record->size <= PKS_MAX_RECORD_BYTES && !convert(reader, type, record)) {
        note(reader, ODD_NOT_CARRIED);
        return false;
    }
    if (record->captured_bytes < PKS_ETH_HEADER_BYTES || record->size > PKS_MAX_RECORD_BYTES) {
        note(reader, ODD_IMPOSSIBLE_SIZE);
        return false;
    }
    strip_fcs(reader, packet->has_fcs, record);
    return true;
}

static bool passes_filter(const pks_capture_reader *reader, const pks_record *record)
{
    return !reader->filter.bf_insns ||
           bpf_filter(reader->filter.bf_insns, record->bytes, record->size, record->captured_bytes) != 0;
}

/* The range that holds the next record or comes after it; NULL if there is none. */
static const pks_frame_range *next_range(pks_capture_reader *reader)
{
    static const pks_frame_range all = {1, UINT64_MAX};
    if (!reader->ranges)
        return &all;
    for (; reader->range < reader->ranges->len; reader->range++) {
        const pks_frame_range *range = &g_array_index(reader->ranges, pks_frame_range, reader->range);
        if (range->last > reader->records)
            return range;
    }
    return NULL;
}

static void warn_of_link(const pks_capture_reader *reader, const foreign_link *link, GPtrArray *warnings)
{
    static const char advice[] = "eth.dst= and eth.src= set the addresses";
    if (link->picked.count == 0)
        return;
    pks_frame_notes_text frames = pks_frame_notes_describe(&link->picked);
    g_autofree char *name = name_link_type(link->dlt);
    if (!link->type)
        pks_warn(warnings, "%s: left out %s of the link type %s, which cannot be turned into Ethernet",
                 reader->name, frames.text, name);
    else if (reader->announces_header && link->records == reader->records)
        pks_warn(warnings, "%s is a %s capture, so its frames were given an Ethernet header; %s",
                 reader->name, link->type->label, advice);
    else if (reader->announces_header)
        pks_warn(warnings, "%s: gave an Ethernet header to %s of the link type %s; %s", reader->name,
                 frames.text, name, advice);
}

static void give_warnings(pks_capture_reader *reader)
{
    GPtrArray *warnings = g_steal_pointer(&reader->warnings);
    for (GTreeNode *node = g_tree_node_first(reader->foreign_links); node; node = g_tree_node_next(node))
        warn_of_link(reader, g_tree_node_value(node), warnings);
    for (oddity kind = 0; kind < ODD_KINDS; kind++)
        if (reader->oddities[kind].count && (kind != ODD_FCS || reader->announces_fcs))
            pks_warn(warnings, "%s: %s %s %s", reader->name, oddity_texts[kind][0],
                     pks_frame_notes_describe(&reader->oddities[kind]).text, oddity_texts[kind][1]);
    if (reader->file && pks_packet_file_is_cut_off(reader->file))
        pks_warn(warnings, "%s is cut off after frame %" PRIu64 "; the frames up to there are used",
                 reader->name, reader->records);
}

/* The next frame that is wanted, in the file's order. */
static bool read_frame(pks_capture_reader *reader, pks_packet *packet, pks_record *record)
{
    const pks_frame_range *range;
    while ((range = next_range(reader)) && pks_packet_file_next(reader->file, packet, &reader->failure)) {
        reader->records++;
        bool is_frame = make_frame(reader, packet, record);
        /* No filter can be matched against what is not a frame. */
        bool is_picked = reader->records >= range->first && (!is_frame || passes_filter(reader, record));
        settle_notes(reader, is_picked);
        if (is_frame && is_picked)
            return true;
    }
    reader->has_ended = true;
    if (range && !reader->failure && reader->records > 0 && reader->unsendable_records == reader->records) {
        const foreign_link *first = g_tree_node_value(g_tree_node_first(reader->foreign_links));
        refuse_link_type(reader, first->dlt, &reader->failure);
    }
    give_warnings(reader);
    return false;
}

bool pks_capture_next(pks_capture_reader *reader, pks_record *record, GError **error)
{
    while (!reader->merge || !pks_time_merge_take(reader->merge, reader->has_ended, record)) {
        if (reader->has_ended) {
            if (reader->failure)
                g_propagate_error(error, g_steal_pointer(&reader->failure));
            return false;
        }
        pks_packet packet;
        if (!read_frame(reader, &packet, record))
            continue;
        if (!reader->merge && packet.interface_count <= 1)
            break;
        if (!reader->merge)
            reader->merge = pks_time_merge_new();
        pks_time_merge_add(reader->merge, record, packet.interface);
    }
    return true;
}

uint64_t pks_capture_records_read(const pks_capture_reader *reader)
{
    return reader->records;
}

uint64_t pks_capture_position(const pks_capture_reader *reader)
{
    return pks_packet_file_position(reader->file);
}

void pks_capture_close(pks_capture_reader *reader)
{
    if (!reader)
        return;
    give_warnings(reader);
    pks_packet_file_close(reader->file);
    pks_time_merge_free(reader->merge);
    g_clear_error(&reader->failure);
    g_tree_unref(reader->foreign_links);
    pcap_freecode(&reader->filter);
    g_free(reader->converted);
    g_free(reader->name);
    g_free(reader);
}
