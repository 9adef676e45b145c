#include "agent/testbed.h"

#include "agent/addressing.h"
#include "agent/probe_frames.h"
#include "engine/neighbour.h"
#include "plan/spec_edit.h"
#include "traffic/render/originals.h"

enum {
    EXPERIMENTAL_ETHERTYPE = 0x88b5
};

static void clear_event(void *event)
{
    g_free(((pks_event *)event)->what);
}

GArray *pks_events_new(void)
{
    GArray *events = g_array_new(false, false, sizeof(pks_event));
    g_array_set_clear_func(events, clear_event);
    return events;
}

void pks_snapshot_clear(pks_snapshot *snapshot)
{
    g_free(snapshot->tx);
    pks_sent_free(snapshot->sent);
    g_clear_pointer(&snapshot->rx, g_ptr_array_unref);
    g_clear_pointer(&snapshot->events, g_array_unref);
    *snapshot = (pks_snapshot){0};
}

void pks_testbed_init(pks_testbed *bed, pks_config *config, GPtrArray *warnings)
{
    *bed = (pks_testbed){.config = config,
                         .warnings = warnings,
                         .strings = g_string_chunk_new(256),
                         .arrivals = g_array_new(false, true, sizeof(pks_endpoints))};
    for (uint32_t i = 0; i < config->port_count; i++)
        bed->ends[i] = (pks_end){.config = &config->ports[i],
                                 .index = i,
                                 .direction = config->has_named_ports ? config->ports[i].name
                                              : i                     ? "reverse"
                                                                      : "forward"};
}

void pks_testbed_clear(pks_testbed *bed)
{
    PKS_FOR_EACH_END (end, bed) {
        pks_snapshot_clear(&end->snapshot);
        pks_program_free(end->content);
        json_decref(end->findings);
        json_decref(end->hardware);
        g_free(end->next_hops);
    }
    g_string_chunk_free(bed->strings);
    g_array_unref(bed->arrivals);
}

static bool compile(pks_testbed *bed, pks_end *end, GError **error)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new();
    for (uint32_t i = 0; i < end->config->stream_count; i++) {
        g_ptr_array_add(specs, pks_end_stream(bed, end, i)->spec);
        if (end->content_frame_bytes)
            pks_spec_set_size(specs->pdata[i], end->content_frame_bytes);
    }
    pks_program_free(end->content);
    end->content = pks_program_compile_content(specs, &bed->config->sending, end->config->gateways->len,
                                               &end->info.link, bed->warnings, error);
    return end->content;
}

/* Which IP addresses a stream has shows only in its frames, so one that needs any is compiled twice. */
static bool update_content(pks_testbed *bed, pks_end *end, uint32_t frame_bytes, GError **error)
{
    bool is_new = !end->is_addressed, is_way_back = pks_end_is_way_back(bed, end), has_changed = false;
    if (is_new && is_way_back && !update_content(bed, bed->ends, frame_bytes, error))
        return false;
    if (is_new)
        (is_way_back ? pks_address_way_back : pks_address_macs)(bed, end);
    end->is_addressed = !is_new || is_way_back;
    if (!end->content || frame_bytes != end->content_frame_bytes) {
        end->content_frame_bytes = frame_bytes;
        if (!compile(bed, end, error))
            return false;
    }
    if (!end->is_addressed && !pks_address_ips(bed, end, &has_changed, error))
        return false;
    end->is_addressed = true;
    if (pks_config_is_loop(bed->config) && end->info.blind_spots & PKS_PRUNES_OWN_SOURCE &&
        !end->avoids_own_source) {
        pks_avoid_own_source(bed, end);
        has_changed = end->avoids_own_source = true;
    }
    if (is_way_back && bed->has_new_arrivals) {
        pks_address_replies(bed, end);
        bed->has_new_arrivals = false;
        has_changed = true;
    }
    if (has_changed && !compile(bed, end, error))
        return false;
    for (uint32_t i = 0; end->next_hops && i < end->config->stream_count; i++) {
        uint8_t mac[PKS_MAC_BYTES];
        pks_bits_set(mac, (pks_place){0, 48}, end->next_hops[i] & pks_bits_mask(48));
        if (end->next_hops[i])
            pks_program_set_destination(end->content, i, mac);
    }
    return true;
}

GBytes *pks_stream_link_header(pks_program *program, uint32_t stream)
{
    const pks_frame *frame = pks_program_stream_frame(program, stream);
    g_autoptr(pks_originals) originals = frame ? NULL : pks_originals_new(program);
    pks_original first = frame ? (pks_original){.head = frame->bytes, .size = frame->layout.size}
                               : pks_original_get(originals, stream, 0, 0);
    return first.size ? g_bytes_new(first.head,
                                    PKS_ETH_TYPE_OFFSET +
                                        pks_vlans_of_frame(first.head, first.size).count * PKS_VLAN_TAG_BYTES)
                      : NULL;
}

/* With the EtherType for experiments, they take nothing from a policer of the stream's own traffic, and no
 * host answers them. */
static pks_program *bare_program(pks_testbed *bed, pks_end *end, const pks_load *load, GError **error)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func((GDestroyNotify)pks_stream_spec_free);
    if (!pks_originals_prepare(end->content, error))
        return NULL;
    for (uint32_t i = 0; i < end->config->stream_count; i++) {
        if (load->stream_pps && load->stream_pps[i] == 0)
            continue;
        g_autoptr(GBytes) header = pks_stream_link_header(end->content, i);
        uint8_t frame[PKS_MIN_FRAME_BYTES] = {0};
        if (header)
            memcpy(frame, g_bytes_get_data(header, NULL), g_bytes_get_size(header));
        pks_store16(frame + (header ? g_bytes_get_size(header) : 0), EXPERIMENTAL_ETHERTYPE);
        pks_stream_spec *spec = pks_stream_spec_new_empty();
        spec->name = g_strdup(pks_end_stream(bed, end, i)->spec->name);
        spec->frame = g_bytes_new(frame, sizeof frame);
        spec->sign = true;
        g_ptr_array_add(specs, spec);
    }
    g_autoptr(pks_program) content =
        pks_program_compile_content(specs, &bed->config->sending, false, &end->info.link, NULL, error);
    if (!content)
        return NULL;
    content->own_specs = g_ptr_array_ref(specs);
    return pks_program_time(content,
                            &(pks_load){.total_pps = load->total_pps, .duration_ns = load->duration_ns},
                            &end->info.link, error);
}

pks_program *pks_end_program(pks_testbed *bed, pks_end *end, const pks_load *load, GError **error)
{
    if (!update_content(bed, end, load->frame_bytes, error))
        return NULL;
    if (load->probe.kind > PKS_PROBE_OWN)
        return pks_probe_program(bed, end, load, error);
    return load->is_bare ? bare_program(bed, end, load, error)
                         : pks_program_time(end->content, load, &end->info.link, error);
}
