/* What each command asks of a stream. */
#include "plan/config/config_parts.h"
#include "plan/spec_edit.h"

enum {
    SERVICE_FRAME_BYTES = 508 /* 512 with the FCS */
};

/* The first of `keys` that the stream gives, or NULL. */
static const char *given_key(const pks_stream_config *stream, const char *const *keys)
{
    while (*keys && !pks_entries_get(stream->written->settings, *keys))
        keys++;
    return *keys;
}

static const char *pace_key(const pks_stream_config *stream)
{
    return given_key(stream, (const char *const[]){"rate", "data-rate", "gap", "ipg", NULL});
}

static const char *timing_key(const pks_stream_config *stream)
{
    return given_key(stream,
                     (const char *const[]){"count", "loop", "speed", "start", "step-time", "burst", NULL});
}

static bool check_source(const pks_config *config, const pks_stream_spec *spec, GError **error)
{
    const char *path = spec->capture_path;
    bool is_read_once = !config->sending.is_test && !config->has_named_ports && !*config->ports->host;
    if (!is_read_once && path &&
        (g_str_equal(path, "-") ||
         (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))))
        return pks_fail_input(error,
                              "%s: %s is not a plain file, and it is read more than once here; save it first",
                              spec->where, path);
    return true;
}

/* An outage is timed by the frames that it takes. */
static bool check_evenness(const pks_stream_config *stream, GError **error)
{
    const char *key = given_key(stream, (const char *const[]){"step-time", "burst", "loop-gap", NULL});
    bool keeps_recorded_time = stream->spec->capture_path && !stream->spec->pace;
    return !stream->limits.outage_ns || (!key && !keeps_recorded_time) ||
           pks_fail_input(error, "%s: --max-outage needs an even rate; %s %s=", stream->spec->where,
                          key ? "leave out" : "add", key ? key : "rate");
}

static bool fit_to_rfc2544(const pks_stream_config *stream, GError **error)
{
    const char *key = timing_key(stream) ?: stream->spec->has_sizes ? "size" : pace_key(stream);
    return !key || pks_fail_input(error,
                                  "stream %s: rfc2544 sets sizes and timing itself; leave %s= out, and use "
                                  "--frames (which counts the FCS too), --rate and --trial",
                                  stream->written->name, key);
}

static double setting_bps(const pks_stream_config *stream, const char *key)
{
    const char *text = pks_entries_get(stream->written->settings, key);
    uint64_t bps;
    return text && pks_parse_bit_rate(text, &bps, NULL) ? (double)bps : 0;
}

static bool fit_to_mtu(const pks_stream_config *stream, GError **error)
{
    const char *name = stream->written->name;
    const char *key = timing_key(stream) ?: stream->spec->has_sizes ? "size" : pace_key(stream);
    if (stream->spec->capture_path)
        return pks_fail_input(
            error, "stream %s: mtu makes its own frames; give a layer stack such as eth/ip/udp", name);
    if (!stream->to)
        return pks_fail_input(error, "stream %s has to=none, so it has no path to measure; leave it out",
                              name);
    return !key ||
           pks_fail_input(
               error,
               "stream %s: mtu sets sizes and timing itself; leave %s= out, and use --up-to or --min-mtu",
               name, key);
}

static uint64_t setting_bytes(const pks_stream_config *stream, const char *key)
{
    const char *text = pks_entries_get(stream->written->settings, key);
    uint64_t bytes;
    return text && pks_parse_bytes(text, &bytes, NULL) ? bytes : 0;
}

static bool read_burst_sizes(pks_stream_config *stream, GError **error)
{
    stream->cbs_bytes = setting_bytes(stream, "cbs");
    stream->ebs_bytes = setting_bytes(stream, "ebs");
    const char *missing = !stream->cbs_bytes ? "cbs" : stream->eir_bps == 0 ? "eir" : NULL;
    return !stream->ebs_bytes || !missing ||
           pks_fail_input(error, "service %s has ebs= and no %s=; give both, or leave ebs= out",
                          stream->written->name, missing);
}

static bool fit_to_y1564(pks_stream_config *stream, GError **error)
{
    const char *name = stream->written->name;
    bool has_terms = pks_entries_get(stream->written->settings, "cir");
    if (timing_key(stream))
        return pks_fail_input(
            error, "service %s: y1564 sets the timing itself; leave %s= out, and use --trial and --duration",
            name, timing_key(stream));
    if (has_terms && pace_key(stream))
        return pks_fail_input(error, "service %s has both cir= and %s=; keep cir=", name, pace_key(stream));
    if (!has_terms && !pace_key(stream))
        return pks_fail_input(error, "service %s has no committed rate; add one such as cir=100M", name);
    stream->cir_bps = setting_bps(stream, "cir");
    stream->eir_bps = setting_bps(stream, "eir");
    if (!stream->spec->capture_path && !stream->spec->has_sizes)
        pks_spec_set_size(stream->spec, SERVICE_FRAME_BYTES);
    return read_burst_sizes(stream, error);
}

bool pks_config_fit_stream(const pks_config *config, pks_stream_config *stream, GError **error)
{
    stream->spec->sign |= config->sending.is_test;
    stream->has_test_sources =
        g_strcmp0(pks_entries_get(stream->written->settings, "ip.src"), PKS_TEST_SOURCES) == 0;
    if (!check_source(config, stream->spec, error) ||
        !pks_limits_read(stream->written->settings, &stream->limits, error) || !check_evenness(stream, error))
        return false;
    if (config->command == PKS_FOR_MTU)
        return fit_to_mtu(stream, error);
    /* One that must not arrive is tried apart, as `test` would. */
    if (!stream->to)
        return true;
    return config->command == PKS_FOR_RFC2544
               ? fit_to_rfc2544(stream, error)
               : config->command != PKS_FOR_Y1564 || fit_to_y1564(stream, error);
}
