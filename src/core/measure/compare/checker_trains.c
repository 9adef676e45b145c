/* The checker's work on a whole train. It leaves no trace until the train is counted. */
#include "measure/compare/checker.h"

/* `sent` has the frames as they were sent, or is NULL if that is as they came. */
static bool find_flows(pks_checker *checker, pks_train *train, const pks_arrivals *arrivals,
                       const pks_heads *sent)
{
    const pks_checked_stream *own = &checker->streams[train->stream];
    const uint64_t *known = own->flows, seed = pks_flow_seed(train->stream, train->worker);
    if (known) {
#pragma GCC unroll 4
        for (size_t i = 0; i < arrivals->count; i++) {
            uint64_t flow = known[arrivals->positions[i]];
            if (G_UNLIKELY(!flow))
                flow = pks_checker_find_flow(
                    checker, train->stream,
                    pks_original_get(checker->originals, train->stream, arrivals->numbers[i], 0));
            train->flows[i] = seed + flow;
        }
        return true;
    }
    pks_heads heads;
    uint32_t shape_bytes = 8 * own->shape->flow.word_count;
    if (!sent && shape_bytes > train->min_size)
        return false;
    if (!sent)
        pks_heads_survey(&heads, train->frames, train->count, shape_bytes);
    return pks_heads_find_flows(sent ?: &heads, own->shape, seed, train->flows);
}

/* A flow that is new, or has other addresses, is left to be judged alone. */
static bool keep_their_addresses(pks_checker *checker, const pks_word_mask *mask, const pks_heads *received,
                                 const uint64_t *flows)
{
    if (mask->word_count == 0)
        return true;
    uint64_t hashes[PKS_BATCH_FRAMES];
    pks_heads_hash(received, mask, 0, hashes);
    pks_flow_state *mapping = checker->mappings.next;
    for (size_t i = 0, count = received->count; i < count; i++, mapping++) {
        uint64_t key = pks_flow_key(flows[i]);
        if (G_UNLIKELY(mapping->flow != key) && (--mapping)->flow != key &&
            !(mapping = pks_flow_table_look_up(&checker->mappings, key))->flow)
            return false;
        if (mapping->delay_ticks != (uint32_t)hashes[i])
            return false;
        checker->train_mappings[i] = mapping;
    }
    checker->mappings.next = mapping;
    return true;
}

static bool is_changed_alike(pks_checker *checker, pks_train *train, pks_arrivals *arrivals,
                             const pks_precedent *precedent)
{
    pks_header_sizes headers = pks_precedent_header_sizes(precedent);
    uint32_t shape_bytes = 8 * checker->streams[train->stream].shape->flow.word_count;
    _Alignas(PKS_LINE_BYTES)
        pks_original_head sent_heads[PKS_BATCH_FRAMES + 1]; /* words are read past the last */
    arrivals->offset = headers.received;
    arrivals->sent_offset = headers.sent;
    if (!pks_precedent_is_allowed(precedent) || train->min_size < headers.received + PKS_SIGNATURE_BYTES ||
        shape_bytes >= headers.sent + 16 ||
        !pks_originals_match_all(checker->originals, train->stream, arrivals, sent_heads))
        return false;
    const uint8_t *sent_frames[PKS_BATCH_FRAMES];
    for (size_t i = 0; i < PKS_BATCH_FRAMES; i++)
        sent_frames[i] = sent_heads[i];
    pks_heads sent, received;
    pks_heads_survey(&sent, sent_frames, train->count, MAX(headers.sent, shape_bytes));
    pks_heads_survey(&received, train->frames, train->count, headers.received);
    return pks_precedent_fits_all(precedent, &sent, &received) &&
           find_flows(checker, train, arrivals, &sent) &&
           keep_their_addresses(checker, pks_precedent_addresses(precedent), &received, train->flows);
}

bool pks_checker_check_train(pks_checker *checker, pks_train *train, const pks_precedent **precedent)
{
    const pks_checked_stream *own = &checker->streams[train->stream];
    if (!own->shape || !checker->originals->streams[train->stream].is_direct)
        return false;
    uint32_t positions[PKS_BATCH_FRAMES];
    uint64_t numbers[PKS_BATCH_FRAMES],
        first_number =
            pks_program_frame_of(train->stream, train->worker, train->workers, train->first_sequence);
    for (size_t i = 0; i < train->count; i++)
        numbers[i] = first_number + (uint64_t)(train->sequences[i] - train->sequences[0]) * train->workers;
    pks_arrivals arrivals = {train->frames, train->sizes, numbers, positions, train->count, 0, 0};

    pks_original sent = pks_original_get(checker->originals, train->stream, first_number, 0);
    pks_signed_frame first = {train->frames[0], train->sizes[0], train->sizes[0]};
    *precedent = NULL;
    if (sent.size == first.size && !own->requires_values && pks_original_matches(&sent, 0, first.bytes))
        return pks_originals_match_all(checker->originals, train->stream, &arrivals, NULL) &&
               find_flows(checker, train, &arrivals, NULL);
    for (uint32_t age = 1; age <= PKS_MAX_PRECEDENTS; age++) {
        *precedent = own->precedents[(own->next_precedent - age) % PKS_MAX_PRECEDENTS];
        if (*precedent && pks_precedent_fits(*precedent, &sent, first))
            return is_changed_alike(checker, train, &arrivals, *precedent);
    }
    return false;
}

void pks_checker_count_train(pks_checker *checker, const pks_train *train, const pks_precedent *precedent)
{
    pks_precedent_apply(precedent, &checker->streams[train->stream].log, train->count);
    uint32_t now_s = checker->now_s,
             count = pks_precedent_addresses(precedent)->word_count ? train->count : 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        checker->train_mappings[i]->sequence = now_s;
}
