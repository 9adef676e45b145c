/* Finding a next hop. */
#include <arpa/inet.h>

#include "base/clock.h"
#include "engine/neighbour_frames.h"
#include "engine/shared_queue.h"
#include "measure/meter.h"
#include "plan/spec_edit.h"

#define ASK_INTERVAL_NS (250 * PKS_NS_PER_MS)
#define QUEUE_WAIT_NS PKS_NS_PER_MS
#define GATEWAY_TIMEOUT_NS (3 * PKS_NS_PER_S)

enum {
    VLAN_ID_MASK = 0xfff,
};

/* RFC 4291, appendix A. A router answers it whatever its prefixes are. */
static pks_address link_local_address(const uint8_t *mac)
{
    return (pks_address){sizeof(struct in6_addr),
                         {0xfe, 0x80, [8] = mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]}};
}

/* Some routers pass over an ARP probe, and others a source that is outside their subnet, so the two take
 * turns. The probe comes first, as it changes no cache. */
static pks_address asker_for(const pks_address *source, const pks_address *target, const uint8_t *mac,
                             unsigned attempt)
{
    if (source && source->size == target->size && attempt % 2)
        return *source;
    return target->size == sizeof(struct in6_addr) ? link_local_address(mac)
                                                   : (pks_address){.size = target->size};
}

/* An answer may have another priority, and a tag with id 0 carries only that. */
static pks_vlans vlan_ids(const pks_vlans *vlans)
{
    pks_vlans ids = {0};
    for (uint32_t i = 0; i < vlans->count; i++)
        if (vlans->tags[i] & VLAN_ID_MASK)
            ids.tags[ids.count++] = vlans->tags[i] & VLAN_ID_MASK;
    return ids;
}

static bool is_answer_to(const pks_neighbour_message *question, const pks_rx_frame *frame, uint8_t *mac)
{
    pks_neighbour_message heard;
    if (!pks_neighbour_message_parse(frame->bytes, frame->captured_bytes, &heard) || !heard.is_answer ||
        !pks_address_equal(&heard.subject, &question->subject))
        return false;
    pks_vlans asked_on = vlan_ids(&question->vlans), heard_on = vlan_ids(&heard.vlans);
    if (memcmp(&asked_on, &heard_on, sizeof asked_on) != 0)
        return false;
    memcpy(mac, heard.sender_mac, PKS_MAC_BYTES);
    return true;
}

static bool poll_for_answer(pks_rx_queue *queue, const pks_neighbour_message *question, uint8_t *mac,
                            bool *hears_spanning_tree, GError **error)
{
    pks_rx_frame frames[PKS_BATCH_FRAMES];
    bool is_answered = false;
    if (queue->ops->enter)
        queue->ops->enter(queue);
    size_t count = queue->ops->receive(queue, frames, PKS_BATCH_FRAMES, QUEUE_WAIT_NS, error);
    for (size_t i = 0; i < count && !is_answered; i++) {
        is_answered = is_answer_to(question, &frames[i], mac);
        *hears_spanning_tree |= pks_is_bpdu(frames[i].bytes, frames[i].captured_bytes);
    }
    if (queue->ops->leave)
        queue->ops->leave(queue);
    return is_answered;
}

static bool await_answer(pks_port *port, const pks_neighbour_message *question, uint64_t deadline_ns,
                         uint8_t *mac, bool *hears_spanning_tree, GError **error)
{
    do {
        for (uint32_t i = 0; i < pks_port_rx_queue_count(port) && !*error; i++)
            if (poll_for_answer(pks_port_rx_queue(port, i), question, mac, hears_spanning_tree, error))
                return true;
    } while (!*error && pks_monotonic_ns() < deadline_ns);
    return false;
}

static bool refuse_silence(const pks_port *port, const pks_neighbour_message *question, uint64_t timeout_ns,
                           GError **error)
{
    bool is_ipv6 = question->subject.size == sizeof(struct in6_addr);
    char address[INET6_ADDRSTRLEN];
    inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, question->subject.bytes, address, sizeof address);
    g_autoptr(GString) where = g_string_new(pks_port_get_info(port)->link.name);
    for (uint32_t i = 0; i < question->vlans.count; i++)
        g_string_append_printf(where, "%s%u", i ? "." : ", VLAN ", question->vlans.tags[i] & VLAN_ID_MASK);
    return pks_fail_system(error,
                           "%s did not answer %s on %s within %s; check the address and the VLAN, or give "
                           "its MAC as eth.dst",
                           address, is_ipv6 ? "neighbour discovery" : "ARP", where->str,
                           pks_format_duration((double)timeout_ns).text);
}

bool pks_neighbour_resolve(pks_port *port, const pks_vlans *vlans, const pks_address *source,
                           const pks_address *target, uint64_t timeout_ns, uint8_t mac[6],
                           bool *hears_spanning_tree, GError **error)
{
    const uint8_t *own_mac = pks_neighbour_own_mac(port, error);
    if (!own_mac)
        return false;
    pks_neighbour_message question = {.vlans = *vlans, .subject = *target};
    memcpy(question.sender_mac, own_mac, PKS_MAC_BYTES);

    g_auto(pks_shared_queue) shared;
    pks_shared_queue_init(&shared, port, 0);
    g_autoptr(GError) failure = NULL;
    uint64_t started_ns = pks_monotonic_ns(), waited_ns = 0;
    for (unsigned attempt = 0; !failure && waited_ns < timeout_ns; attempt++) {
        uint8_t frame[PKS_NEIGHBOUR_FRAME_BYTES];
        question.asker = asker_for(source, target, own_mac, attempt);
        uint64_t deadline_ns = started_ns + MIN(waited_ns + ASK_INTERVAL_NS, timeout_ns);
        if (pks_shared_queue_send_frame(&shared, frame, pks_neighbour_message_build(&question, frame),
                                        &failure) &&
            await_answer(port, &question, deadline_ns, mac, hears_spanning_tree, &failure))
            return true;
        waited_ns = pks_monotonic_ns() - started_ns;
    }
    if (!failure)
        return refuse_silence(port, &question, timeout_ns, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* All that decides which MAC a stream goes to. It has no padding, so its bytes serve as a key. */
typedef struct {
    pks_vlans vlans;
    pks_address gateway;
} next_hop;

static pks_address outer_source(const pks_frame *frame)
{
    pks_address source = {0};
    for (size_t i = 0; frame && i < frame->layout.layer_count && !source.size; i++) {
        const pks_layer *layer = &frame->layout.layers[i];
        g_autofree char *key = g_strconcat(layer->proto->name, ".src", NULL);
        const pks_field *field = pks_field_find(key);
        if (!field || (field->kind != PKS_KIND_IPV4 && field->kind != PKS_KIND_IPV6))
            continue;
        source.size = field->bit_width / 8U;
        memcpy(source.bytes, frame->bytes + layer->header.start + field->bit_offset / 8, source.size);
    }
    return source;
}

static const uint8_t *resolve_for_frame(pks_port *port, const pks_frame *frame, const GArray *gateways,
                                        GHashTable *known, bool *hears_spanning_tree, GError **error)
{
    pks_address source = outer_source(frame);
    next_hop hop = {.gateway = g_array_index(gateways, pks_address, 0)};
    for (guint i = gateways->len; i-- > 0;)
        if (g_array_index(gateways, pks_address, i).size == source.size)
            hop.gateway = g_array_index(gateways, pks_address, i);
    if (frame)
        hop.vlans = pks_vlans_of_frame(frame->bytes, frame->layout.size);

    g_autoptr(GBytes) key = g_bytes_new(&hop, sizeof hop);
    if (!g_hash_table_contains(known, key)) {
        uint8_t mac[PKS_MAC_BYTES];
        if (!pks_neighbour_resolve(port, &hop.vlans, &source, &hop.gateway, GATEWAY_TIMEOUT_NS, mac,
                                   hears_spanning_tree, error))
            return NULL;
        g_hash_table_insert(known, g_bytes_ref(key), g_memdup2(mac, sizeof mac));
    }
    return g_hash_table_lookup(known, key);
}

bool pks_gateways_resolve(const GArray *gateways, const pks_program *program, pks_port *port, uint64_t *macs,
                          bool *hears_spanning_tree, GError **error)
{
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    for (uint32_t i = 0; gateways->len && i < pks_program_stream_count(program); i++) {
        if (pks_spec_field(pks_program_stream_spec(program, i), "eth.dst", 1))
            continue;
        const uint8_t *mac = resolve_for_frame(port, pks_program_stream_frame(program, i), gateways, known,
                                               hears_spanning_tree, error);
        if (!mac)
            return false;
        macs[i] = (uint64_t)pks_bits_get(mac, (pks_place){0, 48});
    }
    return true;
}
