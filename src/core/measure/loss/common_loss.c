/* What a stream's lost frames have in common. */
#include <math.h>

#include "base/clock.h"
#include "measure/flows.h"
#include "traffic/compiled.h"

#define MAX_CHANCE 0.001

enum {
    MAX_LISTED_VALUES = 4
};

/* The frames that have one value of a field, a size or a step. */
typedef struct {
    pks_u128 value;
    uint64_t sent, lost;
    uint64_t flows, lossy_flows; /* for a field */
} share;

static int compare_values(const void *a, const void *b)
{
    return (((const share *)a)->value > ((const share *)b)->value) -
           (((const share *)a)->value < ((const share *)b)->value);
}

/* Sorts them, joins those with one value, and leaves out those with no frames. */
static void join_equal(GArray *shares)
{
    g_array_sort(shares, compare_values);
    share *all = (share *)(void *)shares->data;
    guint count = 0;
    for (guint i = 0; i < shares->len; i++) {
        if (count && all[count - 1].value == all[i].value) {
            all[count - 1].sent += all[i].sent;
            all[count - 1].lost += all[i].lost;
            all[count - 1].flows += all[i].flows;
            all[count - 1].lossy_flows += all[i].lossy_flows;
        } else if (all[i].sent) {
            all[count++] = all[i];
        }
    }
    g_array_set_size(shares, count);
}

/* What the values are of: a field or, with none, the stream's sizes or the steps of its ramp. */
typedef struct {
    const pks_program *program;
    uint32_t stream;
    const pks_field_spec *field;
    bool is_step;
} trait;

static void append_value(GString *text, const trait *of, pks_u128 value)
{
    g_autofree char *own = of->field ? pks_field_value_text(of->field, value)
                                     : g_strdup_printf("%" G_GUINT64_FORMAT, (uint64_t)value);
    g_string_append(text, own);
    const pks_compiled_stream *ramp = of->is_step ? &of->program->streams[of->stream] : NULL;
    if (!ramp || value > ramp->timing.step_count)
        return;
    double bytes = ramp->mean_frame_bytes;
    pks_fine_ns gap = pks_pace_gap(&ramp->timing.paces[(size_t)value - 1], (uint32_t)bytes);
    double pps = (double)PKS_FINE_NS(PKS_NS_PER_S) / (double)gap;
    g_string_append_printf(text, " (%s, %s)",
                           pks_format_bps(8 * pps * (bytes + PKS_WIRE_OVERHEAD_BYTES)).text,
                           pks_format_pps(pps).text);
}

static char *finding_text(const trait *of, const share *first, const share *last, bool is_list)
{
    GString *text = g_string_new(of->field ? of->field->key : of->is_step ? "ramp step " : "size");
    g_string_append(text, of->is_step ? "" : "=");
    const char *between = of->is_step ? (is_list ? ", " : " to ") : is_list ? "," : "..";
    for (const share *each = first; each <= last; each++)
        if (is_list ? each->lost > 0 : each == first || each == last)
            append_value(g_string_append(text, each == first ? "" : between), of, each->value);
    return g_string_free(text, false);
}

/* Adds the values that were hit, as a short list or else a range, unless that could be chance or says no more
 * than the lossy flows themselves. */
static void add_finding(GPtrArray *found, const trait *of, GArray *shares)
{
    join_equal(shares);
    const share *all = (const share *)(void *)shares->data, *first = NULL, *last = NULL;
    uint64_t values = 0, lost = 0, sent = 0, lossy_flows = 0, covered = 0, covered_flows = 0;
    for (const share *each = all; each < all + shares->len; each++) {
        first = first || !each->lost ? first : each;
        last = each->lost ? each : last;
        values += each->lost > 0;
        lost += each->lost;
        lossy_flows += each->lossy_flows;
        sent += each->sent;
    }
    bool is_list = values <= MAX_LISTED_VALUES;
    for (const share *each = first; each && each <= last; each++) {
        covered += each->lost || !is_list ? each->sent : 0;
        covered_flows += each->lost || !is_list ? each->flows : 0;
    }
    /* The frames of one bad flow have all its values in common, so they count once, unless no flow with these
     * values was spared. */
    double hits = (double)(lossy_flows == covered_flows ? lost : lossy_flows);
    double choices = log(shares->len) * (double)(is_list ? values : 2);
    if (first && values != lossy_flows &&
        choices + hits * log((double)covered / (double)sent) <= log(MAX_CHANCE))
        g_ptr_array_add(found, finding_text(of, first, last, is_list));
}

GPtrArray *pks_loss_in_common(const pks_rx_stream *result, const pks_program *program, uint32_t stream)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    const GArray *fields = pks_program_stream_spec(program, stream)->fields;
    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(share));
    for (guint i = 0; i < fields->len; i++, g_array_set_size(shares, 0)) {
        const pks_field_spec *field = &g_array_index(fields, pks_field_spec, i);
        for (uint32_t flow = 0; flow < result->flow_count && pks_field_makes_flows(field, result->flow_count);
             flow++) {
            const pks_flow_counts *own = &result->flows[flow];
            g_array_append_val(shares, ((share){pks_program_field_value(program, stream, i, flow), own->sent,
                                                own->lost, own->sent > 0, own->lost > 0}));
        }
        add_finding(found, &(trait){.field = field}, shares);
    }
    bool are_sizes = pks_group_frame_bytes(program, stream, 0);
    for (uint32_t i = 0; i < result->group_count; i++)
        g_array_append_val(shares, ((share){are_sizes ? pks_group_frame_bytes(program, stream, i) : i + 1,
                                            result->groups[i].sent, result->groups[i].lost, 0, 0}));
    add_finding(found, &(trait){program, stream, NULL, !are_sizes}, shares);
    return found;
}
