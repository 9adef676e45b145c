#include "traffic/replay/edit_tally.h"

#include "base/shell_word.h"

static const pks_field_spec *field_at(const pks_edit_tally *tally, guint index)
{
    return &g_array_index(tally->spec->fields, pks_field_spec, index);
}

void pks_edit_tally_init(pks_edit_tally *tally, const pks_stream_spec *spec)
{
    *tally = (pks_edit_tally){.spec = spec, .lacking = g_new0(pks_frame_tally, spec->fields->len)};
}

static void add_bits(pks_frame_tally *tallies, uint32_t bits, uint64_t frame_number)
{
    for (; bits; bits &= bits - 1)
        pks_frame_tally_add(&tallies[__builtin_ctz(bits)], frame_number);
}

void pks_edit_tally_add(pks_edit_tally *tally, uint64_t frame_number, const pks_frame *edited)
{
    pks_place place;
    tally->frames++;
    for (guint i = 0; i < tally->spec->fields->len; i++)
        if (!pks_layout_locate(&edited->layout, edited->bytes, &field_at(tally, i)->ref, &place))
            pks_frame_tally_add(&tally->lacking[i], frame_number);
    add_bits(tally->missed_pops, edited->missed_pops, frame_number);
    add_bits(tally->missed_pushes, edited->missed_pushes, frame_number);
    add_bits(&tally->hidden_packets, edited->hides_packet, frame_number);
    add_bits(&tally->keyed_checks, edited->has_keyed_check, frame_number);
    add_bits(&tally->signed_trailers, tally->spec->sign && edited->has_trailer, frame_number);
    add_bits(&tally->missed_payloads,
             tally->spec->payload && !tally->spec->has_sizes &&
                 edited->layout.payload.start == edited->layout.payload.end,
             frame_number);
    tally->met_rules |= edited->met_rules;
}

bool pks_edit_tally_check(const pks_edit_tally *tally, GError **error)
{
    g_autofree char *word = pks_shell_word(tally->spec->capture_path);
    for (guint i = 0; i < tally->spec->fields->len; i++)
        if (tally->lacking[i].count == tally->frames)
            return pks_fail_input(
                error,
                "no frame taken from %s has the field %s; `pktsmith show %s` lists those that they have",
                pks_capture_name(tally->spec->capture_path), field_at(tally, i)->key, word);
    return true;
}

static pks_frame_tally_text describe(const pks_edit_tally *tally, const pks_frame_tally *frames)
{
    return tally->frames == 1 ? (pks_frame_tally_text){"its frame"} : pks_frame_tally_describe(frames);
}

static void warn_of_map(const pks_edit_tally *tally, const char *name, GPtrArray *warnings)
{
    const pks_address_map *map = tally->spec->map;
    g_autoptr(GString) unmet = g_string_new(NULL);
    for (size_t i = 0; map && i < MIN(map->count, 64); i++)
        if (!(tally->met_rules >> i & 1))
            g_string_append_printf(unmet, unmet->len ? ", %s" : "%s", map->rules[i].old_text);
    if (unmet->len)
        pks_warn(warnings, "%s: map= found no address for %s", name, unmet->str);
}

/* A layer that is named again is told from the first by its repeats. */
static void warn_of_pop(const pks_edit_tally *tally, size_t index, const char *name, GPtrArray *warnings)
{
    const pks_proto *proto = tally->spec->pops.protos[index];
    g_autoptr(GString) repeats = g_string_new(NULL);
    for (size_t i = 0; i < index; i++)
        if (tally->spec->pops.protos[i] == proto)
            g_string_append_printf(repeats, ",%s", proto->name);
    pks_warn(warnings, "%s: pop=%s%s found nothing%s to take off %s", name, proto->name, repeats->str,
             repeats->len ? " more" : "", describe(tally, &tally->missed_pops[index]).text);
}

void pks_edit_tally_warn(const pks_edit_tally *tally, GPtrArray *warnings)
{
    const pks_stream_spec *spec = tally->spec;
    const char *name = pks_capture_name(spec->capture_path);
    for (size_t i = 0; i < spec->pops.count; i++)
        if (tally->missed_pops[i].count)
            warn_of_pop(tally, i, name, warnings);
    for (size_t i = 0; i < spec->pushes.count; i++)
        if (tally->missed_pushes[i].count)
            pks_warn(warnings, "%s: push=%s passed over %s, as only IP and MPLS can take a label", name,
                     spec->pushes.protos[i]->name, describe(tally, &tally->missed_pushes[i]).text);
    for (guint i = 0; i < spec->fields->len; i++)
        if (tally->lacking[i].count)
            pks_warn(warnings, "%s: there is no %s to set in %s", name, field_at(tally, i)->key,
                     describe(tally, &tally->lacking[i]).text);
    warn_of_map(tally, name, warnings);
    if (tally->hidden_packets.count)
        pks_warn(warnings, "%s: the packet inside an unknown layer keeps its addresses in %s", name,
                 describe(tally, &tally->hidden_packets).text);
    if (tally->keyed_checks.count)
        pks_warn(warnings,
                 "%s: a signature of AH, TCP or OSPF needs a key, so it does not follow the edit in %s", name,
                 describe(tally, &tally->keyed_checks).text);
    if (tally->missed_payloads.count)
        pks_warn(warnings, "%s: payload= found none to replace in %s; size= makes room for one", name,
                 describe(tally, &tally->missed_payloads).text);
    if (tally->signed_trailers.count)
        pks_warn(warnings,
                 "%s: the test signature is in a trailer of %s, so a router or a filtering bridge would lose "
                 "it; with one on the path, leave such frames out with filter=",
                 name, describe(tally, &tally->signed_trailers).text);
}

void pks_edit_tally_clear(pks_edit_tally *tally)
{
    g_clear_pointer(&tally->lacking, g_free);
}

void pks_edit_tally_warn_of_template(const pks_stream_spec *spec, const pks_frame *edited,
                                     GPtrArray *warnings)
{
    pks_edit_tally tally;
    pks_edit_tally_init(&tally, spec);
    pks_edit_tally_add(&tally, 1, edited);
    pks_edit_tally_warn(&tally, warnings);
    pks_edit_tally_clear(&tally);
}
