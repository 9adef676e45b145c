#include "report/acceptance/acceptance_tables.h"

#include <math.h>

#include "base/units.h"

const pks_column pks_throughput_columns[] = {
    {"Frame size", "frame_size", PKS_CELL_BYTES},
    {"Frame rate", "pps", PKS_CELL_PPS},
    {"Theoretical", "theoretical_pps", PKS_CELL_PPS},
    {"Wire rate", "wire_bps", PKS_CELL_BPS},
    {"Of line rate", "percent_of_line", PKS_CELL_PERCENT},
    {"Limited by", "limited_by", PKS_CELL_WORD},
    {0},
};

const pks_column pks_latency_columns[] = {
    {"Frame size", "frame_size", PKS_CELL_BYTES},
    {"Wire rate", "wire_bps", PKS_CELL_BPS},
    {"Trials", "trials", PKS_CELL_COUNT},
    {"Min", "latency_ns.min", PKS_CELL_NS},
    {"Mean", "latency_ns.mean", PKS_CELL_NS},
    {"99%", "latency_ns.p99", PKS_CELL_NS},
    {"Max", "latency_ns.max", PKS_CELL_NS},
    {"Mean jitter", "jitter_ns.mean", PKS_CELL_NS},
    {"Lost", "lost", PKS_CELL_FAULTS},
    {0},
};

const pks_column pks_frame_loss_columns[] = {
    {"Frame size", "frame_size", PKS_CELL_BYTES},
    {"Offered", "wire_bps", PKS_CELL_BPS},
    {"Of line rate", "percent_of_line", PKS_CELL_PERCENT},
    {"Sent", "sent", PKS_CELL_COUNT},
    {"Lost", "lost", PKS_CELL_FAULTS},
    {"Loss", "loss_percent", PKS_CELL_PERCENT},
    {"Limited by", "limited_by", PKS_CELL_WORD},
    {0},
};

const pks_column pks_back_to_back_columns[] = {
    {"Frame size", "frame_size", PKS_CELL_BYTES}, {"Burst rate", "wire_bps", PKS_CELL_BPS},
    {"Searches", "searches", PKS_CELL_COUNT},     {"Mean", "mean_frames", PKS_CELL_COUNT},
    {"Min", "min_frames", PKS_CELL_COUNT},        {"Max", "max_frames", PKS_CELL_COUNT},
    {"Std dev", "stddev_frames", PKS_CELL_COUNT}, {"Buffer", "corrected_buffer_ns", PKS_CELL_NS},
    {"Limited by", "limited_by", PKS_CELL_WORD},  {0},
};

const pks_column pks_recovery_columns[] = {
    {"Frame size", "frame_size", PKS_CELL_BYTES},
    {"Overload", "wire_bps", PKS_CELL_BPS},
    {"Lost", "lost", PKS_CELL_COUNT},
    {"Recovery time", "recovery_ns", PKS_CELL_NS},
    {0},
};

const pks_column pks_reset_columns[] = {
    {"Frame size", "frame_size", PKS_CELL_BYTES},
    {"Rate", "wire_bps", PKS_CELL_BPS},
    {"Lost", "lost", PKS_CELL_COUNT},
    {"Reset time", "reset_ns", PKS_CELL_NS},
    {0},
};

const pks_column pks_outage_columns[] = {
    {"From", "start_s", PKS_CELL_ELAPSED},    {"For", "duration_ns", PKS_CELL_NS},
    {"Flows", "flows", PKS_CELL_COUNT},       {"Lost", "lost", PKS_CELL_COUNT},
    {"Allowed", "allowed", PKS_CELL_ALLOWED}, {0},
};

const pks_column pks_event_columns[] = {
    {"Time", "time_s", PKS_CELL_ELAPSED},
    {"Event", "what", PKS_CELL_TEXT},
    {0},
};

const pks_column pks_step_columns[] = {
    {"Step", "step", PKS_CELL_TEXT},
    {"Direction", "direction", PKS_CELL_WORD},
    {"Offered", "offered_bps", PKS_CELL_BPS},
    {"Received", "received_bps", PKS_CELL_BPS},
    {"Sustained", "sustained_bps", PKS_CELL_BPS},
    {"At least", "limits.least_bps", PKS_CELL_BPS},
    {"At most", "allowed_bps", PKS_CELL_BPS},
    {"Burst bytes", "burst_bytes", PKS_CELL_COUNT},
    {"Verdict", "verdict", PKS_CELL_VERDICT},
    {0},
};

pks_step_quality pks_step_quality_of(const json_t *report)
{
    static const struct {
        const char *percentile;
        pks_column latency, pdv;
    } shown[] = {
        {"99", {"Latency 99%", "latency_ns.p99", PKS_CELL_NS}, {"PDV 99%", "pdv_ns.p99", PKS_CELL_NS}},
        {"99.9",
         {"Latency 99.9%", "latency_ns.p99_9", PKS_CELL_NS},
         {"PDV 99.9%", "pdv_ns.p99_9", PKS_CELL_NS}},
        {"50", {"Median latency", "latency_ns.p50", PKS_CELL_NS}, {"Median PDV", "pdv_ns.p50", PKS_CELL_NS}},
        {"100", {"Max latency", "latency_ns.max", PKS_CELL_NS}, {"Max PDV", "pdv_ns.max", PKS_CELL_NS}},
    };
    const json_t *setup = json_object_get(report, "setup");
    size_t latency = 0, pdv = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++) {
        latency = g_str_equal(shown[i].percentile, pks_json_get_text(setup, "percentile")) ? i : latency;
        pdv = g_str_equal(shown[i].percentile, pks_json_get_text(setup, "pdv_percentile")) ? i : pdv;
    }
    return (pks_step_quality){{
        {"Step", "step", PKS_CELL_TEXT},
        {"Direction", "direction", PKS_CELL_WORD},
        {"Loss", "loss_percent", PKS_CELL_PERCENT},
        {"Limit", "limits.loss_percent", PKS_CELL_PERCENT},
        shown[latency].latency,
        {"Limit", "limits.latency_ns", PKS_CELL_NS},
        {"Jitter 99%", "jitter_ns.p99", PKS_CELL_NS},
        shown[pdv].pdv,
        {"Limit", "limits.pdv_ns", PKS_CELL_NS},
        {"Available", "availability_percent", PKS_CELL_PERCENT},
        {"Limit", "limits.availability_percent", PKS_CELL_PERCENT},
    }};
}

const pks_column pks_control_columns[] = {
    {"Protocol", "protocol", PKS_CELL_TEXT},       {"Direction", "direction", PKS_CELL_WORD},
    {"Destination", "destination", PKS_CELL_TEXT}, {"Sent", "sent", PKS_CELL_COUNT},
    {"Received", "received", PKS_CELL_COUNT},      {"Outcome", "outcome", PKS_CELL_WORD},
    {"Verdict", "verdict", PKS_CELL_VERDICT},      {0},
};

const pks_column pks_path_columns[] = {
    {"Stream", "name", PKS_CELL_TEXT},
    {"Direction", "direction", PKS_CELL_WORD},
    {"Largest frame", "max_frame_bytes", PKS_CELL_BYTES},
    {"MTU", "mtu", PKS_CELL_BYTES},
    {"Limited by", "limited_by", PKS_CELL_WORD},
    {"Larger frames", "larger_frames", PKS_CELL_WORD},
    {"Verdict", "verdict", PKS_CELL_VERDICT},
    {0},
};

const json_t *pks_json_at(const json_t *object, const char *path)
{
    const char *dot = strchr(path, '.');
    return dot ? json_object_get(json_object_getn(object, path, (size_t)(dot - path)), dot + 1)
               : json_object_get(object, path);
}

bool pks_column_is_used(const pks_column *column, const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *value = pks_json_at(json_array_get(rows, i), column->path);
        bool is_usual =
            g_str_equal(column->path, "direction") && !g_strcmp0(json_string_value(value), "forward");
        if (value && !json_is_null(value) && !is_usual)
            return true;
    }
    return false;
}

bool pks_column_is_figures(const pks_column *column)
{
    return column->kind >= PKS_CELL_COUNT;
}

static char *elapsed_text(double seconds)
{
    long ms = lround(1000 * CLAMP(seconds, 0, 1e9));
    return g_strdup_printf("%ld:%02ld:%02ld.%03ld", ms / 3600000, ms / 60000 % 60, ms / 1000 % 60, ms % 1000);
}

char *pks_cell_text(const json_t *value, pks_cell_kind kind)
{
    if (kind == PKS_CELL_ALLOWED)
        return g_strdup(json_is_true(value) ? "yes" : "no");
    if (kind == PKS_CELL_ELAPSED && json_is_number(value))
        return elapsed_text(json_number_value(value));
    if (kind < PKS_CELL_COUNT) {
        char *text =
            g_strdup(json_is_string(value) && json_string_length(value) ? json_string_value(value) : "-");
        return kind == PKS_CELL_WORD ? g_strdelimit(text, "_", ' ') : text;
    }
    if (!json_is_number(value))
        return g_strdup("-");
    double number = json_number_value(value), size = fmin(fabs(number), 0x1p63);
    if (kind == PKS_CELL_DECIMAL)
        return g_strdup_printf("%g", number);
    if (kind == PKS_CELL_PERCENT)
        return g_strdup_printf(size >= 1 ? "%.2f%%" : "%.3g%%", number);
    uint64_t whole =
        json_is_integer(value) && number >= 0 ? (uint64_t)json_integer_value(value) : (uint64_t)round(size);
    pks_text text = kind == PKS_CELL_BPS   ? pks_format_bps(size)
                    : kind == PKS_CELL_PPS ? pks_format_pps(size)
                    : kind == PKS_CELL_NS  ? pks_format_duration(size)
                                           : pks_format_count(whole);
    if (kind == PKS_CELL_BYTES)
        return g_strdup_printf("%" G_GUINT64_FORMAT, whole);
    return g_strconcat(number < 0 ? "-" : "", text.text, NULL);
}

char *pks_direction_text(const json_t *row)
{
    const char *direction = pks_json_get_text(row, "direction"), *to = pks_json_get_text(row, "to");
    return *to && g_str_equal(direction, pks_json_get_text(row, "from"))
               ? g_strconcat(direction, " → ", to, NULL)
               : g_strdup(direction);
}

char *pks_column_text(const pks_column *column, const json_t *row)
{
    return g_str_equal(column->path, "direction") && json_object_get(row, "to")
               ? pks_direction_text(row)
               : pks_cell_text(pks_json_at(row, column->path), column->kind);
}

bool pks_report_is_unfinished(const json_t *report)
{
    return json_is_true(json_object_get(report, "unfinished"));
}

const char *pks_verdict_headline(const json_t *report)
{
    if (pks_report_is_unfinished(report))
        return "UNFINISHED";
    const char *verdict = pks_json_get_text(report, "verdict");
    if (g_str_equal(verdict, "pass") && json_is_null(json_object_get(report, "min_mtu")))
        return "MEASURED";
    if (g_str_equal(verdict, "pass"))
        return g_str_equal(pks_json_get_text(report, "command"), "rfc2544") ? "MEASURED" : "PASS";
    return g_str_equal(verdict, "fail") ? "FAIL" : "INCONCLUSIVE";
}

char *pks_service_terms_text(const json_t *service)
{
    static const char *const sizes[][2] = {{"CBS", "cbs_bytes"}, {"EBS", "ebs_bytes"}};
    GString *text = g_string_new(NULL);
    g_string_printf(text, "CIR %s, EIR %s", pks_format_bps(pks_json_get_number(service, "cir_bps")).text,
                    pks_format_bps(pks_json_get_number(service, "eir_bps")).text);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        if (pks_json_get_count(service, sizes[i][1]))
            g_string_append_printf(text, ", %s %s bytes", sizes[i][0],
                                   pks_format_count(pks_json_get_count(service, sizes[i][1])).text);
    return g_string_free(text, false);
}
