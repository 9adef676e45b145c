#include "plan/spec_settings.h"

#include <math.h>

#include "plan/options.h"
#include "plan/series.h"

enum {
    LINE_RATE_IPG_BYTES = 12,
    MAX_IPG_BYTES = 1000000000,
    MAX_FACTOR = 1000000,
    MIN_SEGMENT_MTU = 256,
};

static bool parse_positive(const char *text, uint64_t *count, GError **error)
{
    return pks_parse_count(text, count, error) &&
           (*count ||
            pks_fail_input(error, "0 would send nothing; use 1 or more, or loop=forever for no end"));
}

static bool parse_factor(const char *text, uint64_t *millionths, GError **error)
{
    double number;
    if (!pks_parse_number(text, &number, error))
        return false;
    *millionths = number <= MAX_FACTOR ? (uint64_t)llround(number * PKS_RATE_SCALE) : 0;
    return *millionths || pks_fail_input(error, "'%s' is out of range; use 0.000001 to %d", text, MAX_FACTOR);
}

static bool claim_pace(pks_stream_spec *spec, pks_pace_kind pace, GError **error)
{
    if (spec->pace != PKS_PACE_UNSET || spec->speed_millionths)
        return pks_fail_input(error,
                              "the pace is set twice; keep one of rate=, data-rate=, gap=, ipg= and speed=");
    spec->pace = pace;
    return true;
}

static bool set_rate(pks_stream_spec *spec, const char *text, GError **error)
{
    return claim_pace(spec, PKS_PACE_RATE, error) && pks_rates_parse(text, spec->rates, error);
}

static bool set_data_rate(pks_stream_spec *spec, const char *text, GError **error)
{
    if (!claim_pace(spec, PKS_PACE_DATA_RATE, error) || !pks_rates_parse(text, spec->rates, error))
        return false;
    for (guint i = 0; i < spec->rates->len; i++)
        if (g_array_index(spec->rates, pks_rate, i).unit != PKS_RATE_BITS)
            return pks_fail_input(error, "'%s' is not a bit rate; use rate= for pps, %% and max", text);
    return true;
}

static bool set_gap(pks_stream_spec *spec, const char *text, GError **error)
{
    if (!pks_parse_gap(text, &spec->gap, error))
        return false;
    return spec->gap ? claim_pace(spec, PKS_PACE_GAP, error) : set_rate(spec, "max", error);
}

static bool set_ipg(pks_stream_spec *spec, const char *text, GError **error)
{
    if (!claim_pace(spec, PKS_PACE_IPG, error) || !pks_parse_count(text, &spec->ipg_bytes, error))
        return false;
    return (spec->ipg_bytes >= LINE_RATE_IPG_BYTES && spec->ipg_bytes <= MAX_IPG_BYTES) ||
           pks_fail_input(error, "'%s' is out of range; use %d bytes, which is line rate, to %d", text,
                          LINE_RATE_IPG_BYTES, MAX_IPG_BYTES);
}

static bool set_speed(pks_stream_spec *spec, const char *text, GError **error)
{
    if (g_ascii_strcasecmp(text, "max") == 0)
        return set_rate(spec, text, error);
    return claim_pace(spec, PKS_PACE_UNSET, error) && parse_factor(text, &spec->speed_millionths, error);
}

static bool set_size(pks_stream_spec *spec, const char *text, GError **error)
{
    spec->size_text = g_strdup(text);
    return pks_sizes_parse(text, spec, error);
}

static bool set_step_time(pks_stream_spec *spec, const char *text, GError **error)
{
    return pks_parse_duration(text, &spec->step_time_ns, error) &&
           (spec->step_time_ns || pks_fail_input(error, "a step cannot last 0; use a time such as 5s"));
}

static bool set_burst(pks_stream_spec *spec, const char *text, GError **error)
{
    return parse_positive(text, &spec->burst_frames, error);
}

static bool set_burst_gap(pks_stream_spec *spec, const char *text, GError **error)
{
    return pks_parse_gap(text, &spec->burst_gap, error);
}

static bool set_count(pks_stream_spec *spec, const char *text, GError **error)
{
    return parse_positive(text, &spec->count, error);
}

static bool set_loop(pks_stream_spec *spec, const char *text, GError **error)
{
    spec->loops = PKS_FOREVER;
    if (g_ascii_strcasecmp(text, "forever") == 0)
        return true;
    if (!g_ascii_isdigit(*text))
        return pks_fail_input(error, "'%s' is not a number of passes, or forever", text);
    return parse_positive(text, &spec->loops, error);
}

static bool set_loop_gap(pks_stream_spec *spec, const char *text, GError **error)
{
    return pks_parse_duration(text, &spec->loop_gap_ns, error);
}

static bool set_start(pks_stream_spec *spec, const char *text, GError **error)
{
    spec->has_start = true;
    return pks_parse_duration(text, &spec->start_ns, error);
}

static bool set_divide(pks_stream_spec *spec, const char *text, GError **error)
{
    return pks_parse_count(text, &spec->rate_divisor, error) &&
           (spec->rate_divisor - 1 < PKS_MAX_STREAMS ||
            pks_fail_input(error, "'%s' is out of range; use 1 to %d", text, PKS_MAX_STREAMS));
}

static bool set_weight(pks_stream_spec *spec, const char *text, GError **error)
{
    return parse_factor(text, &spec->weight_millionths, error);
}

static bool set_max_gap(pks_stream_spec *spec, const char *text, GError **error)
{
    return pks_parse_duration(text, &spec->max_gap_ns, error);
}

static bool set_frame(pks_stream_spec *spec, const char *text, GError **error)
{
    spec->capture.ranges = g_array_new(false, false, sizeof(pks_frame_range));
    return pks_frame_ranges_parse(text, spec->capture.ranges, error);
}

static bool set_enabled(pks_stream_spec *spec, const char *text, GError **error)
{
    return pks_parse_flag(text, &spec->enabled, error);
}

static bool set_sign(pks_stream_spec *spec, const char *text, GError **error)
{
    return pks_parse_flag(text, &spec->sign, error);
}

static bool set_swap(pks_stream_spec *spec, const char *text, GError **error)
{
    return pks_parse_flag(text, &spec->swaps_addresses, error);
}

static bool set_pop(pks_stream_spec *spec, const char *text, GError **error)
{
    return pks_pops_parse(text, &spec->pops, error);
}

static bool set_push(pks_stream_spec *spec, const char *text, GError **error)
{
    return pks_pushes_parse(text, &spec->pushes, error);
}

static bool set_map(pks_stream_spec *spec, const char *text, GError **error)
{
    spec->map = pks_address_map_parse(text, error);
    return spec->map != NULL;
}

static bool set_unique(pks_stream_spec *spec, const char *text, GError **error)
{
    return pks_parse_flag(text, &spec->is_unique, error);
}

static bool set_split(pks_stream_spec *spec, const char *text, GError **error)
{
    spec->client_nets = g_array_new(false, false, sizeof(pks_prefix));
    if (g_ascii_strcasecmp(text, "auto") == 0)
        return true;
    g_auto(GStrv) nets = g_strsplit(*text ? text : ",", ",", PKS_MAX_MAP_RULES);
    for (char **net = nets; *net; net++) {
        pks_prefix prefix;
        if (!pks_prefix_parse(g_strstrip(*net), &prefix, NULL) ||
            (prefix.address_bytes != 4 && prefix.address_bytes != 16))
            return pks_fail_input(
                error, "'%s' is not an IP network; give the clients' as 198.18.0.0/16, or auto", *net);
        g_array_append_val(spec->client_nets, prefix);
    }
    return true;
}

static bool set_mtu(pks_stream_spec *spec, const char *text, GError **error)
{
    uint64_t mtu;
    if (!pks_parse_count(text, &mtu, error))
        return false;
    spec->segment_mtu = (uint32_t)mtu;
    return (mtu >= MIN_SEGMENT_MTU && mtu <= PKS_MAX_FRAME_BYTES) ||
           pks_fail_input(error, "'%s' is out of range; use %d to %d", text, MIN_SEGMENT_MTU,
                          PKS_MAX_FRAME_BYTES);
}

static const struct {
    const char *key;
    bool (*set)(pks_stream_spec *spec, const char *text, GError **error);
} SETTERS[] = {
    {"enabled", set_enabled},
    {"size", set_size},
    {"rate", set_rate},
    {"data-rate", set_data_rate},
    {"gap", set_gap},
    {"ipg", set_ipg},
    {"step-time", set_step_time},
    {"burst", set_burst},
    {"burst-gap", set_burst_gap},
    {"count", set_count},
    {"loop", set_loop},
    {"loop-gap", set_loop_gap},
    {"start", set_start},
    {"speed", set_speed},
    {"weight", set_weight},
    {"max-gap", set_max_gap},
    {"frame", set_frame},
    {"sign", set_sign},
    {"divide", set_divide},
    {"swap", set_swap},
    {"pop", set_pop},
    {"push", set_push},
    {"map", set_map},
    {"unique", set_unique},
    {"mtu", set_mtu},
    {"split", set_split},
};

/* For the settings that their row's kind checks in full. */
static void set_checked_word(pks_stream_spec *spec, const char *key, const char *text)
{
    g_autofree char *word = g_ascii_strdown(text, -1);
    bool keeps = strcmp(word, "keep") == 0;
    if (strcmp(key, "filter") == 0)
        spec->capture.filter = g_strdup(text);
    else if (strcmp(key, "oversize") == 0 && strcmp(word, "segment") == 0)
        spec->segments_oversize = true;
    else if (strcmp(key, "oversize") == 0)
        spec->skip_oversize = strcmp(word, "skip") == 0;
    else if (strcmp(key, "checksums") == 0 && strcmp(word, "known") == 0)
        spec->allows_stale = true;
    else if (strcmp(key, "checksums") == 0 && strcmp(word, "auto") != 0)
        spec->checksums = keeps ? PKS_CHECKSUMS_KEEP : PKS_CHECKSUMS_FIX;
    else if (strcmp(key, "fcs") == 0 && strcmp(word, "auto") != 0)
        spec->capture.fcs = keeps ? PKS_FCS_KEEP : PKS_FCS_STRIP;
}

static bool is_same_field(const pks_field_ref *a, const pks_field_ref *b)
{
    if (a->field || b->field)
        return a->field == b->field && a->nth == b->nth;
    return a->place.bit_offset == b->place.bit_offset && a->place.bit_width == b->place.bit_width;
}

static bool add_field(pks_stream_spec *spec, const char *key, const char *value, GError **error)
{
    pks_field_spec field = {0};
    if (!pks_field_ref_parse(key, &field.ref, error))
        return false;
    for (guint i = 0; i < spec->fields->len; i++) {
        const pks_field_spec *earlier = &g_array_index(spec->fields, pks_field_spec, i);
        if (is_same_field(&earlier->ref, &field.ref))
            return pks_fail_input(error, "this is the same field as %s; keep one", earlier->key);
    }
    if (!pks_values_parse(&field.ref, value, &field.values, &field.bytes, error))
        return false;
    field.key = g_strdup(key);
    g_array_append_val(spec->fields, field);
    return true;
}

static bool add_expectation(pks_stream_spec *spec, const char *key, const char *value, GError **error)
{
    pks_expectation expectation;
    if (!pks_expectation_parse(key, value, &expectation, error))
        return false;
    g_array_append_val(spec->expectations, expectation);
    return true;
}

bool pks_stream_spec_apply(pks_stream_spec *spec, const char *key, const char *value, const char *base_dir,
                           GError **error)
{
    const pks_option *setting = pks_option_find(pks_stream_settings, key);
    if (g_str_has_prefix(key, PKS_EXPECT_PREFIX))
        return add_expectation(spec, key, value, error);
    if (!setting)
        return add_field(spec, key, value, error);
    if (strcmp(key, "payload") == 0) {
        spec->payload = pks_payload_parse(value, base_dir, error);
        return spec->payload != NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(SETTERS); i++)
        if (strcmp(SETTERS[i].key, key) == 0)
            return SETTERS[i].set(spec, value, error);
    if (!pks_option_check(setting, value, error))
        return false;
    set_checked_word(spec, key, value);
    return true;
}
