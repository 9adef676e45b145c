#include "measure/compare/checker.h"

pks_checker *pks_checker_new(const pks_program *program, pks_path_rules rules)
{
    pks_checker *checker = g_new(pks_checker, 1);
    checker->originals = pks_originals_new(program);
    checker->rules = rules;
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
    }
    g_free(checker->streams);
    g_free(checker->sent_frame);
    pks_originals_free(checker->originals);
    g_free(checker);
}

uint64_t pks_checker_learn_flow(pks_checker *checker, uint32_t stream, pks_original sent, uint64_t seed)
{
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

static pks_frame_health judge_comparison(pks_checker *checker, uint32_t stream)
{
    pks_checked_stream *own = &checker->streams[stream];
    pks_comparison *comparison = &checker->comparison;
    const pks_stream_spec *spec = pks_program_stream_spec(checker->originals->program, stream);
    pks_comparison_allow(comparison, spec, checker->rules);

    uint32_t rows[PKS_MAX_DIFFERENCES];
    bool is_allowed = !comparison->has_more;
    for (size_t i = 0; i < comparison->count; i++) {
        rows[i] = pks_change_log_add(&own->log, comparison, &comparison->differences[i]);
        is_allowed &= comparison->differences[i].allowance != PKS_FORBIDDEN;
    }
    pks_precedent *precedent = pks_precedent_new(comparison, spec, &own->log, rows);
    if (precedent) {
        pks_precedent **oldest = &own->precedents[own->next_precedent++ % PKS_MAX_PRECEDENTS];
        g_free(*oldest);
        *oldest = precedent;
    }
    return is_allowed ? PKS_FRAME_INTACT : PKS_FRAME_ALTERED;
}

pks_frame_health pks_checker_compare(pks_checker *checker, uint32_t stream, uint64_t frame_number,
                                     pks_signed_frame received)
{
    pks_checked_stream *own = &checker->streams[stream];
    pks_original sent = pks_original_get(checker->originals, stream, frame_number,
                                         received.end - (uint32_t)own->growth_bytes);
    for (uint32_t age = 1; age <= PKS_MAX_PRECEDENTS; age++) {
        const pks_precedent *precedent = own->precedents[(own->next_precedent - age) % PKS_MAX_PRECEDENTS];
        if (precedent && pks_precedent_fits(precedent, &sent, received))
            return pks_precedent_apply(precedent, &own->log) ? PKS_FRAME_INTACT : PKS_FRAME_ALTERED;
    }
    if (compare_with(checker, stream, &sent, received) ||
        compare_with_other_steps(checker, stream, frame_number, sent.size, received))
        return judge_comparison(checker, stream);
    return PKS_FRAME_CORRUPTED;
}
