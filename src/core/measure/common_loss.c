/* What a stream's lost frames have in common. */
#include <math.h>

#include "measure/flows.h"

#define MAX_CHANCE 0.001

enum {
    MAX_LISTED_VALUES = 4
};

/* The frames that have one value of a field, a size or a step. */
typedef struct {
    pks_u128 value;
    uint64_t sent, hits; /* hits: the lost frames or, for a field, the flows that lost any */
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
            all[count - 1].hits += all[i].hits;
        } else if (all[i].sent) {
            all[count++] = all[i];
        }
    }
    g_array_set_size(shares, count);
}

static void append_value(GString *text, const char *before, const pks_field_spec *field, pks_u128 value)
{
    g_autofree char *own =
        field ? pks_field_value_text(field, value) : g_strdup_printf("%" G_GUINT64_FORMAT, (uint64_t)value);
    g_string_append_printf(text, "%s%s", before, own);
}

/* Adds the values that were hit, as a short list or else a range, unless that could be chance or says no more
 * than the hits themselves. */
static void add_finding(GPtrArray *found, const char *label, const pks_field_spec *field, GArray *shares)
{
    join_equal(shares);
    const share *all = (const share *)(void *)shares->data, *first = NULL, *last = NULL;
    double values = 0, hits = 0, sent = 0, covered = 0;
    for (const share *each = all; each < all + shares->len; each++) {
        first = first || !each->hits ? first : each;
        last = each->hits ? each : last;
        values += each->hits > 0;
        hits += (double)each->hits;
        sent += (double)each->sent;
    }
    bool is_list = values <= MAX_LISTED_VALUES;
    for (const share *each = first; each && each <= last; each++)
        covered += each->hits || !is_list ? (double)each->sent : 0;
    double choices = log(shares->len) * (is_list ? values : 2);
    if (!first || (field && values == hits) || choices + hits * log(covered / sent) > log(MAX_CHANCE))
        return;
    GString *text = g_string_new(label);
    for (const share *each = first; each <= last; each++)
        if (is_list ? each->hits > 0 : each == first || each == last)
            append_value(text, each == first ? "" : is_list ? "," : "..", field, each->value);
    g_ptr_array_add(found, g_string_free(text, false));
}

GPtrArray *pks_loss_in_common(const pks_rx_stream *result, const pks_program *program, uint32_t stream)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    const GArray *fields = pks_program_stream_spec(program, stream)->fields;
    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(share));
    for (guint i = 0; i < fields->len; i++, g_array_set_size(shares, 0)) {
        const pks_field_spec *field = &g_array_index(fields, pks_field_spec, i);
        for (uint32_t flow = 0; flow < result->flow_count && pks_field_makes_flows(field, result->flow_count);
             flow++)
            g_array_append_val(shares, ((share){pks_program_field_value(program, stream, i, flow),
                                                result->flows[flow].sent, result->flows[flow].lost > 0}));
        g_autofree char *label = g_strconcat(field->key, "=", NULL);
        add_finding(found, label, field, shares);
    }
    bool are_sizes = pks_group_frame_bytes(program, stream, 0);
    for (uint32_t i = 0; i < result->group_count; i++)
        g_array_append_val(shares, ((share){are_sizes ? pks_group_frame_bytes(program, stream, i) : i + 1,
                                            result->groups[i].sent, result->groups[i].lost}));
    add_finding(found, are_sizes ? "size=" : "ramp step ", NULL, shares);
    return found;
}
