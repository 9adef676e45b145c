#include "agent/introduction.h"

#include "engine/neighbour_frames.h"
#include "engine/shared_queue.h"

static bool ask_on(pks_shared_queue *shared, pks_neighbour_message question, const GArray *addresses,
                   const GArray *gateways, GError **error)
{
    for (guint i = 0; i < gateways->len; i++) {
        question.subject = g_array_index(gateways, pks_address, i);
        for (guint k = 0; k < addresses->len; k++) {
            uint8_t frame[PKS_NEIGHBOUR_FRAME_BYTES];
            question.asker = g_array_index(addresses, pks_address, k);
            if (question.asker.size == question.subject.size &&
                !pks_shared_queue_send_frame(shared, frame, pks_neighbour_message_build(&question, frame),
                                             error))
                return false;
        }
    }
    return true;
}

bool pks_introduce(pks_port *port, const GArray *addresses, const GArray *gateways,
                   const pks_program *program, const uint64_t *next_hops, GError **error)
{
    g_autoptr(GHashTable) done =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_auto(pks_shared_queue) shared;
    pks_shared_queue_init(&shared, port, 0);
    for (uint32_t i = 0; i < pks_program_stream_count(program); i++) {
        const pks_frame *frame = pks_program_stream_frame(program, i);
        pks_neighbour_message question = {0};
        if (frame)
            question.vlans = pks_vlans_of_frame(frame->bytes, frame->layout.size);
        if (!next_hops[i] || !g_hash_table_add(done, g_bytes_new(&question.vlans, sizeof question.vlans)))
            continue;
        const uint8_t *mac = pks_neighbour_own_mac(port, error);
        if (!mac)
            return false;
        memcpy(question.sender_mac, mac, sizeof question.sender_mac);
        if (!ask_on(&shared, question, addresses, gateways, error))
            return false;
    }
    return true;
}
