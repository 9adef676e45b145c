#include "receive.h"

#include <inttypes.h>
#include <stdio.h>

#include "../listening.h"
#include "base/clock.h"
#include "engine/receiver_pool.h"
#include "sequence.h"

static const uint64_t CATCH_UP_NS = 500 * PKS_NS_PER_MS; /* for frames still queued at the end */

typedef struct {
    uint64_t all, matched, matched_bytes, sequence_errors;
} counts;

typedef struct {
    const packeth_flags *flags;
    pks_port *port;
    pks_rx_pool *pool;
    GMutex lock; /* taken once a batch, as a port may have several queues */
    counts seen, shown;
    uint64_t seconds;
    packeth_sequence sequence;
    uint8_t first_count_seen;
} counter;

static void count_frame(counter *c, const pks_rx_frame *frame, size_t text_bytes)
{
    if (c->flags->marker.is_builtin && frame->size < PACKETH_BUILTIN_MARKER_BYTES)
        return;
    packeth_marker marker = packeth_marker_at(c->flags->marker, frame->size);
    if (marker.text_offset + text_bytes > frame->captured_bytes ||
        marker.counter_offset >= frame->captured_bytes ||
        memcmp(frame->bytes + marker.text_offset, marker.text, text_bytes) != 0)
        return;
    uint8_t count = frame->bytes[marker.counter_offset];
    if (c->seen.matched++ == 0)
        c->first_count_seen = count;
    c->seen.matched_bytes += frame->size;
    packeth_sequence_add(&c->sequence, count, frame->bytes, frame->captured_bytes);
}

static void count_batch(void *context, uint32_t queue G_GNUC_UNUSED, const pks_rx_frame *frames, size_t count,
                        GError **error G_GNUC_UNUSED)
{
    counter *c = context;
    size_t text_bytes = c->flags->marker.text ? strlen(c->flags->marker.text) : 0;
    g_mutex_lock(&c->lock);
    c->seen.all += count;
    for (size_t i = 0; i < count && text_bytes; i++)
        count_frame(c, &frames[i], text_bytes);
    g_mutex_unlock(&c->lock);
}

static counts close_second(counter *c, const counts *before)
{
    pks_port_counters port;
    pks_port_read_counters(c->port, &port);
    g_mutex_lock(&c->lock);
    counts now = c->seen;
    if (now.matched == before->matched)
        packeth_sequence_restart(&c->sequence);
    now.sequence_errors = packeth_sequence_errors(&c->sequence);
    g_mutex_unlock(&c->lock);
    /* The original also counts the frames that leave by the interface. */
    now.all += port.has_device_counters ? port.device_tx_frames : 0;
    return now;
}

static bool ask(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const pks_port_info *port, pks_port_needs *needs,
                G_GNUC_UNUSED GError **error)
{
    *needs = (pks_port_needs){.rx_queues = 1};
    return true;
}

static bool start(void *context, pks_port *port, GError **error)
{
    counter *c = context;
    c->port = port;
    return (c->pool = pks_rx_pool_start(&(pks_rx_source){.port = port, .handler = count_batch, .context = c},
                                        1, PKS_MAX_THREADS, error));
}

static bool wait_for_end(void *context, uint64_t timeout_ns)
{
    return pks_rx_pool_wait(((counter *)context)->pool, timeout_ns);
}

static bool stop(void *context, GError **error)
{
    counter *c = context;
    pks_rx_pool_catch_up(c->pool, CATCH_UP_NS);
    return pks_rx_pool_stop(c->pool, error);
}

static void on_begin(cli_job *job, const pks_run *run, G_GNUC_UNUSED uint64_t expected_ns)
{
    fprintf(stderr, "Receiving on %s (%s)\n", ((counter *)job->context)->flags->port,
            run->bed->ends->info.backend);
}

static void on_sample(cli_job *job, G_GNUC_UNUSED const pks_sample *sample)
{
    counter *c = job->context;
    counts before = c->shown, now = c->shown = close_second(c, &before);
    cli_say("Elapsed %" PRIu64 "s; Interface %s; Matched packets: %" PRIu64
            " pps, %.3f Mbit/s, total %" PRIu64 " packets, %" PRIu64 " sequence errors; All packets: %" PRIu64
            " pps, total %" PRIu64 " \n",
            c->seconds++, c->flags->port, now.matched - before.matched,
            (double)(now.matched_bytes - before.matched_bytes) * 8 / 1e6, now.matched, now.sequence_errors,
            now.all - before.all, now.all);
}

static void warn_of_unseen_loss(const counter *c, GPtrArray *warnings)
{
    pks_port_counters port;
    pks_port_read_counters(c->port, &port);
    if (port.rx_dropped)
        pks_warn(warnings,
                 "this host dropped %s frames before they were counted, so the link is not to blame for them",
                 pks_format_count(port.rx_dropped).text);
    if (!c->seen.matched)
        return;
    if (c->flags->marker.is_builtin && c->first_count_seen != PACKETH_BUILTIN_FIRST_COUNT)
        pks_warn(warnings, "the first count was %u, not %d, so frames were lost or sent before this started",
                 c->first_count_seen, PACKETH_BUILTIN_FIRST_COUNT);
    pks_warn(warnings,
             "the 8-bit counter cannot show frames lost at the end or in multiples of 256; compare the "
             "total with the sender's, or use pktsmith test");
}

static bool receive(cli_job *job, GError **error)
{
    counter *c = job->context;
    if (!cli_listen(job, (pks_loop){.keeps_to_clock = true}, error))
        return false;
    cli_say("----\nReceived %" PRIu64 " my packets and %" PRIu64 " all packets on inteface %s\n----\n",
            c->shown.matched, c->shown.all, c->flags->port);
    warn_of_unseen_loss(c, job->warnings);
    return true;
}

cli_exit packeth_receive(const packeth_flags *flags)
{
    g_autoptr(pks_plan) plan = pks_plan_new();
    pks_entries_set(plan->options, "interface", flags->port);
    counter c = {.flags = flags,
                 .sequence.first_count = flags->marker.is_builtin ? PACKETH_BUILTIN_FIRST_COUNT : -1};
    pks_listener listener = {&c, false, ask, start, wait_for_end, stop};
    return cli_run_listening(plan, (const char *const[]){NULL},
                             &(cli_job_kind){NULL, &listener, on_begin, on_sample, receive},
                             &c) == CLI_EXIT_OK
               ? CLI_EXIT_OK
               : PACKETH_EXIT_FAILED;
}
