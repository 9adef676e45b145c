#include "plan/spec.h"

#include <errno.h>
#include <unistd.h>

#include "base/nearest.h"
#include "plan/paths.h"
#include "plan/spec_settings.h"

static void field_clear(gpointer data)
{
    pks_field_spec *field = data;
    g_free(field->key);
    pks_values_clear(&field->values);
    g_clear_pointer(&field->bytes, g_bytes_unref);
}

pks_stream_spec *pks_stream_spec_new_empty(void)
{
    pks_stream_spec *spec = g_new0(pks_stream_spec, 1);
    spec->enabled = true;
    spec->fields = g_array_new(false, false, sizeof(pks_field_spec));
    g_array_set_clear_func(spec->fields, field_clear);
    spec->expectations = g_array_new(false, false, sizeof(pks_expectation));
    spec->rates = g_array_new(false, false, sizeof(pks_rate));
    spec->weight_millionths = PKS_RATE_SCALE;
    spec->max_gap_ns = PKS_FOREVER;
    return spec;
}

void pks_stream_spec_free(pks_stream_spec *spec)
{
    if (!spec)
        return;
    g_free(spec->name);
    g_free(spec->where);
    g_free(spec->capture_path);
    g_clear_pointer(&spec->frame, g_bytes_unref);
    g_array_unref(spec->fields);
    g_array_unref(spec->expectations);
    g_clear_pointer(&spec->payload, pks_payload_free);
    g_clear_pointer(&spec->client_nets, g_array_unref);
    pks_address_map_free(spec->map);
    g_free(spec->size_text);
    pks_values_clear(&spec->sizes);
    g_array_unref(spec->rates);
    g_clear_pointer(&spec->capture.ranges, g_array_unref);
    g_free((char *)spec->capture.filter);
    g_free(spec);
}

static char *describe_place(const pks_plan *plan, const pks_stream *stream, int line)
{
    if (plan->path && line)
        return g_strdup_printf("%s:%d: stream %s", plan->path, line, stream->name);
    return g_strdup_printf("stream %s", stream->name);
}

/* As eht/ip/udp is: it names no file, and its second word is a layer. */
static bool is_misspelt_stack(const char *source, const char *path)
{
    const char *slash = strchr(source, '/');
    return slash && !strchr(source, '.') && pks_stack_looks_like(slash + 1) &&
           !g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool set_source(pks_stream_spec *spec, const pks_plan *plan, const pks_stream *stream, GError **error)
{
    const char *source = stream->source;
    if (!*stream->name)
        return pks_fail_input(error, "the name is empty; give one or leave name= out");
    if (!source || !*source)
        return pks_fail_input(error,
                              "the source is empty; give a layer stack such as eth/ip/udp, or a capture");
    g_autofree char *path = pks_path_resolve(source, pks_path_in_source(source), plan->base_dir);
    if (pks_stack_looks_like(source) || is_misspelt_stack(source, path))
        return pks_stack_parse(source, &spec->stack, error);
    if (g_str_has_suffix(source, ".plan"))
        return pks_fail_input(error, "%s is a plan, not a capture; use pktsmith run", source);
    spec->capture_path = g_steal_pointer(&path);
    return true;
}

bool pks_setting_is_for_captures(const char *key)
{
    static const char *const keys[] = {"speed", "max-gap", "frame",  "filter", "fcs", "pop", "push",
                                       "swap",  "map",     "unique", "split",  "mtu", NULL};
    return g_strv_contains(keys, key);
}

static bool apply_setting(pks_stream_spec *spec, const pks_plan *plan, const pks_entry *entry, GError **error)
{
    if (!spec->capture_path && pks_setting_is_for_captures(entry->key))
        return pks_fail_input(error, "this is for captures, not layer stacks; remove it from this stream");
    const pks_option *setting = pks_option_find(pks_stream_settings, entry->key);
    if (setting && !(setting->commands & pks_plan_kind(plan)))
        return pks_fail_input(error, "this is for pktsmith %s; remove it from this stream",
                              setting->commands & PKS_FOR_TEST ? "test and y1564" : "y1564");
    if (g_str_has_prefix(entry->key, PKS_EXPECT_PREFIX) && !(pks_plan_kind(plan) & PKS_FOR_TESTS))
        return pks_fail_input(
            error, "this is for pktsmith test, rfc2544, y1564 and mtu; remove it from this stream");
    return pks_stream_spec_apply(spec, entry->key, entry->value, plan->base_dir, error);
}

static bool check_combination(const pks_stream_spec *spec, const pks_stream *stream, GError **error)
{
    bool has_burst_gap = pks_entries_get(stream->settings, "burst-gap") != NULL;
    if (spec->burst_frames && !has_burst_gap)
        return pks_fail_input(error, "burst= has no pause; add burst-gap=, such as burst-gap=1ms");
    if (!spec->burst_frames && has_burst_gap)
        return pks_fail_input(error, "burst-gap= has no burst; add burst=, such as burst=100");
    if (spec->segments_oversize && !spec->capture_path)
        return pks_fail_input(error, "oversize=segment is for captures; give a layer stack a smaller size=");
    if (spec->segment_mtu && !spec->segments_oversize)
        return pks_fail_input(error, "mtu= says where to cut super-frames; add oversize=segment");
    if (spec->rates->len > 1 && !spec->step_time_ns)
        return pks_fail_input(error, "several rates make a ramp; add step-time=, such as step-time=5s");
    if (spec->step_time_ns && spec->rates->len <= 1 && !spec->sizes.last_index)
        return pks_fail_input(error, "step-time= has nothing to step; give a range or list, such as "
                                     "rate=1G..40G:1G or size=60..1514:100");
    return true;
}

pks_stream_spec *pks_stream_spec_new(const pks_plan *plan, const pks_stream *stream, GError **error)
{
    g_autoptr(pks_stream_spec) spec = pks_stream_spec_new_empty();
    spec->name = g_strdup(stream->name);
    spec->where = describe_place(plan, stream, stream->line);
    bool has_source = set_source(spec, plan, stream, error);
    for (guint i = 0; has_source && i < stream->settings->len; i++) {
        const pks_entry *entry = stream->settings->pdata[i];
        if (!apply_setting(spec, plan, entry, error)) {
            g_autofree char *place = describe_place(plan, stream, entry->line);
            g_prefix_error(error, "%s: %s: ", place, entry->key);
            return NULL;
        }
    }
    if (!has_source || !check_combination(spec, stream, error)) {
        g_prefix_error(error, "%s: ", spec->where);
        return NULL;
    }
    return g_steal_pointer(&spec);
}

bool pks_plan_check_streams(const pks_plan *plan, GError **error)
{
    for (guint i = 0; i < plan->streams->len; i++) {
        g_autoptr(pks_stream_spec) spec = pks_stream_spec_new(plan, plan->streams->pdata[i], error);
        if (!spec)
            return false;
    }
    return pks_plan_check_names(plan, error);
}

static bool check_capture(const pks_plan *plan, const pks_stream *stream, GError **error)
{
    const char *typed_path = pks_path_in_source(stream->source);
    g_autofree char *path = pks_path_resolve(stream->source, typed_path, plan->base_dir);
    if (!typed_path || access(path, R_OK) == 0)
        return true;
    int cause = errno;
    g_autoptr(pks_stream_spec) spec = pks_stream_spec_new(plan, stream, error);
    if (!spec || !spec->enabled)
        return spec != NULL;
    return pks_fail_input(error, "%s: cannot open %s: %s; check the stream's source", spec->where, path,
                          g_strerror(cause));
}

bool pks_plan_check_captures(const pks_plan *plan, GError **error)
{
    for (guint i = 0; plan->path && i < plan->streams->len; i++)
        if (!check_capture(plan, plan->streams->pdata[i], error))
            return false;
    return true;
}

bool pks_setting_check_key(const char *key, GError **error)
{
    pks_field_ref ref;
    if (pks_option_find(pks_stream_settings, key))
        return true;
    if (g_str_has_prefix(key, PKS_EXPECT_PREFIX))
        return pks_expectation_parse(key, NULL, &(pks_expectation){0}, error);
    if (strpbrk(key, ".@"))
        return pks_field_ref_parse(key, &ref, error);
    if (pks_run_option_find(key))
        return pks_fail_input(
            error, "%s is not a stream's setting; give it as --%s, or under [plan] in a plan", key, key);
    pks_nearest nearest = {.typed = key};
    for (const pks_option *setting = pks_stream_settings; setting->name; setting++)
        pks_nearest_offer(&nearest, setting->name);
    pks_nearest_offer(&nearest, "source");
    for (const pks_proto *const *proto = pks_protos(); *proto; proto++)
        for (size_t i = 0; i < (*proto)->field_count; i++)
            pks_nearest_offer(&nearest, (*proto)->fields[i].name);
    if (nearest.best && strcmp(nearest.best, key) != 0)
        return pks_fail_input(error, "unknown setting '%s'; did you mean %s?", key, nearest.best);
    return pks_fail_input(error, "unknown setting '%s'; see pktsmith send --help and pktsmith fields", key);
}

bool pks_setting_check(const char *key, const char *value, const char *base_dir, GError **error)
{
    g_autoptr(pks_stream_spec) spec = pks_stream_spec_new_empty();
    g_autofree char *lower = g_ascii_strdown(key, -1);
    return pks_setting_check_key(lower, error) && pks_stream_spec_apply(spec, lower, value, base_dir, error);
}

pks_edits pks_spec_edits(const pks_stream_spec *spec)
{
    return (pks_edits){
        .payload = spec->payload,
        .checksums = spec->checksums,
        .pops = spec->pops.count ? &spec->pops : NULL,
        .pushes = spec->pushes.count ? &spec->pushes : NULL,
        .swaps_addresses = spec->swaps_addresses,
        .map = spec->map,
        .will_be_sized = spec->has_sizes,
        .will_be_signed = spec->sign,
        .will_be_renumbered = spec->is_unique,
        .allows_stale = spec->allows_stale,
    };
}

bool pks_spec_patches_replay(const pks_stream_spec *spec)
{
    for (guint i = 0; i < spec->fields->len; i++)
        if (g_array_index(spec->fields, pks_field_spec, i).values.last_index)
            return true;
    return spec->is_unique;
}
