/* Copies what a port receives into a log, on the caller's thread. */
#pragma once

#include "capture/log.h"
#include "port/port.h"

typedef struct {
    pks_port *port; /* started, with receive queues */
    pks_log *log;
    uint64_t max_frames; /* 0: no limit */

    uint64_t frames; /* handed to the log */
    uint64_t last_frame_ns;
    uint32_t largest_frame_bytes;
    pks_port_counters at_begin;
    uint64_t sent_frames; /* by the device's count, from the beginning to the stop */
    bool has_stopped;
} pks_recorder;

void pks_recorder_begin(pks_recorder *recorder);

/* Records for up to `time_ns`, then flushes the log. */
bool pks_recorder_run(pks_recorder *recorder, uint64_t time_ns, GError **error);

/* Whether it has its count of frames, or the log's reader has gone. */
bool pks_recorder_is_done(const pks_recorder *recorder);

/* Records the frames that have arrived but are still in the port. Not for after a failure of the log. */
bool pks_recorder_drain(pks_recorder *recorder, GError **error);

void pks_recorder_end(pks_recorder *recorder);

/* After the end: how many more frames the device sent than the log has outgoing ones. */
uint64_t pks_recorder_outgoing_left_out(pks_recorder *recorder);
