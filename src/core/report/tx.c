#include "report/tx.h"

#include "base/clock.h"

static const uint64_t SLIPPED_NS = PKS_NS_PER_MS;
static const uint64_t MISSED_NS = 100 * PKS_NS_PER_MS;

struct pks_tx_intervals {
    const pks_program *program;
    uint64_t elapsed_ns;
    pks_tx_counts total;
    pks_tx_counts streams[];
};

static void set_rates(json_t *object, double pps, double data_bps, double wire_bps)
{
    json_object_set_new(object, "pps", pks_json_rate(pps));
    json_object_set_new(object, "data_bps", pks_json_rate(data_bps));
    json_object_set_new(object, "wire_bps", pks_json_rate(wire_bps));
}

json_t *pks_tx_counts_json(const pks_tx_counts *counts, uint64_t elapsed_ns)
{
    /* Signed: the last interval takes back frames that earlier ones counted and the device did not. */
    json_int_t frames = (json_int_t)counts->frames, bytes = (json_int_t)counts->bytes;
    json_t *tx = json_pack("{s:I,s:I,s:I,s:I}", "frames", frames, "bytes", bytes, "failed",
                           (json_int_t)counts->failed, "skipped", (json_int_t)counts->skipped);
    double per_second = elapsed_ns ? (double)PKS_NS_PER_S / (double)elapsed_ns : 0;
    double pps = (double)frames * per_second, data_bps = (double)bytes * 8 * per_second;
    set_rates(tx, pps, data_bps, data_bps + pps * PKS_WIRE_OVERHEAD_BYTES * 8);
    return tx;
}

/* Null where no rate was asked for. */
static json_t *demand_json(const pks_demand *demand)
{
    if (demand->is_flat_out)
        return json_null();
    json_t *asked = json_object();
    set_rates(asked, demand->pps, demand->data_bps, demand->wire_bps);
    return asked;
}

static json_t *stream_json(const pks_program *program, uint32_t stream, const pks_tx_counts *counts,
                           uint64_t elapsed_ns)
{
    return json_pack("{s:o,s:o}", "name", pks_json_text(pks_program_stream_spec(program, stream)->name), "tx",
                     pks_tx_counts_json(counts, elapsed_ns));
}

static bool has_ramp(const pks_program *program)
{
    for (uint32_t i = 0; i < pks_program_stream_count(program); i++)
        if (pks_program_stream_spec(program, i)->step_time_ns)
            return true;
    return false;
}

json_t *pks_tx_report_new(const pks_program *program, const pks_port_info *port,
                          const pks_sender_options *options)
{
    const pks_link *link = &port->link;
    json_t *report = json_pack("{s:i}", "version", PKS_REPORT_VERSION);
    json_object_set_new(report, "port", pks_json_text(link->name));
    json_object_set_new(report, "backend", pks_json_text(port->backend));
    json_object_set_new(report, "mode", pks_json_text(port->mode));
    json_object_set_new(report, "link_speed_bps",
                        link->speed_bps ? pks_json_count(link->speed_bps) : json_null());
    json_object_set_new(report, "link_speed_is_nominal", json_boolean(link->speed_is_nominal));
    json_object_set_new(report, "threads", pks_json_count(options->threads));
    json_object_set_new(report, "seed", pks_json_count(pks_program_seed(program)));
    json_object_set_new(report, "asked", demand_json(pks_program_demand(program)));
    json_object_set_new(report, "has_ramp", json_boolean(has_ramp(program)));
    return report;
}

pks_rate_outcome pks_tx_rate_outcome(const pks_tx_totals *totals, double tolerance)
{
    if (pks_tx_totals_rate_share(totals) >= 1 - tolerance || totals->behind_ns <= SLIPPED_NS)
        return PKS_RATE_REACHED;
    return totals->behind_ns > MISSED_NS ? PKS_RATE_MISSED : PKS_RATE_SLIPPED;
}

static json_t *device_json(const pks_port_counters *device)
{
    if (!device->has_device_counters)
        return json_null();
    return json_pack("{s:o,s:o}", "tx_frames", pks_json_count(device->device_tx_frames), "tx_errors",
                     pks_json_count(device->device_tx_errors));
}

void pks_tx_report_add_totals(json_t *report, const pks_program *program, const pks_tx_totals *totals)
{
    json_object_set_new(report, "started", pks_json_utc(totals->started_utc_ns));
    json_object_set_new(report, "first_frame", pks_json_utc(totals->first_frame_utc_ns));
    json_object_set_new(report, "last_frame", pks_json_utc(totals->last_frame_utc_ns));
    json_object_set_new(report, "duration_s", pks_json_seconds(totals->elapsed_ns));
    json_object_set_new(report, "stopped", json_boolean(totals->was_stopped));
    json_object_set_new(report, "tx", pks_tx_counts_json(&totals->total, totals->elapsed_ns));
    json_object_set_new(
        report, "rate_reached",
        json_boolean(pks_tx_rate_outcome(totals, pks_program_rate_tolerance(program)) == PKS_RATE_REACHED));
    json_object_set_new(report, "rate_share", json_real(pks_tx_totals_rate_share(totals)));
    json_object_set_new(report, "behind_ns", pks_json_count(totals->behind_ns));
    json_object_set_new(report, "longest_stall_ns", pks_json_count(totals->longest_stall_ns));
    json_object_set_new(report, "caught_up_ns", pks_json_count(totals->caught_up_ns));
    json_object_set_new(report, "port_full_ns", pks_json_count(totals->port_full_ns));
    json_object_set_new(report, "device", device_json(&totals->device));
    json_t *streams = json_array();
    for (uint32_t i = 0; i < totals->stream_count; i++) {
        json_t *stream = stream_json(program, i, &totals->streams[i], totals->streams[i].elapsed_ns);
        json_object_set_new(stream, "duration_s", pks_json_seconds(totals->streams[i].elapsed_ns));
        json_object_set_new(stream, "asked", demand_json(pks_program_stream_demand(program, i)));
        json_array_append_new(streams, stream);
    }
    json_object_set_new(report, "streams", streams);
}

pks_tx_intervals *pks_tx_intervals_new(const pks_program *program)
{
    pks_tx_intervals *intervals =
        g_malloc0(sizeof *intervals + pks_program_stream_count(program) * sizeof(pks_tx_counts));
    intervals->program = program;
    return intervals;
}

void pks_tx_intervals_free(pks_tx_intervals *intervals)
{
    g_free(intervals);
}

/* The change from *last to *now; *last moves on. */
static pks_tx_counts advance(pks_tx_counts *last, const pks_tx_counts *now)
{
    pks_tx_counts change = {now->frames - last->frames, now->bytes - last->bytes, now->failed - last->failed,
                            now->skipped - last->skipped, 0};
    *last = *now;
    return change;
}

/* By whichever limit is nearer; negative if the run has none. */
static double progress(const pks_demand *demand, const pks_tx_counts *total, uint64_t elapsed_ns)
{
    if (demand->frames != PKS_FOREVER && demand->frames) {
        double by_frames = (double)(total->frames + total->failed) / (double)demand->frames;
        bool is_timed = demand->is_flat_out && demand->duration_ns && demand->duration_ns != PKS_FOREVER;
        return is_timed ? MAX(by_frames, (double)elapsed_ns / (double)demand->duration_ns) : by_frames;
    }
    if (demand->duration_ns && demand->duration_ns != PKS_FOREVER)
        return (double)elapsed_ns / (double)demand->duration_ns;
    return -1;
}

json_t *pks_tx_intervals_next(pks_tx_intervals *intervals, const pks_tx_totals *totals, uint64_t elapsed_ns,
                              bool with_streams)
{
    elapsed_ns = MAX(elapsed_ns, intervals->elapsed_ns);
    uint64_t interval_ns = elapsed_ns - intervals->elapsed_ns;
    intervals->elapsed_ns = elapsed_ns;
    pks_tx_counts change = advance(&intervals->total, &totals->total);
    json_t *interval =
        json_pack("{s:o,s:o,s:o,s:o,s:o}", "time", pks_json_utc(pks_utc_ns()), "elapsed_s",
                  pks_json_seconds(elapsed_ns), "interval_s", pks_json_seconds(interval_ns), "total_frames",
                  pks_json_count(totals->total.frames), "tx", pks_tx_counts_json(&change, interval_ns));
    double done = progress(pks_program_demand(intervals->program), &totals->total, elapsed_ns);
    if (done >= 0)
        json_object_set_new(interval, "progress", pks_json_rate(MIN(done, 1)));
    if (!with_streams)
        return interval;
    json_t *streams = json_array();
    for (uint32_t i = 0; i < totals->stream_count; i++) {
        change = advance(&intervals->streams[i], &totals->streams[i]);
        json_array_append_new(streams, stream_json(intervals->program, i, &change, interval_ns));
    }
    json_object_set_new(interval, "streams", streams);
    return interval;
}
