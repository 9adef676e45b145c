#include "capture/reader.h"

#include <inttypes.h>
#include <pcap/pcap.h>
#include <zlib.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/limits.h"
#include "capture/frame_tally.h"
#include "capture/input.h"
#include "capture/link_type.h"

enum {
    /* A CRC costs more than the rest of reading, so it is given up if this many frames show no FCS. */
    FCS_PROBE_FRAMES = 64
};

typedef enum {
    ODD_IMPOSSIBLE_SIZE,
    ODD_NOT_CARRIED,
    ODD_LONGER_THAN_CLAIMED,
    ODD_FRACTION,
    ODD_FCS,
    ODD_KINDS,
} oddity;

static const char *const oddity_texts[ODD_KINDS][2] = {
    [ODD_IMPOSSIBLE_SIZE] = {"left out", "shorter than an Ethernet header or longer than 262,144 bytes"},
    [ODD_NOT_CARRIED] = {"left out", "that Ethernet cannot carry"},
    [ODD_LONGER_THAN_CLAIMED] = {"took the stored length of", "with more bytes stored than were on the wire"},
    [ODD_FRACTION] = {"mended the time of", "with a fraction of a second out of range"},
    [ODD_FCS] = {"removed the FCS from", "because the port adds its own; fcs=keep keeps it"},
};

struct pks_capture_reader {
    char *name;
    pcap_t *pcap;
    pks_input *input; /* goes with `pcap` */
    const GArray *ranges;
    guint range; /* the first that has not ended */
    struct bpf_program filter;
    const pks_link_type *link_type; /* NULL for Ethernet */
    uint8_t *converted;
    bool strips_fcs, announces_fcs, announces_header;
    uint32_t fcs_probes_left;
    uint64_t records;
    bool has_ended, is_cut_off;
    pks_frame_tally oddities[ODD_KINDS];
    GPtrArray *warnings; /* NULL once they are given */
};

const char *pks_capture_name(const char *path)
{
    return g_str_equal(path, "-") ? "standard input" : path;
}

static bool pass_on_input_error(const pks_capture_reader *reader, GError **error)
{
    const GError *cause = pks_input_error(reader->input);
    if (cause)
        g_propagate_error(error, g_error_copy(cause));
    return cause != NULL;
}

static bool open_pcap(pks_capture_reader *reader, const char *path, int copy_fd, GError **error)
{
    FILE *stream;
    reader->input = pks_input_open(path, reader->name, copy_fd, &stream, error);
    if (!reader->input)
        return false;
    char cause[PCAP_ERRBUF_SIZE];
    reader->pcap = pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, cause);
    if (reader->pcap)
        return true;

    if (!pass_on_input_error(reader, error)) {
        if (pks_input_is_empty(reader->input))
            pks_fail_input(error, "%s is empty; give a pcap or pcapng capture", reader->name);
        else
            pks_fail_input(error,
                           "%s is not a pcap or pcapng capture (%s); if Wireshark opens it, convert it with "
                           "editcap -F pcap",
                           reader->name, cause);
    }
    fclose(stream);
    return false;
}

bool pks_capture_is_at(const char *path)
{
    if (g_str_equal(path, "-") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    g_autoptr(pks_capture_reader) reader = g_new0(pks_capture_reader, 1);
    reader->name = g_strdup(path);
    return open_pcap(reader, path, -1, NULL);
}

static bool choose_link_type(pks_capture_reader *reader, GError **error)
{
    int dlt = pcap_datalink(reader->pcap);
    if (dlt == DLT_EN10MB)
        return true;
    reader->link_type = pks_link_type_find(dlt);
    if (!reader->link_type) {
        const char *description = pcap_datalink_val_to_description_or_dlt(dlt);
        return pks_fail_input(error,
                              "%s has the link type %s%s, which cannot be turned into Ethernet; use an "
                              "Ethernet, Linux cooked, raw IP or loopback capture",
                              reader->name, description, strstr(description, "802.11") ? " (Wi-Fi)" : "");
    }
    reader->converted = g_malloc(PKS_ETH_HEADER_BYTES + PKS_MAX_RECORD_BYTES);
    pks_warn(reader->announces_header ? reader->warnings : NULL,
             "%s is a %s capture, so its frames were given an Ethernet header; eth.dst= and eth.src= set the "
             "addresses",
             reader->name, reader->link_type->label);
    return true;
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
    unsigned extension = (unsigned)pcap_datalink_ext(reader->pcap);
    bool is_declared = LT_FCS_LENGTH_PRESENT(extension) && LT_FCS_LENGTH(extension) > 0;
    reader->announces_fcs = options->fcs == PKS_FCS_AUTO && !options->is_for_measuring;
    reader->strips_fcs = options->fcs == PKS_FCS_STRIP || (options->fcs == PKS_FCS_AUTO && is_declared);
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
    reader->ranges = options->ranges;
    reader->announces_header = !options->is_for_measuring;
    if ((options->filter && !compile_filter(reader, options->filter, error)) ||
        !open_pcap(reader, path, copy_fd, error) || !choose_link_type(reader, error))
        return NULL;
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
    pks_frame_tally_add(&reader->oddities[kind], reader->records);
}

static uint64_t read_time_ns(pks_capture_reader *reader, const struct timeval *time)
{
    /* libpcap takes a classic file's unsigned seconds as signed, which shows from 2038 on. */
    uint64_t seconds = time->tv_sec < 0 ? (uint32_t)time->tv_sec : (uint64_t)time->tv_sec;
    if ((uint64_t)time->tv_usec >= PKS_NS_PER_S)
        note(reader, ODD_FRACTION);
    return seconds * PKS_NS_PER_S + (uint64_t)MAX(time->tv_usec, 0);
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
    if (reader->oddities[ODD_FCS].count == 0)
        reader->fcs_probes_left--;
    return false;
}

static void strip_fcs(pks_capture_reader *reader, pks_record *record)
{
    if (record->size < PKS_ETH_HEADER_BYTES + PKS_FCS_BYTES ||
        !(reader->strips_fcs || shows_fcs(reader, record)))
        return;
    record->size -= PKS_FCS_BYTES;
    record->captured_bytes = MIN(record->captured_bytes, record->size);
    note(reader, ODD_FCS);
}

static bool convert(pks_capture_reader *reader, pks_record *record)
{
    const pks_link_type *type = reader->link_type;
    if (!pks_link_type_convert(type, record->bytes, record->captured_bytes, record->size, reader->converted))
        return false;
    record->bytes = reader->converted;
    record->captured_bytes += PKS_ETH_HEADER_BYTES - type->header_bytes;
    record->size += PKS_ETH_HEADER_BYTES - type->header_bytes;
    return true;
}

/* False if the record is left out. */
static bool make_frame(pks_capture_reader *reader, const struct pcap_pkthdr *header, const uint8_t *bytes,
                       pks_record *record)
{
    *record = (pks_record){bytes, header->caplen, MAX(header->len, header->caplen),
                           read_time_ns(reader, &header->ts), reader->records};
    if (header->caplen > header->len)
        note(reader, ODD_LONGER_THAN_CLAIMED);
    if (reader->link_type && record->size <= PKS_MAX_RECORD_BYTES && !convert(reader, record)) {
        note(reader, ODD_NOT_CARRIED);
        return false;
    }
    if (record->captured_bytes < PKS_ETH_HEADER_BYTES || record->size > PKS_MAX_RECORD_BYTES) {
        note(reader, ODD_IMPOSSIBLE_SIZE);
        return false;
    }
    strip_fcs(reader, record);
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

static void give_warnings(pks_capture_reader *reader)
{
    GPtrArray *warnings = g_steal_pointer(&reader->warnings);
    for (oddity kind = 0; kind < ODD_KINDS; kind++)
        if (reader->oddities[kind].count && (kind != ODD_FCS || reader->announces_fcs))
            pks_warn(warnings, "%s: %s %s %s", reader->name, oddity_texts[kind][0],
                     pks_frame_tally_describe(&reader->oddities[kind]).text, oddity_texts[kind][1]);
    if (reader->is_cut_off)
        pks_warn(warnings, "%s is cut off after frame %" PRIu64 "; the frames up to there are used",
                 reader->name, reader->records);
}

static void explain_failure(pks_capture_reader *reader, GError **error)
{
    const char *cause = pcap_geterr(reader->pcap);
    if (pass_on_input_error(reader, error))
        return;
    if (feof(pcap_file(reader->pcap)) && reader->records > 0)
        reader->is_cut_off = true;
    else if (feof(pcap_file(reader->pcap)))
        pks_fail_input(error, "%s is cut off inside its first frame (%s); capture it again", reader->name,
                       cause);
    else if (strstr(cause, "an interface has a snapshot length"))
        pks_fail_input(error,
                       "%s mixes interfaces with different snap lengths; convert it with editcap -F pcap",
                       reader->name);
    else if (strstr(cause, "an interface has a type"))
        pks_fail_input(error,
                       "%s mixes interfaces with different link types; take one out with tshark -r FILE -Y "
                       "frame.interface_id==0 -F pcap -w NEW",
                       reader->name);
    else
        pks_fail_input(error, "%s is damaged at frame %" PRIu64 " (%s); editcap saves the frames before it",
                       reader->name, reader->records + 1, cause);
}

bool pks_capture_next(pks_capture_reader *reader, pks_record *record, GError **error)
{
    if (reader->has_ended)
        return false;
    struct pcap_pkthdr *header;
    const uint8_t *bytes;
    const pks_frame_range *range;
    int status = 1;
    while ((range = next_range(reader)) && (status = pcap_next_ex(reader->pcap, &header, &bytes)) == 1) {
        reader->records++;
        if (make_frame(reader, header, bytes, record) && record->number >= range->first &&
            passes_filter(reader, record))
            return true;
    }
    reader->has_ended = true;
    reader->is_cut_off = range && pks_input_is_cut_off(reader->input);
    if (range && status != PCAP_ERROR_BREAK)
        explain_failure(reader, error);
    give_warnings(reader);
    return false;
}

uint64_t pks_capture_records_read(const pks_capture_reader *reader)
{
    return reader->records;
}

uint64_t pks_capture_position(const pks_capture_reader *reader)
{
    return pks_input_position(reader->input);
}

void pks_capture_close(pks_capture_reader *reader)
{
    if (!reader)
        return;
    give_warnings(reader);
    if (reader->pcap)
        pcap_close(reader->pcap);
    pcap_freecode(&reader->filter);
    g_free(reader->converted);
    g_free(reader->name);
    g_free(reader);
}
