#include "report/tx_text.h"

#include "base/clock.h"
#include "judge/verdict.h"

static pks_text count_text(const json_t *object, const char *key)
{
    return pks_format_count(pks_json_get_count(object, key));
}

static pks_text bps_text(const json_t *object, const char *key)
{
    return pks_format_bps(pks_json_get_number(object, key));
}

static pks_text pps_text(const json_t *object)
{
    return pks_format_pps(pks_json_get_number(object, "pps"));
}

static pks_text seconds_text(const json_t *object, const char *key)
{
    return pks_format_duration(pks_json_get_number(object, key) * PKS_NS_PER_S);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

char *pks_tx_text_heading(const json_t *report)
{
    const char *mode = pks_json_get_text(report, "mode");
    const json_t *asked = json_object_get(report, "asked");
    uint64_t threads = pks_json_get_count(report, "threads");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Sending on %s (%s%s%s), %s thread%s", pks_json_get_text(report, "port"),
                    pks_json_get_text(report, "backend"), *mode ? ", " : "", mode,
                    pks_format_count(threads).text, plural(threads));
    if (pks_json_get_number(asked, "wire_bps") > 0)
        g_string_append_printf(text, ", at %s%s wire rate",
                               json_is_true(json_object_get(report, "has_ramp")) ? "up to " : "",
                               bps_text(asked, "wire_bps").text);
    return g_string_free(text, false);
}

char *pks_tx_text_live(const json_t *interval)
{
    const json_t *tx = json_object_get(interval, "tx");
    return g_strdup_printf("%7s  %14s wire  %12s  %s frames", seconds_text(interval, "elapsed_s").text,
                           bps_text(tx, "wire_bps").text, pps_text(tx).text,
                           count_text(interval, "total_frames").text);
}

char *pks_text_column(const char *name, size_t columns)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    GString *cell = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        size_t width = g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
        if (width > columns || (width && width == columns && *g_utf8_next_char(at))) {
            g_string_append_c(cell, '~');
            columns--;
            break;
        }
        columns -= width;
        g_string_append_unichar(cell, g_unichar_iscntrl(character) ? '?' : character);
    }
    g_string_append_printf(cell, "%*s", (int)columns, "");
    return g_string_free(cell, false);
}

static void append_streams(GString *text, const json_t *streams, size_t max_streams, bool has_rate)
{
    size_t shown = MIN(json_array_size(streams), max_streams);
    size_t columns = strlen("stream");
    for (size_t i = 0; i < shown; i++)
        columns = MAX(columns, strlen(pks_json_get_text(json_array_get(streams, i), "name")));
    columns = MIN(columns, PKS_MAX_NAME_COLUMNS);
    g_string_append_printf(text, "\n  %-*s %15s", (int)columns, "stream", "frames");
    if (has_rate)
        g_string_append_printf(text, " %15s %15s %13s", "wire rate", "data rate", "frame rate");
    g_string_append_c(text, '\n');
    for (size_t i = 0; i < shown; i++) {
        const json_t *stream = json_array_get(streams, i);
        const json_t *tx = json_object_get(stream, "tx");
        g_autofree char *name = pks_text_column(pks_json_get_text(stream, "name"), columns);
        g_string_append_printf(text, "  %s %15s", name, count_text(tx, "frames").text);
        if (has_rate)
            g_string_append_printf(text, " %15s %15s %13s", bps_text(tx, "wire_bps").text,
                                   bps_text(tx, "data_bps").text, pps_text(tx).text);
        g_string_append_c(text, '\n');
    }
    if (shown < json_array_size(streams))
        g_string_append_printf(text, "  and %s more; --csv and --json list them all\n",
                               pks_format_count(json_array_size(streams) - shown).text);
}

static void append_rates(GString *text, const json_t *report)
{
    const json_t *tx = json_object_get(report, "tx");
    double link_bps = pks_json_get_number(report, "link_speed_bps");
    g_string_append_printf(text, "  wire rate   %s", bps_text(tx, "wire_bps").text);
    if (link_bps > 0 && !json_is_true(json_object_get(report, "link_speed_is_nominal")))
        g_string_append_printf(text, " (%.1f%% of %s)", pks_json_get_number(tx, "wire_bps") / link_bps * 100,
                               pks_format_bps(link_bps).text);
    g_string_append_printf(text, "\n  data rate   %s\n  frame rate  %s\n", bps_text(tx, "data_bps").text,
                           pps_text(tx).text);
}

char *pks_tx_text_summary(const json_t *report, size_t max_streams)
{
    const json_t *tx = json_object_get(report, "tx");
    const json_t *streams = json_object_get(report, "streams");
    uint64_t frames = pks_json_get_count(tx, "frames");
    bool has_rate = frames > 1 && pks_json_get_number(report, "duration_s") > 0;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Sent %s frame%s (%s bytes)", pks_format_count(frames).text, plural(frames),
                    count_text(tx, "bytes").text);
    if (has_rate)
        g_string_append_printf(text, " in %s", seconds_text(report, "duration_s").text);
    g_string_append(text, json_is_true(json_object_get(report, "stopped")) ? ", then stopped\n" : "\n");
    if (has_rate)
        append_rates(text, report);
    if (pks_json_get_count(tx, "failed"))
        g_string_append_printf(text, "  failed      %s, dropped by the port\n",
                               count_text(tx, "failed").text);
    if (pks_json_get_count(tx, "skipped"))
        g_string_append_printf(text, "  skipped     %s, too large for the port\n",
                               count_text(tx, "skipped").text);
    if (json_array_size(streams) > 1 && max_streams)
        append_streams(text, streams, max_streams, has_rate);
    return g_string_free(text, false);
}

static const char *faster_ports(const json_t *report)
{
    const char *backend = pks_json_get_text(report, "backend");
    if (g_str_equal(backend, "raw"))
        return "an xdp: or dpdk: port, ";
    if (!g_str_equal(backend, "xdp"))
        return "";
    return g_str_equal(pks_json_get_text(report, "mode"), "copy")
               ? "xdp: on a NIC with zero-copy, a dpdk: port, "
               : "a dpdk: port, ";
}

char *pks_tx_text_shortfall(const json_t *report)
{
    if (!json_is_false(json_object_get(report, "rate_reached")))
        return NULL;
    const json_t *tx = json_object_get(report, "tx");
    const json_t *asked = json_object_get(report, "asked");
    double share = pks_json_get_number(report, "rate_share");
    GString *text = g_string_new("the sender did not reach the rate: ");
    /* A ramp, or streams that come and go, ask for their top rate only part of the time. */
    bool is_peak = pks_json_get_number(asked, "pps") * share > pks_json_get_number(tx, "pps") * 1.05;
    if (json_is_object(asked))
        g_string_append_printf(text, "asked %s%s (%s), ", is_peak ? "up to " : "",
                               bps_text(asked, "wire_bps").text, pps_text(asked).text);
    g_string_append_printf(text, "achieved %s (%s), %s behind schedule", bps_text(tx, "wire_bps").text,
                           pps_text(tx).text,
                           pks_format_duration(pks_json_get_number(report, "behind_ns")).text);
    g_autofree char *advice = pks_shortfall_advice(&(pks_shortfall){
        pks_json_get_count(report, "behind_ns") + pks_json_get_count(report, "caught_up_ns"),
        pks_json_get_count(report, "held_up_ns"), pks_json_get_count(report, "longest_stall_ns"),
        pks_json_get_count(report, "port_full_ns"), pks_json_get_number(asked, "pps"),
        pks_json_get_number(asked, "wire_bps"), faster_ports(report)});
    g_string_append_printf(text, "; %s", advice);
    return g_string_free(text, false);
}
