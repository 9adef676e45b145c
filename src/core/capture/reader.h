/* Reads pcap and pcapng, compressed or not, as Ethernet frames, in bounded memory. Frames of several
 * interfaces come in order of time, so their numbers need not rise. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct pks_capture_reader pks_capture_reader;

typedef struct {
    uint64_t first, last; /* from 1, inclusive */
} pks_frame_range;

typedef struct {
    GArray *ranges; /* the pks_frame_range to read, by rising `first`; NULL for all. It outlives the reader */
    const char *filter; /* BPF, on the Ethernet form of each frame; may be NULL */
    enum {
        PKS_FCS_AUTO, /* strip it where the file says or shows that it is there */
        PKS_FCS_STRIP,
        PKS_FCS_KEEP,
    } fcs;
    bool is_for_measuring; /* an added header or a removed FCS then needs no warning */
} pks_capture_options;

/* Both lengths are from PKS_ETH_HEADER_BYTES to PKS_MAX_RECORD_BYTES. */
typedef struct {
    const uint8_t *bytes;    /* valid until the next call */
    uint32_t captured_bytes; /* how many of them there are */
    uint32_t size;           /* the frame's original length; at least captured_bytes */
    uint64_t time_ns;        /* as recorded, so it may run backwards */
    uint64_t number;         /* from 1, as Wireshark counts, whatever the filter */
} pks_record;

/* "-" is stdin. `options` and `warnings` may be NULL; `warnings` must outlive the reader. */
pks_capture_reader *pks_capture_open(const char *path, const pks_capture_options *options,
                                     GPtrArray *warnings, GError **error);

/* The same, with `name` for messages. What is read is also written to `copy_fd`, unless that is -1. */
pks_capture_reader *pks_capture_open_as(const char *path, const char *name, int copy_fd,
                                        const pks_capture_options *options, GPtrArray *warnings,
                                        GError **error);

/* Whether a plain file holds a capture, of any link type. A FIFO would wait for a writer, and is not tried.
 */
bool pks_capture_is_at(const char *path);

/* What messages call a path: "-" is "standard input". */
const char *pks_capture_name(const char *path);

/* False at the end of the file or of the last range, and on an error, which sets *error. A last record that
 * is cut off is a warning. Warnings carry counts, so they are added at the end, or on closing if that comes
 * first. */
bool pks_capture_next(pks_capture_reader *reader, pks_record *record, GError **error);

/* So far, those that were filtered or left out included. */
uint64_t pks_capture_records_read(const pks_capture_reader *reader);

/* How far into the file the reader is, in bytes as they are stored. */
uint64_t pks_capture_position(const pks_capture_reader *reader);

void pks_capture_close(pks_capture_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_capture_reader, pks_capture_close)
