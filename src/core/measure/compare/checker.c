#include "measure/compare/checker.h"

enum {
    MAPPING_LIFE_S = 10 /* NAT may forget an idle flow, and map it anew */
};

pks_checker *pks_checker_new(const pks_program *program, pks_path_rules rules)
{
    pks_checker *checker = g_new(pks_checker, 1);
    checker->originals = pks_originals_new(program);
    checker->rules = rules;
    pks_flow_table_init(&checker->mappings);
    checker->streams = g_new0(pks_checked_stream, pks_program_stream_count(program));
    checker->sent_frame = g_malloc0(PKS_MAX_FRAME_BYTES + PKS_SHAPE_BYTES);
    for (uint32_t stream = 0; stream < pks_program_stream_count(program); stream++)
        checker->streams[stream].requires_values =
            pks_spec_requires_values(pks_program_stream_spec(program, stream));
    return checker;
}

void pks_checker_free(pks_checker *checker)
{
    if (!checker)
        return;
    for (uint32_t stream = 0; stream < pks_program_stream_count(checker->originals->program); stream++) {
        pks_checked_stream *own = &checker->streams[stream];
        for (size_t i = 0; i < PKS_MAX_PRECEDENTS; i++)
            g_free(own->precedents[i]);
        pks_change_log_clear(&own->log);
        g_free(own->shape);
        g_free(own->flows);
    }
    g_free(checker->streams);
    pks_flow_table_clear(&checker->mappings);
    g_free(checker->sent_frame);
    pks_originals_free(checker->originals);
    g_free(checker);
}

static uint64_t learn_flow(pks_checker *checker, uint32_t stream, pks_original sent)
{
    uint64_t seed = 0;
    pks_checked_stream *own = &checker->streams[stream];
    if (sent.size < PKS_SIGNATURE_BYTES)
        return seed;
    if (!own->shape)
        own->shape = g_new0(pks_shape, 1);
    pks_layout layout;
    pks_original_copy(&sent, checker->sent_frame);
    pks_dissect(checker->sent_frame, sent.size, &layout);
    pks_shape_learn(
        own->shape, checker->sent_frame, &layout,
        MIN(pks_originals_header_limit(checker->originals, stream), sent.size - PKS_SIGNATURE_BYTES));
    pks_shape_find_flow(own->shape, checker->sent_frame, sent.size, &seed);
    return seed;
}

uint64_t pks_checker_find_flow(pks_checker *checker, uint32_t stream, pks_original sent)
{
    pks_checked_stream *own = &checker->streams[stream];
    const pks_original_rows *rows = &checker->originals->streams[stream];
    uint64_t flow = 0;
    if (!own->shape || !pks_shape_find_flow(own->shape, sent.head, sent.size, &flow))
        flow = learn_flow(checker, stream, sent);
    if (!own->flows && rows->is_direct && rows->cycle.value <= (uint64_t)rows->row_mask + 1)
        own->flows = g_new0(uint64_t, rows->cycle.value);
    if (own->flows)
        own->flows[sent.position] = flow;
    return flow;
}

static bool compare_with(pks_checker *checker, uint32_t stream, const pks_original *sent,
                         pks_signed_frame received)
{
    if (sent->size < PKS_ETH_HEADER_BYTES + PKS_SIGNATURE_BYTES)
        return false;
    pks_original_copy(sent, checker->sent_frame);
    memcpy(checker->sent_frame + sent->size - PKS_SIGNATURE_BYTES,
           received.bytes + received.end - PKS_SIGNATURE_BYTES, PKS_SIGNATURE_BYTES);
    if (!pks_compare(&checker->comparison, (pks_signed_frame){checker->sent_frame, sent->size, sent->size},
                     pks_originals_header_limit(checker->originals, stream), received))
        return false;
    checker->streams[stream].growth_bytes = (int32_t)(received.end - sent->size);
    return true;
}

/* Which step of a size ramp a frame was sent in has to be guessed where the path adds or removes tags. */
static bool compare_with_other_steps(pks_checker *checker, uint32_t stream, uint64_t frame_number,
                                     uint32_t tried_size, pks_signed_frame received)
{
    for (int32_t growth = -2 * PKS_VLAN_TAG_BYTES; growth <= 2 * PKS_VLAN_TAG_BYTES;
         growth += PKS_VLAN_TAG_BYTES) {
        pks_original sent =
            pks_original_get(checker->originals, stream, frame_number, received.end - (uint32_t)growth);
        if (sent.size != tried_size && compare_with(checker, stream, &sent, received))
            return true;
    }
    return false;
}

/* A router may rewrite addresses, but alike in all the frames of a flow: else damage would pass for NAT. */
static bool keeps_its_addresses(pks_checker *checker, const pks_word_mask *mask, const uint8_t *frame,
                                uint64_t flow)
{
    if (mask->word_count == 0)
        return true;
    uint32_t addresses = (uint32_t)pks_masked_hash(frame, mask);
    pks_flow_table_reserve(&checker->mappings, 1);
    pks_flow_state *mapping = pks_flow_table_find(&checker->mappings, pks_flow_key(flow));
    if (mapping->flow && mapping->delay_ticks != addresses &&
        checker->now_s - mapping->sequence < MAPPING_LIFE_S)
        return false;
    *mapping = (pks_flow_state){pks_flow_key(flow), checker->now_s, addresses};
    return true;
}

static pks_frame_health judge_comparison(pks_checker *checker, uint32_t stream, uint64_t flow)
{
    pks_checked_stream *own = &checker->streams[stream];
    pks_comparison *comparison = &checker->comparison;
    const pks_stream_spec *spec = pks_program_stream_spec(checker->originals->program, stream);
    pks_path_rules rules = checker->rules;
    pks_comparison_allow(comparison, spec, rules);
    pks_word_mask addresses = pks_address_mask_of(comparison);
    if ((rules.holds_addresses = !keeps_its_addresses(checker, &addresses, comparison->received.bytes, flow)))
        pks_comparison_allow(comparison, spec, rules);

    uint32_t rows[PKS_MAX_DIFFERENCES];
    bool is_allowed = !comparison->has_more;
    for (size_t i = 0; i < comparison->count; i++) {
        rows[i] = pks_change_log_add(&own->log, comparison, &comparison->differences[i]);
        is_allowed &= comparison->differences[i].allowance != PKS_FORBIDDEN;
    }
    pks_precedent *precedent =
        rules.holds_addresses ? NULL : pks_precedent_new(comparison, spec, &own->log, rows);
    if (precedent) {
        pks_precedent **oldest = &own->precedents[own->next_precedent++ % PKS_MAX_PRECEDENTS];
        g_free(*oldest);
        *oldest = precedent;
    }
    return is_allowed ? PKS_FRAME_INTACT : PKS_FRAME_ALTERED;
}

pks_frame_health pks_checker_compare(pks_checker *checker, uint32_t stream, uint64_t frame_number,
                                     pks_signed_frame received, uint64_t flow)
{
    pks_checked_stream *own = &checker->streams[stream];
    pks_original sent = pks_original_get(checker->originals, stream, frame_number,
                                         received.end - (uint32_t)own->growth_bytes);
    for (uint32_t age = 1; age <= PKS_MAX_PRECEDENTS; age++) {
        const pks_precedent *precedent = own->precedents[(own->next_precedent - age) % PKS_MAX_PRECEDENTS];
        if (precedent && pks_precedent_fits(precedent, &sent, received) &&
            keeps_its_addresses(checker, pks_precedent_addresses(precedent), received.bytes, flow)) {
            pks_precedent_apply(precedent, &own->log, 1);
            return pks_precedent_is_allowed(precedent) ? PKS_FRAME_INTACT : PKS_FRAME_ALTERED;
        }
    }
    if (compare_with(checker, stream, &sent, received) ||
        compare_with_other_steps(checker, stream, frame_number, sent.size, received))
        return judge_comparison(checker, stream, flow);
    return PKS_FRAME_CORRUPTED;
}
