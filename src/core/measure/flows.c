#include "measure/flows.h"

#include <math.h>

#define CONCENTRATED_SHARE 0.8

enum {
    LEAST_FLOW_LIMIT = 4096
};

static uint64_t common_multiple(uint64_t a, uint64_t b)
{
    uint64_t divisor = a;
    for (uint64_t rest = b; rest;) {
        uint64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return a / divisor * b;
}

/* 0 if the field is fixed, or has too many values to tell flows apart by. */
static uint32_t cycle_of(const pks_field_spec *field)
{
    pks_u128 last_index = field->values.last_index;
    return last_index > 0 && last_index < PKS_MAX_FLOWS ? (uint32_t)last_index + 1 : 0;
}

static bool is_of_flows(const pks_field_spec *field, uint32_t flow_count)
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
        uint64_t joint = common_multiple(flows, MAX(cycle_of(&g_array_index(fields, pks_field_spec, i)), 1));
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
        if (field->values.last_index > 0 && !is_of_flows(field, flows))
            return field->key;
    }
    return NULL;
}

char *pks_flow_name(const pks_program *program, uint32_t stream, uint32_t flow)
{
    const GArray *fields = pks_program_stream_spec(program, stream)->fields;
    uint32_t flows = pks_flow_count(program, stream);
    GString *name = g_string_new(NULL);
    for (guint i = 0; i < fields->len; i++) {
        const pks_field_spec *field = &g_array_index(fields, pks_field_spec, i);
        if (!is_of_flows(field, flows))
            continue;
        pks_u128 value = pks_program_field_value(program, stream, i, flow);
        bool has_format = field->ref.field && field->ref.field->kind != PKS_KIND_BYTES;
        g_autofree char *text = has_format ? pks_field_format(field->ref.field, value)
                                           : g_strdup_printf("0x%" G_GINT64_MODIFIER "x", (uint64_t)value);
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

uint32_t pks_flow_walk_at(const pks_flow_walk *walk, uint64_t sequence)
{
    /* The inverse of pks_program_worker_of. */
    uint32_t first_frame = (walk->worker + walk->workers - walk->stream % walk->workers) % walk->workers;
    return (uint32_t)((sequence * walk->workers + first_frame) % walk->flow_count);
}

void pks_flow_walk_add(const pks_flow_walk *walk, uint64_t first, uint64_t count, uint64_t *by_flow)
{
    uint64_t rounds = count / walk->flow_count, extra = count % walk->flow_count;
    uint32_t flow = pks_flow_walk_at(walk, first), stride = walk->workers % walk->flow_count;
    for (uint64_t step = 0; step < MIN(count, walk->flow_count); step++) {
        by_flow[flow] += rounds + (step < extra);
        flow += stride;
        flow -= flow >= walk->flow_count ? walk->flow_count : 0;
    }
}
