#include "measure/flows.h"

#include <math.h>

#include "base/divisor.h"
#include "traffic/compiled.h"

#define CONCENTRATED_SHARE 0.8

enum {
    LEAST_FLOW_LIMIT = 4096
};

/* 0 if the field is fixed, or has too many values to tell flows apart by. */
static uint32_t cycle_of(const pks_field_spec *field)
{
    pks_u128 last_index = field->values.last_index;
    return last_index > 0 && last_index < PKS_MAX_FLOWS ? (uint32_t)last_index + 1 : 0;
}

bool pks_field_makes_flows(const pks_field_spec *field, uint32_t flow_count)
{
    return flow_count && cycle_of(field) && flow_count % cycle_of(field) == 0;
}

uint32_t pks_flow_limit(const pks_program *program)
{
    return CLAMP(PKS_MAX_RUN_FLOWS / pks_program_stream_count(program), LEAST_FLOW_LIMIT, PKS_MAX_FLOWS);
}

uint32_t pks_flow_count(const pks_program *program, uint32_t stream)
{
    const GArray *fields = pks_program_stream_spec(program, stream)->fields;
    uint64_t flows = 1;
    for (guint i = 0; i < fields->len; i++) {
        uint64_t joint =
            pks_common_multiple(flows, MAX(cycle_of(&g_array_index(fields, pks_field_spec, i)), 1));
        flows = joint <= pks_flow_limit(program) ? joint : flows;
    }
    return flows > 1 ? (uint32_t)flows : 0;
}

const char *pks_flow_field_left_out(const pks_program *program, uint32_t stream)
{
    const GArray *fields = pks_program_stream_spec(program, stream)->fields;
    uint32_t flows = pks_flow_count(program, stream);
    for (guint i = 0; i < fields->len; i++) {
        const pks_field_spec *field = &g_array_index(fields, pks_field_spec, i);
        if (field->values.last_index > 0 && !pks_field_makes_flows(field, flows))
            return field->key;
    }
    return NULL;
}

char *pks_field_value_text(const pks_field_spec *field, pks_u128 value)
{
    return field->ref.field && field->ref.field->kind != PKS_KIND_BYTES
               ? pks_field_format(field->ref.field, value)
               : g_strdup_printf("0x%" G_GINT64_MODIFIER "x", (uint64_t)value);
}

char *pks_flow_name(const pks_program *program, uint32_t stream, uint32_t flow)
{
    const GArray *fields = pks_program_stream_spec(program, stream)->fields;
    uint32_t flows = pks_flow_count(program, stream);
    GString *name = g_string_new(NULL);
    for (guint i = 0; i < fields->len; i++) {
        const pks_field_spec *field = &g_array_index(fields, pks_field_spec, i);
        if (!pks_field_makes_flows(field, flows))
            continue;
        g_autofree char *text =
            pks_field_value_text(field, pks_program_field_value(program, stream, i, flow));
        g_string_append_printf(name, "%s%s=%s", name->len ? " " : "", field->key, text);
    }
    return g_string_free(name, false);
}

pks_flow_loss pks_flow_loss_of(const pks_rx_stream *result)
{
    pks_flow_loss loss = {0};
    double lost = 0;
    for (uint32_t flow = 0; flow < result->flow_count; flow++) {
        loss.used += result->flows[flow].sent > 0;
        loss.lossy += result->flows[flow].lost > 0;
        lost += (double)result->flows[flow].lost;
    }
    loss.is_concentrated =
        loss.used && loss.lossy < CONCENTRATED_SHARE * loss.used * (1 - pow(1 - 1.0 / loss.used, lost));
    return loss;
}

bool pks_loss_is_unbroken(const pks_rx_stream *result)
{
    uint64_t lost = 0;
    for (uint32_t i = 0; i < result->outage_count; i++)
        lost += result->outages[i].spares_some ? 0 : result->outages[i].lost;
    return lost && lost >= result->counts.lost;
}

typedef struct {
    const pks_rx_stream *result;
    const pks_program *program;
    uint32_t stream;
} flow_order;

static int compare_flows(const void *a, const void *b, void *context)
{
    const flow_order *by = context;
    const GArray *fields = pks_program_stream_spec(by->program, by->stream)->fields;
    uint32_t one = *(const uint32_t *)a, other = *(const uint32_t *)b;
    pks_u128 first = by->result->flows[other].lost, second = by->result->flows[one].lost;
    for (guint i = 0; i < fields->len && first == second; i++) {
        if (!pks_field_makes_flows(&g_array_index(fields, pks_field_spec, i), by->result->flow_count))
            continue;
        first = pks_program_field_value(by->program, by->stream, i, one);
        second = pks_program_field_value(by->program, by->stream, i, other);
    }
    return (first > second) - (first < second);
}

GArray *pks_lossy_flows(const pks_rx_stream *result, const pks_program *program, uint32_t stream)
{
    GArray *lossy = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t flow = 0; flow < result->flow_count; flow++)
        if (result->flows[flow].lost)
            g_array_append_val(lossy, flow);
    g_array_sort_with_data(lossy, compare_flows, &(flow_order){result, program, stream});
    return lossy;
}

uint32_t pks_group_frame_bytes(const pks_program *program, uint32_t stream, uint32_t group)
{
    const pks_compiled_stream *own = &program->streams[stream];
    return own->sizes && (!own->timing.step_count || own->timing.steps_size) && group < own->sizes->count
               ? own->sizes->bytes[group]
               : 0;
}

pks_groups pks_groups_of(const pks_program *program, uint32_t stream)
{
    const pks_compiled_stream *own = &program->streams[stream];
    const pks_timing *timing = &own->timing;
    bool has_one_size = own->sizes && own->sizes->min == own->sizes->max;
    if (!timing->step_count)
        return (pks_groups){own->sizes && !has_one_size ? own->sizes->count : 0, NULL};
    /* Otherwise, which step a frame is of does not follow from its number alone. */
    if (timing->kind != PKS_TIMING_PACED || own->spec->burst_frames || !own->sizes ||
        (!timing->steps_size && !has_one_size && timing->paces->per_byte))
        return (pks_groups){0};
    pks_groups steps = {timing->step_count, g_new(uint64_t, timing->step_count)};
    for (uint32_t i = 0; i < steps.count; i++) {
        pks_fine_ns gap = pks_pace_gap(&timing->paces[timing->steps_size ? 0 : i],
                                       own->sizes->bytes[timing->steps_size ? i : 0]);
        steps.ends[i] =
            (i ? steps.ends[i - 1] : 0) + (uint64_t)((PKS_FINE_NS(own->spec->step_time_ns) - 1) / gap) + 1;
    }
    return steps;
}

void pks_flow_walk_add(const pks_flow_walk *walk, uint64_t first, uint64_t count, uint64_t *by_flow)
{
    uint64_t rounds = count / walk->flow_count, extra = count % walk->flow_count;
    uint32_t flow = (uint32_t)(pks_program_frame_of(walk->stream, walk->worker, walk->workers, first) %
                               walk->flow_count),
             stride = walk->workers % walk->flow_count;
    for (uint64_t step = 0; step < MIN(count, walk->flow_count); step++) {
        by_flow[flow] += rounds + (step < extra);
        flow += stride;
        flow -= flow >= walk->flow_count ? walk->flow_count : 0;
    }
}
