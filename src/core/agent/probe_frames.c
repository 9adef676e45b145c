#include "agent/probe_frames.h"

#include "plan/control_protocols.h"
#include "plan/spec_edit.h"
#include "proto/table.h"
#include "traffic/render/originals.h"

bool pks_probe_may_be_fragmented(const pks_stream_spec *spec)
{
    const pks_proto *const *layer = spec->stack.protos, *const *end = layer + spec->stack.count;
    while (layer < end && *layer != &pks_proto_ip && *layer != &pks_proto_ipv6)
        layer++;
    return layer < end && *layer == &pks_proto_ip && !pks_spec_field(spec, "ip.flags", 1) &&
           !pks_spec_field(spec, "ip.flags.df", 1);
}

static void free_resized(void *spec)
{
    g_array_unref(((pks_stream_spec *)spec)->fields);
    g_free(spec);
}

/* It borrows all but its list of fields. */
static pks_stream_spec *resized(const pks_stream_spec *own, pks_probe probe)
{
    pks_stream_spec *spec = g_memdup2(own, sizeof *own);
    spec->fields = g_array_append_vals(g_array_new(false, false, sizeof(pks_field_spec)), own->fields->data,
                                       own->fields->len);
    pks_field_spec flag = {.key = "ip.flags.df",
                           .ref = {.field = pks_field_find("ip.flags.df"), .nth = 1},
                           .values.first = probe.kind == PKS_PROBE_WHOLE};
    if (pks_probe_may_be_fragmented(own))
        g_array_append_val(spec->fields, flag);
    spec->sizes = (pks_values){.first = probe.value};
    spec->size_text = "probe";
    spec->has_sizes = true;
    return spec;
}

static pks_stream_spec *control_message(pks_program *content, uint32_t stream, pks_probe probe)
{
    const pks_control_protocol *protocol = &pks_control_protocols[probe.value % PKS_CONTROL_PROTOCOLS];
    g_autoptr(GBytes) header = pks_stream_link_header(content, stream),
                      message = pks_hex_parse(protocol->message, NULL);
    gsize header_bytes = header ? g_bytes_get_size(header) : PKS_ETH_TYPE_OFFSET;
    gsize size = header_bytes + MAX(g_bytes_get_size(message), protocol->message_bytes) + PKS_SIGNATURE_BYTES;
    size = MAX(size, PKS_MIN_FRAME_BYTES);
    uint8_t *frame = g_malloc0(size);
    if (header)
        memcpy(frame, g_bytes_get_data(header, NULL), header_bytes);
    pks_bits_set(frame, (pks_place){0, 8 * PKS_MAC_BYTES}, protocol->destination);
    memcpy(frame + header_bytes, g_bytes_get_data(message, NULL), g_bytes_get_size(message));
    pks_stream_spec *spec = pks_stream_spec_new_empty();
    spec->name = g_strdup(pks_program_stream_spec(content, stream)->name);
    spec->where = g_strdup(protocol->name);
    spec->frame = g_bytes_new_take(frame, size);
    spec->checksums = PKS_CHECKSUMS_KEEP;
    spec->sign = true;
    return spec;
}

pks_program *pks_probe_program(pks_testbed *bed, pks_end *end, const pks_load *load, GError **error)
{
    uint32_t stream = 0;
    while (load->stream_pps && load->stream_pps[stream] == 0)
        stream++;
    if (!pks_originals_prepare(end->content, error))
        return NULL;
    bool is_control = load->probe.kind == PKS_PROBE_CONTROL;
    g_autoptr(GPtrArray) specs =
        g_ptr_array_new_with_free_func(is_control ? (GDestroyNotify)pks_stream_spec_free : free_resized);
    g_ptr_array_add(specs, is_control ? control_message(end->content, stream, load->probe)
                                      : resized(pks_end_stream(bed, end, stream)->spec, load->probe));
    g_autoptr(pks_program) content =
        pks_program_compile_content(specs, &bed->config->sending, !is_control && end->config->gateways->len,
                                    &end->info.link, NULL, error);
    if (!content)
        return NULL;
    content->own_specs = g_ptr_array_ref(specs);
    if (!is_control && pks_program_destination(end->content, stream))
        pks_program_set_destination(content, 0, pks_program_destination(end->content, stream));
    pks_load own = *load;
    own.stream_pps = load->stream_pps ? load->stream_pps + stream : NULL;
    return pks_program_time(content, &own, &end->info.link, error);
}
