#include "traffic/replay/replay_survey.h"

#include <inttypes.h>

#include "base/clock.h"
#include "frame/crc.h"
#include "frame/dissect.h"
#include "proto/table.h"

/* A longer silence looks like a hang. */
#define FAR_JUMP_NS (60 * PKS_NS_PER_S)

void pks_replay_survey_init(pks_replay_survey *survey, const pks_replay_recipe *recipe)
{
    *survey = (pks_replay_survey){.recipe = recipe};
    pks_edit_counts_init(&survey->edits, recipe->spec);
}

/* Only an untouched frame can have a bad sum that the user did not ask for. */
static bool keeps_a_bad_sum(const pks_record *record, const pks_replay_frame *frame, const pks_layout *layout)
{
    if (frame->bytes != record->bytes &&
        (frame->size != record->size || memcmp(frame->bytes, record->bytes, frame->size) != 0))
        return false;
    for (size_t i = 0; i < layout->sum_count; i++)
        if (!layout->sums[i].is_partial && !pks_sum_is_right(&layout->sums[i], frame->bytes))
            return true;
    if (!pks_layout_crc_layer(layout))
        return false;
    pks_layout own;
    size_t fragmented;
    bool is_whole = pks_dissect_layers(frame->bytes, frame->size, &own, &fragmented) == PKS_ALL_WHOLE;
    const pks_layer *summed = pks_layout_crc_layer(&own);
    return is_whole && summed && !pks_crc_is_right(summed, frame->bytes);
}

static void add_oversize(pks_replay_survey *survey, uint64_t number, const pks_replay_frame *frame)
{
    pks_frame_notes_add(&survey->oversize, number);
    if (frame->size > survey->largest_oversize.size) {
        survey->largest_oversize.number = number;
        survey->largest_oversize.size = frame->size;
        memcpy(survey->largest_oversize.header, frame->bytes, PKS_ETH_HEADER_BYTES);
    }
}

static void add_gap(pks_replay_survey *survey, uint64_t number, uint64_t gap_ns)
{
    if (!g_uint64_checked_add(&survey->facts.duration_ns, survey->facts.duration_ns, gap_ns))
        survey->facts.duration_ns = UINT64_MAX;

    uint64_t speed = survey->recipe->spec->speed_millionths;
    uint64_t wait_ns = speed ? (uint64_t)MIN((pks_u128)gap_ns * PKS_RATE_SCALE / speed, UINT64_MAX) : gap_ns;
    if (MIN(gap_ns, wait_ns) > FAR_JUMP_NS) {
        pks_frame_notes_add(&survey->far_jumps, number);
        survey->longest_wait_ns = MAX(survey->longest_wait_ns, wait_ns);
    }
}

void pks_replay_survey_add(pks_replay_survey *survey, const pks_record *record,
                           const pks_prepared_frame *prepared)
{
    const pks_replay_frame *frame = &prepared->frame;
    pks_replay_facts *facts = &survey->facts;
    facts->picked_frames += !prepared->is_later_segment;
    if (prepared->edited)
        pks_edit_counts_add(&survey->edits, record->number, prepared->edited);
    if (prepared->moves_address)
        pks_renumbering_add(&survey->renumbering, prepared->layout, frame->bytes);
    survey->moves_address |= prepared->moves_address;
    if (prepared->is_oversize) {
        add_oversize(survey, record->number, frame);
        return;
    }
    pks_layout dissected;
    const pks_layout *layout = prepared->layout ? prepared->layout : &dissected;
    if (!prepared->layout)
        pks_dissect(frame->bytes, frame->size, &dissected);
    for (size_t i = 0; i < layout->layer_count; i++) {
        facts->has_ipv4 |= layout->layers[i].proto == &pks_proto_ip;
        facts->has_ipv6 |= layout->layers[i].proto == &pks_proto_ipv6;
    }
    facts->frames++;
    facts->bytes += frame->size;
    facts->own_frames += !prepared->is_foreign;
    facts->own_bytes += prepared->is_foreign ? 0 : frame->size;
    facts->max_frame_bytes = MAX(facts->max_frame_bytes, frame->size);
    add_gap(survey, record->number, frame->gap_ns);

    if (prepared->is_later_segment)
        return;
    if (prepared->stays_on_side)
        pks_frame_notes_add(&survey->one_sided, record->number);
    if (prepared->is_uncut)
        pks_frame_notes_add(&survey->uncut, record->number);
    if (prepared->is_raised)
        pks_frame_notes_add(&survey->raised, record->number);
    if (prepared->is_backward)
        pks_frame_notes_add(&survey->backward, record->number);
    if (record->captured_bytes < record->size)
        pks_frame_notes_add(&survey->clipped, record->number);
    else if (survey->recipe->edits->checksums == PKS_CHECKSUMS_AUTO && keeps_a_bad_sum(record, frame, layout))
        pks_frame_notes_add(&survey->bad_sums, record->number);
}

void pks_replay_survey_add_template(pks_replay_survey *survey, const pks_record *record)
{
    survey->facts.picked_frames = 1;
    if (record->captured_bytes < record->size)
        pks_frame_notes_add(&survey->clipped, record->number);
}

static bool check_picks(const pks_replay_survey *survey, uint64_t records_read, GError **error)
{
    const pks_replay_recipe *recipe = survey->recipe;
    const GArray *ranges = recipe->spec->capture.ranges;
    if (records_read == 0)
        return pks_fail_input(error, "%s holds no frames; give a capture with at least one", recipe->name);
    if (ranges) {
        uint64_t wanted = g_array_index(ranges, pks_frame_range, ranges->len - 1).first;
        if (wanted > records_read)
            return pks_fail_input(error, "%s has no frame %" PRIu64 "; give frame= from 1 to %" PRIu64,
                                  recipe->name, wanted, records_read);
    }
    if (survey->facts.picked_frames > 0)
        return true;
    if (recipe->spec->capture.filter)
        return pks_fail_input(error, "no frame of %s%s matches the filter \"%s\"; widen it", recipe->name,
                              ranges ? " that frame= picks" : "", recipe->spec->capture.filter);
    return pks_fail_input(error, "%s has nothing that can be sent as an Ethernet frame%s", recipe->name,
                          ranges ? " among those that frame= picks" : "; give another capture");
}

static bool check_edits(const pks_replay_survey *survey, GError **error)
{
    if (!pks_edit_counts_check(&survey->edits, error))
        return false;
    return !survey->recipe->spec->is_unique || survey->moves_address ||
           pks_fail_input(error,
                          "unique=yes finds no host address in %s to change; set no more than one of ip.src "
                          "and ip.dst, or use map= in their place",
                          survey->recipe->name);
}

static bool check_sides(const pks_replay_survey *survey, GError **error)
{
    const pks_stream_spec *spec = survey->recipe->spec;
    const pks_replay_facts *facts = &survey->facts;
    if (!spec->side || (facts->own_frames > 0 && facts->own_frames < facts->frames))
        return true;
    bool lacks_clients = (facts->own_frames == 0) == (spec->side == PKS_CLIENTS);
    return pks_fail_input(error,
                          "split= finds no frame from a %s in %s; give the clients' network, as in "
                          "split=198.18.0.0/16, or leave split= out",
                          lacks_clients ? "client" : "server", survey->recipe->name);
}

/* The largest is the one to name, because the MTU that carries it carries all. */
static bool check_sizes(const pks_replay_survey *survey, GError **error)
{
    const pks_replay_recipe *recipe = survey->recipe;
    if (survey->oversize.count == 0 || recipe->spec->skip_oversize)
        return true;
    g_autoptr(GString) what = g_string_new(NULL);
    g_string_printf(what, "frame %" PRIu64 " of %s", survey->largest_oversize.number, recipe->name);
    if (survey->oversize.count > 1)
        g_string_append_printf(what, ", the largest of %s that do not fit,",
                               pks_frame_notes_describe(&survey->oversize).text);
    return pks_link_refuse_oversize(recipe->link, what->str, survey->largest_oversize.header,
                                    survey->largest_oversize.size, !recipe->spec->segments_oversize, error);
}

static void warn_of_frames(const pks_replay_survey *survey, GPtrArray *warnings)
{
    const char *name = survey->recipe->name;
    if (survey->oversize.count)
        pks_warn(warnings, "%s: skipping %s too long for %s, of up to %u bytes", name,
                 pks_frame_notes_describe(&survey->oversize).text, survey->recipe->link->name,
                 survey->largest_oversize.size);
    if (survey->uncut.count)
        pks_warn(warnings,
                 "%s: oversize=segment left %s above the MTU, as it cuts only the plain data of TCP and UDP",
                 name, pks_frame_notes_describe(&survey->uncut).text);
    if (survey->one_sided.count)
        pks_warn(warnings,
                 "%s: split= puts both hosts of %s on one side, so nothing between the ports sees them talk",
                 name, pks_frame_notes_describe(&survey->one_sided).text);
    if (survey->raised.count)
        pks_warn(warnings, "%s: raised %s above the imix size, to hold the headers%s", name,
                 pks_frame_notes_describe(&survey->raised).text,
                 survey->recipe->spec->sign ? " and signature" : "");
    if (survey->clipped.count)
        pks_warn(warnings, "%s: padded %s with zeros to the length before the capture clipped it%s", name,
                 pks_frame_notes_describe(&survey->clipped).text,
                 survey->recipe->edits->checksums == PKS_CHECKSUMS_AUTO
                     ? "; checksums=fix makes the checksums match"
                     : "");
    if (survey->bad_sums.count)
        pks_warn(warnings,
                 "%s: sending %s with a wrong checksum, as a capture on a host with checksum offload has; "
                 "checksums=fix mends that",
                 name, pks_frame_notes_describe(&survey->bad_sums).text);
}

static void warn_of_times(const pks_replay_survey *survey, GPtrArray *warnings)
{
    const char *name = survey->recipe->name;
    if (survey->backward.count)
        pks_warn(warnings, "%s: time runs backwards at %s; such a gap counts as zero", name,
                 pks_frame_notes_describe(&survey->backward).text);
    if (survey->far_jumps.count)
        pks_warn(warnings,
                 "%s: time jumps ahead at %s, so the replay waits for up to %s; max-gap=1s caps that", name,
                 pks_frame_notes_describe(&survey->far_jumps).text,
                 pks_format_duration((double)survey->longest_wait_ns).text);
}

bool pks_replay_survey_judge(const pks_replay_survey *survey, uint64_t records_read, GPtrArray *warnings,
                             GError **error)
{
    if (!check_picks(survey, records_read, error))
        return false;
    if (!survey->facts.template_frame &&
        !(check_edits(survey, error) && check_sizes(survey, error) && check_sides(survey, error)))
        return false;
    if (!survey->facts.template_frame)
        pks_edit_counts_warn(&survey->edits, warnings);
    warn_of_frames(survey, warnings);
    if (survey->recipe->spec->pace == PKS_PACE_UNSET)
        warn_of_times(survey, warnings);
    return true;
}

void pks_replay_survey_clear(pks_replay_survey *survey)
{
    pks_edit_counts_clear(&survey->edits);
    pks_renumbering_clear(&survey->renumbering);
}
