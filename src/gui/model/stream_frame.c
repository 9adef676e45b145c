#include "model/stream_frame.h"

#include "model/frames.h"
#include "model/plan_ports.h"
#include "model/stream_edits.h"
#include "traffic/render/originals.h"
#include "traffic/replay/replay.h"

/* That of the first trial, where the method chooses it; else 0. */
static uint32_t size_by_method(const pks_plan *plan, const pks_stream *stream)
{
    if (gui_plan_keeps_rates(plan) || pks_entries_get(stream->settings, "size"))
        return 0;
    g_autoptr(pks_plan) trial = pks_plan_new();
    pks_entries_set(trial->options, "command", gui_plan_command(plan));
    pks_entries_set(trial->options, "frames", pks_entries_get(plan->options, "frames"));
    pks_entries_set(trial->options, "tx", "tx");
    pks_entries_set(trial->options, "rx", "rx");
    trial->base_dir = g_strdup(plan->base_dir);
    pks_entries_set(pks_plan_add_stream(trial, NULL, stream->source)->settings, "cir",
                    pks_plan_kind(plan) == PKS_FOR_Y1564 ? "1M" : NULL);
    g_autoptr(pks_config) config = pks_config_new(trial, NULL);
    if (!config)
        return 0;
    const pks_stream_spec *spec = pks_config_stream(config, 0)->spec;
    if (config->command != PKS_FOR_RFC2544)
        return spec->has_sizes ? (uint32_t)spec->sizes.first : 0;
    uint32_t with_fcs = g_array_index(config->method.frame_sizes, uint32_t, 0);
    uint32_t mtu = gui_stream_link(plan, stream).mtu;
    return with_fcs ? with_fcs - PKS_FCS_BYTES : mtu ? mtu + PKS_ETH_HEADER_BYTES : 0;
}

static bool shapes_frames(const char *key)
{
    return (gui_setting_is_content(key) && !g_str_equal(key, "split")) || g_str_equal(key, "sign") ||
           g_str_equal(key, "oversize");
}

/* Among those of its port, which random values go by. Of a stream with copies, that of the first. */
static uint64_t place_of(const pks_plan *plan, const pks_stream *stream)
{
    guint index = 0;
    g_ptr_array_find(plan->streams, stream, &index);
    g_autoptr(pks_plan) whole = plan->ports->len ? pks_plan_copy(plan) : NULL;
    if (whole)
        pks_plan_make_up_ports(whole);
    g_autoptr(pks_config) config = whole ? pks_config_new(whole, NULL) : NULL;
    for (uint32_t port = 0; config && port < config->port_count; port++)
        for (uint32_t i = 0; i < config->ports[port].stream_count; i++)
            if (pks_config_stream(config, config->ports[port].first_stream + i)->written ==
                whole->streams->pdata[index])
                return i;
    uint64_t place = 0;
    for (guint i = 0; i < index; i++)
        place += gui_stream_is_enabled(plan->streams->pdata[i]) &&
                 g_strcmp0(gui_stream_tx_port(plan, plan->streams->pdata[i]),
                           gui_stream_tx_port(plan, stream)) == 0;
    return place;
}

pks_plan *gui_plan_of_frames(const pks_plan *plan, const pks_stream *stream)
{
    pks_plan *alone = pks_plan_new();
    alone->base_dir = g_strdup(plan->base_dir);
    pks_entries_set(alone->options, "seed", pks_entries_get(plan->options, "seed"));
    g_autofree char *skip =
        g_strdup_printf("%" G_GUINT64_FORMAT, pks_plan_whole(plan, "seed-skip") + place_of(plan, stream));
    pks_entries_set(alone->options, "seed-skip", skip);
    pks_stream *copy = pks_plan_add_stream(alone, stream->name, stream->source);
    for (guint i = 0; i < stream->settings->len; i++) {
        const pks_entry *entry = stream->settings->pdata[i];
        if (shapes_frames(entry->key) && !g_str_has_prefix(entry->key, PKS_EXPECT_PREFIX))
            pks_entries_set(copy->settings, entry->key, entry->value);
    }
    uint32_t size = size_by_method(plan, stream);
    g_autofree char *size_text = g_strdup_printf("%u", size);
    if (size)
        pks_entries_set(copy->settings, "size", size_text);
    return alone;
}

bool gui_stream_is_signed(const pks_plan *plan, const pks_stream *stream)
{
    const char *text = pks_entries_get(stream->settings, "sign");
    bool is_asked = false;
    return pks_plan_kind(plan) != PKS_FOR_SEND || (text && pks_parse_flag(text, &is_asked, NULL) && is_asked);
}

/* A replay passes over the fields that one of its frames lacks, where a template would refuse them. */
static void narrow_to(pks_stream *stream, const pks_stream_spec *spec, const pks_record *record)
{
    g_autoptr(pks_frame) captured =
        gui_frame_from_capture(record->bytes, record->captured_bytes, record->size);
    const pks_edits rewraps = {.pops = &spec->pops, .pushes = &spec->pushes};
    g_autoptr(pks_frame) frame = pks_frame_edit(captured->bytes, captured->layout.size, &rewraps, NULL);
    g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, record->number);
    pks_entries_set(stream->settings, "frame", number);
    for (guint i = 0; frame && i < spec->fields->len; i++) {
        const pks_field_spec *field = &g_array_index(spec->fields, pks_field_spec, i);
        pks_place place;
        if (!pks_layout_locate(&frame->layout, frame->bytes, &field->ref, &place))
            pks_entries_set(stream->settings, field->key, NULL);
    }
}

/* Makes a replay's first frame its template, so that compiling reads no further. If there is none,
 * compiling says why. Whether another frame follows is the result. */
static bool pick_first_frame(pks_stream *stream, const pks_stream_spec *spec)
{
    g_autoptr(pks_capture_reader) reader = pks_capture_open(spec->capture_path, &spec->capture, NULL, NULL);
    pks_record record;
    if (!reader || !pks_capture_next(reader, &record, NULL))
        return false;
    narrow_to(stream, spec, &record);
    return pks_capture_next(reader, &record, NULL);
}

pks_stream_spec *gui_stream_spec_to_preview(const pks_plan *plan, const pks_stream *stream, GError **error)
{
    g_autoptr(pks_stream_spec) spec = pks_stream_spec_new(plan, stream, error);
    if (spec && spec->capture_path && pks_replay_is_pipe(spec->capture_path)) {
        pks_fail_input(error, "%s: %s can be read only once, so it cannot be shown; save it as a file",
                       spec->where, pks_capture_name(spec->capture_path));
        return NULL;
    }
    return g_steal_pointer(&spec);
}

static pks_frame *render(pks_program *program, uint64_t number, GError **error)
{
    const pks_frame *first = pks_program_stream_frame(program, 0);
    if (first && !number)
        return gui_frame_copy(first);
    if (!pks_originals_prepare(program, error))
        return NULL;
    g_autoptr(pks_originals) originals = pks_originals_new(program);
    pks_original original = pks_original_make(originals, 0, number, 0);
    if (!original.size) {
        pks_fail_input(error, "this stream has no frame that can be sent");
        return NULL;
    }
    uint32_t size = original.size, head_bytes = MIN(original.head_bytes, size);
    pks_frame *frame = g_new0(pks_frame, 1);
    frame->bytes = memcpy(g_malloc(size), original.head, head_bytes);
    memcpy(frame->bytes + head_bytes, original.body + head_bytes, size - head_bytes);
    if (first) {
        frame->layout = first->layout;
        gui_layout_resize(&frame->layout, size);
    } else {
        pks_dissect(frame->bytes, size, &frame->layout);
    }
    return frame;
}

static void drop_wrong_settings(const pks_plan *alone, pks_stream *stream)
{
    for (guint i = stream->settings->len; i-- > 0;) {
        const pks_entry *entry = stream->settings->pdata[i];
        if (!pks_setting_check(entry->key, entry->value, alone->base_dir, NULL))
            g_ptr_array_remove_index(stream->settings, i);
    }
}

/* A test sends to its receiving port, unless the stream or a gateway says otherwise. */
static void address_to_receiver(pks_stream *copy, const pks_plan *plan, const pks_stream *stream)
{
    const char *receiver = gui_stream_rx_port(plan, stream);
    const char *to = pks_entries_get(stream->settings, "to") ?: "";
    pks_link link = gui_port_link(plan, receiver);
    if (gui_stream_gateway(plan, stream) || pks_entries_get(copy->settings, "eth.dst"))
        return;
    if (strchr(to, ',') || g_ascii_strcasecmp(to, "none") == 0)
        pks_entries_set(copy->settings, "eth.dst", "ff:ff:ff:ff:ff:ff");
    else if (link.has_mac && g_strcmp0(receiver, gui_stream_tx_port(plan, stream)) != 0)
        pks_entries_set(copy->settings, "eth.dst", pks_format_mac(link.mac).text);
}

pks_frame *gui_stream_frame(const pks_plan *plan, const pks_stream *stream, uint64_t number, bool *varies,
                            GError **error)
{
    g_autoptr(pks_plan) alone = gui_plan_of_frames(plan, stream);
    pks_stream *copy = alone->streams->pdata[0];
    drop_wrong_settings(alone, copy);
    if (pks_plan_kind(plan) != PKS_FOR_SEND) {
        pks_entries_set(alone->options, "command", "test");
        pks_entries_set(copy->settings, "sign", "yes");
        address_to_receiver(copy, plan, stream);
    }
    g_autoptr(pks_stream_spec) spec = gui_stream_spec_to_preview(alone, copy, error);
    *varies = number > 0;
    if (!spec)
        return NULL;
    *varies |= pks_spec_patches_replay(spec) || spec->sizes.last_index || spec->segments_oversize;
    if (spec->capture_path && !number && !spec->segments_oversize)
        *varies |= pick_first_frame(copy, spec);

    /* A frame that the port cannot carry can still be looked at and saved. */
    pks_link link = gui_stream_link(plan, stream);
    link.speed_bps = 0;
    if (!spec->size_is_mtu && !spec->segments_oversize)
        link.mtu = 0;
    g_autoptr(pks_program) program = pks_program_compile(alone, &link, NULL, error);
    return program ? render(program, number, error) : NULL;
}
