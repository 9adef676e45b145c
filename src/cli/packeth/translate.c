#include "translate.h"

#include <inttypes.h>

#include "base/clock.h"
#include "proto/proto.h"

G_GNUC_PRINTF(3, 4) static void set(GPtrArray *entries, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *value = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pks_entries_set(entries, key, value);
}

/* In the largest of four units, each a thousand times the last, that leaves it whole. */
static pks_text in_units(uint64_t value, const char *const units[4])
{
    size_t unit = 0;
    for (; unit < 3 && value && value % 1000 == 0; unit++)
        value /= 1000;
    pks_text text;
    g_snprintf(text.text, sizeof text.text, "%" PRIu64 "%s", value, units[unit]);
    return text;
}

static pks_text time_text(uint64_t time_ns)
{
    return in_units(time_ns, (const char *const[]){"ns", "us", "ms", "s"});
}

static pks_text rate_text(uint64_t bps)
{
    return in_units(bps, (const char *const[]){"bps", "k", "M", "G"});
}

pks_plan *packeth_plan_new(const packeth_flags *flags)
{
    pks_plan *plan = pks_plan_new();
    pks_entries_set(plan->options, "interface", flags->port);
    uint64_t duration_ns = flags->duration_ns;
    /* A ramp that ends with its first step is no more than a time limit. */
    const packeth_ramp *ramp = flags->mode == PACKETH_RATE_RAMP ? &flags->rates : &flags->sizes;
    if (ramp->step && packeth_ramp_steps(ramp) == 1 && (!duration_ns || flags->step_ns < duration_ns))
        duration_ns = flags->step_ns;
    if (flags->frames)
        set(plan->options, "count", "%" PRIu64, flags->frames);
    if (duration_ns)
        pks_entries_set(plan->options, "duration", time_text(duration_ns).text);
    if (flags->interval_ns != PKS_NS_PER_S)
        pks_entries_set(plan->options, "interval", time_text(flags->interval_ns).text);
    if (flags->mode != PACKETH_ONCE) {
        /* Scripts start a copy for each core, and a counter has to leave in order. */
        pks_entries_set(plan->options, "threads", "1");
        /* The original has no guard, and does its best at a rate above the link's. */
        pks_entries_set(plan->options, "force", "yes");
    }
    return plan;
}

static void set_pace(GPtrArray *settings, const packeth_flags *flags, uint64_t shares)
{
    const packeth_ramp *rates = &flags->rates;
    uint64_t bps = rates->first ? rates->first : flags->data_bps;
    if (packeth_ramp_steps(rates) > 1)
        set(settings, "data-rate", "%s..%s:%s", rate_text(rates->first).text, rate_text(rates->last).text,
            rate_text(rates->step).text);
    else if (bps % shares)
        set(settings, "data-rate", "%" PRIu64 ".%06" PRIu64 "bps", bps / shares,
            bps % shares * PKS_RATE_SCALE / shares);
    else if (bps)
        pks_entries_set(settings, "data-rate", rate_text(bps / shares).text);
    else if (flags->period_ns)
        pks_entries_set(settings, "gap", time_text(flags->period_ns * shares).text);
    else if (flags->mode != PACKETH_ONCE)
        pks_entries_set(settings, "rate", "max");
}

/* packETHcli cuts and marks a frame whatever it holds. */
static void allow_any_frame(pks_stream *stream)
{
    pks_entries_set(stream->settings, "checksums", "known");
}

void packeth_set_shape(pks_stream *stream, const packeth_flags *flags, uint64_t shares)
{
    GPtrArray *settings = stream->settings;
    const packeth_ramp *sizes = &flags->sizes;
    if (packeth_ramp_steps(sizes) > 1)
        set(settings, "size", "%" PRIu64 "..%" PRIu64 ":%" PRIu64, sizes->first, sizes->last, sizes->step);
    else if (sizes->first)
        set(settings, "size", "%" PRIu64, sizes->first);
    if (sizes->first)
        allow_any_frame(stream);
    set_pace(settings, flags, shares);
    if (packeth_ramp_steps(sizes) > 1 || packeth_ramp_steps(&flags->rates) > 1)
        pks_entries_set(settings, "step-time", time_text(flags->step_ns).text);
    if (flags->burst_frames) {
        set(settings, "burst", "%" PRIu64, flags->burst_frames);
        pks_entries_set(settings, "burst-gap", time_text(flags->burst_gap_ns).text);
    }
}

static void set_bytes(pks_stream *stream, uint32_t offset, size_t width, const char *value)
{
    g_autofree char *key =
        width > 1 ? g_strdup_printf("byte@%u:%zu", offset, width) : g_strdup_printf("byte@%u", offset);
    pks_entries_set(stream->settings, key, value);
}

static void set_marker(pks_stream *stream, packeth_marker marker, uint8_t first_count)
{
    /* The built-in text is followed by a zero, for which its terminator serves. */
    size_t width = strlen(marker.text) + marker.is_builtin;
    g_autofree char *digits = pks_hex_format((const uint8_t *)marker.text, width);
    g_autofree char *text = g_strconcat("0x", digits, NULL);
    g_autofree char *counter = g_strdup_printf("%u+1", first_count);
    allow_any_frame(stream);
    set_bytes(stream, marker.text_offset, width, text);
    set_bytes(stream, marker.counter_offset, 1, counter);
}

static pks_stream *add_stream(pks_plan *plan, const packeth_flags *flags, const char *source)
{
    pks_stream *stream = pks_plan_add_stream(plan, NULL, source);
    set(stream->settings, "frame", "%" PRIu64, flags->record);
    packeth_set_shape(stream, flags, 1);
    return stream;
}

pks_fine_ns packeth_period(const packeth_flags *flags, uint64_t size)
{
    return flags->data_bps ? pks_fine_ratio((pks_u128)size * 8 * PKS_NS_PER_S, flags->data_bps)
                           : PKS_FINE_NS(flags->period_ns);
}

uint64_t packeth_frames_in_step(const packeth_flags *flags, uint64_t size)
{
    pks_fine_ns period = packeth_period(flags, size);
    return period ? (uint64_t)((PKS_FINE_NS(flags->step_ns) + period - 1) / period) : 0;
}

void packeth_set_window(pks_stream *stream, uint64_t start_ns, uint64_t frames)
{
    pks_entries_set(stream->settings, "start", time_text(start_ns).text);
    set(stream->settings, "count", "%" PRIu64, frames);
}

/* The built-in marker ends the frame, so each size is a stream of its own, and they take turns. */
static void add_marked_steps(pks_plan *plan, const packeth_flags *flags, const char *source,
                             GPtrArray *warnings)
{
    packeth_flags step = *flags;
    uint8_t count = PACKETH_BUILTIN_FIRST_COUNT;
    pks_entries_set(plan->options, "order", "sequence");
    for (uint64_t size = flags->sizes.first; size <= flags->sizes.last; size += flags->sizes.step) {
        step.sizes = (packeth_ramp){.first = size, .last = size};
        pks_stream *stream = add_stream(plan, &step, source);
        set_marker(stream, packeth_marker_at(flags->marker, (uint32_t)size), count);
        uint64_t frames = packeth_frames_in_step(flags, size);
        count += (uint8_t)frames;
        if (frames) {
            set(stream->settings, "count", "%" PRIu64, frames);
            continue;
        }
        /* Only a ramp gives a stream a time limit of its own. */
        set(stream->settings, "size", "%" PRIu64 ",%" PRIu64, size, size);
        pks_entries_set(stream->settings, "step-time", time_text(flags->step_ns / 2).text);
        pks_warn(warnings,
                 "flat out, the counter of -x starts again with each size, which a receiver may see as a "
                 "sequence error; give a rate, or use -o, -q and -w");
    }
}

bool packeth_add_stored_frame(pks_plan *plan, const packeth_flags *flags, const char *source, GBytes *frame,
                              GPtrArray *warnings, GError **error)
{
    size_t stored_size;
    const uint8_t *bytes = g_bytes_get_data(frame, &stored_size);
    if (stored_size < flags->sizes.last)
        return pks_fail_input(
            error,
            "the frame of %s is %zu bytes, and -s cuts it; end the ramp there, or store a longer frame",
            flags->path, stored_size);
    if (flags->marker.is_builtin && packeth_ramp_steps(&flags->sizes) > 1) {
        add_marked_steps(plan, flags, source, warnings);
        return true;
    }
    pks_stream *stream = add_stream(plan, flags, source);
    if (!flags->marker.text)
        return true;
    uint32_t size = (uint32_t)(flags->sizes.first ? flags->sizes.first : stored_size);
    packeth_marker marker = packeth_marker_at(flags->marker, size);
    if (marker.text_offset + strlen(marker.text) > size || marker.counter_offset >= size)
        return pks_fail_input(error,
                              "the marker or its counter lies beyond the frame's %u bytes; lower -q or -o, "
                              "or send a longer frame",
                              size);
    set_marker(stream, marker,
               marker.is_builtin ? PACKETH_BUILTIN_FIRST_COUNT : bytes[marker.counter_offset]);
    return true;
}
