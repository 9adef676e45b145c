#include "traffic/replay/edit_counts.h"

#include "base/shell_word.h"

static const pks_field_spec *field_at(const pks_edit_counts *counts, guint index)
{
    return &g_array_index(counts->spec->fields, pks_field_spec, index);
}

void pks_edit_counts_init(pks_edit_counts *counts, const pks_stream_spec *spec)
{
    *counts = (pks_edit_counts){.spec = spec, .lacking = g_new0(pks_frame_notes, spec->fields->len)};
}

static void add_bits(pks_frame_notes *counters, uint32_t bits, uint64_t frame_number)
{
    for (; bits; bits &= bits - 1)
        pks_frame_notes_add(&counters[__builtin_ctz(bits)], frame_number);
}

void pks_edit_counts_add(pks_edit_counts *counts, uint64_t frame_number, const pks_frame *edited)
{
    pks_place place;
    counts->frames++;
    for (guint i = 0; i < counts->spec->fields->len; i++)
        if (!pks_layout_locate(&edited->layout, edited->bytes, &field_at(counts, i)->ref, &place))
            pks_frame_notes_add(&counts->lacking[i], frame_number);
    add_bits(counts->missed_pops, edited->missed_pops, frame_number);
    add_bits(counts->missed_pushes, edited->missed_pushes, frame_number);
    add_bits(&counts->hidden_packets, edited->hides_packet, frame_number);
    add_bits(&counts->keyed_checks, edited->has_keyed_check, frame_number);
    add_bits(&counts->signed_trailers, counts->spec->sign && edited->has_trailer, frame_number);
    add_bits(&counts->missed_payloads,
             counts->spec->payload && !counts->spec->has_sizes &&
                 edited->layout.payload.start == edited->layout.payload.end,
             frame_number);
    counts->met_rules |= edited->met_rules;
}

bool pks_edit_counts_check(const pks_edit_counts *counts, GError **error)
{
    g_autofree char *word = pks_shell_word(counts->spec->capture_path);
    for (guint i = 0; i < counts->spec->fields->len; i++)
        if (counts->lacking[i].count == counts->frames)
            return pks_fail_input(
                error,
                "no frame taken from %s has the field %s; `pktsmith show %s` lists those that they have",
                pks_capture_name(counts->spec->capture_path), field_at(counts, i)->key, word);
    return true;
}

static pks_frame_notes_text describe(const pks_edit_counts *counts, const pks_frame_notes *frames)
{
    return counts->frames == 1 ? (pks_frame_notes_text){"its frame"} : pks_frame_notes_describe(frames);
}

static void warn_of_map(const pks_edit_counts *counts, const char *name, GPtrArray *warnings)
{
    const pks_address_map *map = counts->spec->map;
    g_autoptr(GString) unmet = g_string_new(NULL);
    for (size_t i = 0; map && i < MIN(map->count, 64); i++)
        if (!(counts->met_rules >> i & 1))
            g_string_append_printf(unmet, unmet->len ? ", %s" : "%s", map->rules[i].old_text);
    if (unmet->len)
        pks_warn(warnings, "%s: map= found no address for %s", name, unmet->str);
}

/* A layer that is named again is told from the first by its repeats. */
static void warn_of_pop(const pks_edit_counts *counts, size_t index, const char *name, GPtrArray *warnings)
{
    const pks_proto *proto = counts->spec->pops.protos[index];
    g_autoptr(GString) repeats = g_string_new(NULL);
    for (size_t i = 0; i < index; i++)
        if (counts->spec->pops.protos[i] == proto)
            g_string_append_printf(repeats, ",%s", proto->name);
    pks_warn(warnings, "%s: pop=%s%s found nothing%s to take off %s", name, proto->name, repeats->str,
             repeats->len ? " more" : "", describe(counts, &counts->missed_pops[index]).text);
}

void pks_edit_counts_warn(const pks_edit_counts *counts, GPtrArray *warnings)
{
    const pks_stream_spec *spec = counts->spec;
    const char *name = pks_capture_name(spec->capture_path);
    for (size_t i = 0; i < spec->pops.count; i++)
        if (counts->missed_pops[i].count)
            warn_of_pop(counts, i, name, warnings);
    for (size_t i = 0; i < spec->pushes.count; i++)
        if (counts->missed_pushes[i].count)
            pks_warn(warnings, "%s: push=%s passed over %s, as only IP and MPLS can take a label", name,
                     spec->pushes.protos[i]->name, describe(counts, &counts->missed_pushes[i]).text);
    for (guint i = 0; i < spec->fields->len; i++)
        if (counts->lacking[i].count)
            pks_warn(warnings, "%s: there is no %s to set in %s", name, field_at(counts, i)->key,
                     describe(counts, &counts->lacking[i]).text);
    warn_of_map(counts, name, warnings);
    if (counts->hidden_packets.count)
        pks_warn(warnings, "%s: the packet inside an unknown layer keeps its addresses in %s", name,
                 describe(counts, &counts->hidden_packets).text);
    if (counts->keyed_checks.count)
        pks_warn(warnings,
                 "%s: a signature of AH, TCP or OSPF needs a key, so it does not follow the edit in %s", name,
                 describe(counts, &counts->keyed_checks).text);
    if (counts->missed_payloads.count)
        pks_warn(warnings, "%s: payload= found none to replace in %s; size= makes room for one", name,
                 describe(counts, &counts->missed_payloads).text);
    if (counts->signed_trailers.count)
        pks_warn(warnings,
                 "%s: the test signature is in a trailer of %s, so a router or a filtering bridge would lose "
                 "it; with one on the path, leave such frames out with filter=",
                 name, describe(counts, &counts->signed_trailers).text);
}

void pks_edit_counts_clear(pks_edit_counts *counts)
{
    g_clear_pointer(&counts->lacking, g_free);
}

void pks_edit_counts_warn_of_template(const pks_stream_spec *spec, const pks_frame *edited,
                                      GPtrArray *warnings)
{
    pks_edit_counts counts;
    pks_edit_counts_init(&counts, spec);
    pks_edit_counts_add(&counts, 1, edited);
    pks_edit_counts_warn(&counts, warnings);
    pks_edit_counts_clear(&counts);
}
