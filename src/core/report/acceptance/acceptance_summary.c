/* What a pass rests on. */
#include <math.h>

#include "base/units.h"
#include "report/acceptance/acceptance.h"

static double wire_bytes(const json_t *tx)
{
    return pks_json_get_number(tx, "bytes") + pks_json_get_number(tx, "frames") * PKS_WIRE_OVERHEAD_BYTES;
}

/* To two figures, rounded up, as it is a bound. A report of release 1 has none. */
static void append_loss_bound(GString *text, double percent)
{
    if (!(percent > 0 && percent < 100))
        return;
    int decimals = CLAMP(1 - (int)floor(log10(percent)), 0, 15);
    double scale = pow(10, decimals);
    g_string_append_printf(text, ": under %.*f%% at 95%% confidence", decimals,
                           ceil(percent * scale) / scale);
}

bool pks_report_times_outages(const json_t *report)
{
    const json_t *streams = json_object_get(report, "streams");
    for (size_t i = 0; i < json_array_size(streams); i++)
        if (pks_json_at(json_array_get(streams, i), "limits.outage_ns"))
            return true;
    return false;
}

pks_barred pks_barred_of(const json_t *report)
{
    const json_t *streams = json_object_get(report, "streams"), *all = json_object_get(report, "tx");
    pks_barred barred = {0};
    double bytes = 0;
    for (size_t i = 0; i < json_array_size(streams); i++) {
        const json_t *stream = json_array_get(streams, i), *tx = json_object_get(stream, "tx");
        if (!g_str_equal(pks_json_get_text(stream, "to"), "none"))
            continue;
        barred.frames += pks_json_get_count(tx, "frames");
        bytes += wire_bytes(tx);
    }
    barred.frames = MIN(barred.frames, pks_json_get_count(all, "frames"));
    barred.other_frames = pks_json_get_count(all, "frames") - barred.frames;
    barred.other_wire_bps =
        pks_json_get_number(all, "wire_bps") * fmax(1 - bytes / fmax(wire_bytes(all), 1), 0);
    return barred;
}

static void append_loss(GString *text, const json_t *report)
{
    const json_t *rx = json_object_get(report, "rx");
    uint64_t lost = pks_json_get_count(rx, "lost"),
             bad = lost + pks_json_get_count(rx, "corrupted") + pks_json_get_count(rx, "altered");
    uint64_t outages = pks_report_times_outages(report) ? pks_json_get_count(report, "outage_count") : 0;
    uint64_t in_outages = pks_json_get_count(rx, "lost_in_allowed_outages");
    g_string_append_printf(text, ", %s lost%s", bad ? pks_format_count(bad).text : "none",
                           bad == lost ? "" : " or damaged");
    if (in_outages)
        g_string_append_printf(text, ", %s of them in %s allowed outage%s of up to %s",
                               in_outages == bad ? "all" : pks_format_count(in_outages).text,
                               pks_format_count(outages).text, outages == 1 ? "" : "s",
                               pks_format_duration(pks_json_get_number(rx, "longest_outage_ns")).text);
    if (bad > in_outages)
        g_string_append(text, in_outages ? " and the rest within the limit" : ", within the limit");
    if (!outages)
        append_loss_bound(text, pks_json_get_number(report, "loss_bound_percent"));
    for (const char *const *key = (const char *const[]){"duplicated", "reordered", NULL}; *key; key++)
        if (pks_json_get_count(rx, *key))
            g_string_append_printf(text, "; %s %s", pks_format_count(pks_json_get_count(rx, *key)).text,
                                   *key);
}

static char *link_summary(const json_t *report)
{
    pks_barred barred = pks_barred_of(report);
    GString *text = g_string_new(NULL);
    if (barred.other_frames || !barred.frames) {
        g_string_printf(text, "%s frames at %s%s for %s", pks_format_count(barred.other_frames).text,
                        pks_format_bps(barred.other_wire_bps).text,
                        json_object_get(report, "matrix")       ? " (all ports together)"
                        : json_object_get(report, "directions") ? " (both ways together)"
                                                                : "",
                        pks_format_duration(pks_json_get_number(report, "duration_s") * 1e9).text);
        append_loss(text, report);
    }
    if (barred.frames)
        g_string_append_printf(text, "%s%s %sframes blocked, as required", text->len ? "; " : "",
                               pks_format_count(barred.frames).text, text->len ? "other " : "");
    uint64_t skipped = pks_json_get_count(json_object_get(report, "tx"), "skipped");
    if (skipped)
        g_string_append_printf(text, "; %s too large to send", pks_format_count(skipped).text);
    return g_string_free(text, false);
}

char *pks_pass_summary(const json_t *report)
{
    const char *command = pks_json_get_text(report, "command");
    if (g_str_equal(command, "rfc2544"))
        return g_strdup("every frame size was measured; RFC 2544 sets no limits to pass");
    if (g_str_equal(command, "rfc6349"))
        return g_strdup_printf("TCP filled a link of %s, with a transfer time ratio of at most %g",
                               pks_format_bps(pks_json_get_number(report, "link_speed_bps")).text,
                               json_number_value(pks_json_at(report, "setup.max_transfer_time_ratio")));
    if (g_str_equal(command, "y1564"))
        return g_strdup("every service met its limits in every step that was run");
    if (json_object_get(report, "max_frame_bytes"))
        return g_strdup_printf("the largest frame is %" G_GUINT64_FORMAT
                               " bytes without the FCS, an MTU of %" G_GUINT64_FORMAT "; %s",
                               pks_json_get_count(report, "max_frame_bytes"),
                               pks_json_get_count(report, "mtu"), pks_json_get_text(report, "finding"));
    return link_summary(report);
}
