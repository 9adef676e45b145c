#include "report/tx.h"

#include "base/clock.h"

static void set_rates(json_t *object, double pps, double data_bps, double wire_bps)
{
    json_object_set_new(object, "pps", pks_json_rate(pps));
    json_object_set_new(object, "data_bps", pks_json_rate(data_bps));
    json_object_set_new(object, "wire_bps", pks_json_rate(wire_bps));
}

json_t *pks_json_with_rates(json_t *object, int64_t frames, int64_t bytes, uint64_t elapsed_ns)
{
    double per_second = elapsed_ns ? (double)PKS_NS_PER_S / (double)elapsed_ns : 0;
    double pps = (double)frames * per_second, data_bps = (double)bytes * 8 * per_second;
    set_rates(object, pps, data_bps, data_bps + pps * PKS_WIRE_OVERHEAD_BYTES * 8);
    return object;
}

json_t *pks_tx_counts_json(const pks_tx_counts *counts, uint64_t elapsed_ns)
{
    json_t *tx = json_pack("{s:o,s:o,s:o,s:o}", "frames", pks_json_count(counts->frames), "bytes",
                           pks_json_count(counts->bytes), "failed", pks_json_count(counts->failed), "skipped",
                           pks_json_count(counts->skipped));
    return pks_json_with_rates(tx, (int64_t)counts->frames, (int64_t)counts->bytes, elapsed_ns);
}

/* Null where no rate was asked for. */
static json_t *intended_json(pks_intended_load intended)
{
    if (intended.is_flat_out)
        return json_null();
    json_t *asked = json_object();
    set_rates(asked, intended.pps, intended.data_bps, intended.wire_bps);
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

json_t *pks_tx_report_new(const pks_leg *leg)
{
    const pks_program *program = leg->program;
    const pks_port_info *port = &leg->from->info;
    const pks_link *link = &port->link;
    json_t *report = json_pack("{s:i}", "version", PKS_REPORT_VERSION);
    json_object_set_new(report, "port", pks_json_text(link->name));
    json_object_set_new(report, "backend", pks_json_text(port->backend));
    json_object_set_new(report, "mode", pks_json_text(port->mode));
    json_object_set_new(report, "link_speed_bps",
                        link->speed_bps ? pks_json_count(link->speed_bps) : json_null());
    json_object_set_new(report, "link_speed_is_nominal", json_boolean(link->speed_is_nominal));
    json_object_set_new(report, "threads", pks_json_count(leg->from->threads));
    json_object_set_new(report, "seed", pks_json_count(pks_program_options(program)->seed));
    json_object_set_new(report, "asked", intended_json(pks_leg_asked(leg, NULL)));
    json_object_set_new(report, "has_ramp", json_boolean(has_ramp(program)));
    return report;
}

static json_t *device_json(const pks_tx_totals *totals)
{
    if (!totals->has_device_counters)
        return json_null();
    return json_pack("{s:o,s:o}", "tx_frames", pks_json_count(totals->device_frames), "tx_errors",
                     pks_json_count(totals->device_errors));
}

json_t *pks_tx_report(const pks_leg *leg)
{
    const pks_program *program = leg->program;
    const pks_tx_totals *totals = leg->tx;
    json_t *report = pks_tx_report_new(leg);
    json_object_set_new(report, "started", pks_json_utc(totals->started_utc_ns));
    json_object_set_new(report, "first_frame", pks_json_utc(totals->first_frame_utc_ns));
    json_object_set_new(report, "last_frame", pks_json_utc(totals->last_frame_utc_ns));
    json_object_set_new(report, "duration_s", pks_json_seconds(totals->elapsed_ns));
    json_object_set_new(report, "stopped", json_boolean(totals->was_stopped));
    json_object_set_new(report, "tx", pks_tx_counts_json(&totals->total, totals->elapsed_ns));
    json_object_set_new(
        report, "rate_reached",
        json_boolean(pks_judge_rate(totals, pks_program_options(program)) == PKS_RATE_REACHED));
    json_object_set_new(report, "rate_share", json_real(pks_tx_totals_rate_share(totals)));
    json_object_set_new(report, "behind_ns", pks_json_count(totals->behind_ns));
    json_object_set_new(report, "longest_stall_ns", pks_json_count(totals->longest_stall_ns));
    json_object_set_new(report, "held_up_ns", pks_json_count(totals->held_up_ns));
    json_object_set_new(report, "caught_up_ns", pks_json_count(totals->caught_up_ns));
    json_object_set_new(report, "port_full_ns", pks_json_count(totals->port_full_ns));
    json_object_set_new(report, "device", device_json(totals));
    json_t *streams = json_array();
    for (uint32_t i = 0; i < totals->stream_count; i++) {
        json_t *stream = stream_json(program, i, &totals->streams[i], totals->streams[i].elapsed_ns);
        json_object_set_new(stream, "duration_s", pks_json_seconds(totals->streams[i].elapsed_ns));
        json_object_set_new(stream, "asked", intended_json(pks_leg_asked(leg, &i)));
        json_array_append_new(streams, stream);
    }
    json_object_set_new(report, "streams", streams);
    return report;
}
