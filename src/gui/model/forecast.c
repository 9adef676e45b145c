#include "model/forecast.h"

#include "model/plan_ports.h"
#include "model/stream_edits.h"
#include "model/stream_frame.h"
#include "model/wording.h"

#define STAND_IN_SPEED_BPS UINT64_C(100000000000)

static bool check_alone(pks_plan *plan, GError **error)
{
    const pks_stream *stream = plan->streams->pdata[0];
    g_autoptr(pks_stream_spec) spec = gui_stream_spec_to_preview(plan, stream, error);
    if (!spec || !spec->enabled)
        return spec != NULL;
    g_autoptr(GError) found = NULL;
    g_autoptr(pks_config) config = pks_config_new(plan, &found);
    if (config || !gui_message_stream(plan, found->message))
        return true;
    g_propagate_error(error, g_steal_pointer(&found));
    return false;
}

/* One wrong stream should not hide the rates of the others. */
static void set_wrong_streams_aside(gui_forecast *forecast, pks_plan *plan)
{
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    GPtrArray *streams = plan->streams;
    plan->streams = alone;
    g_ptr_array_set_size(alone, 1);
    for (guint i = streams->len; i-- > 0;) {
        const pks_stream *stream = alone->pdata[0] = streams->pdata[i];
        g_autoptr(GError) error = NULL;
        if (!check_alone(plan, &error))
            g_hash_table_insert(forecast->problems, g_strdup(stream->name), g_strdup(error->message));
        if (error || !gui_stream_is_enabled(stream))
            g_ptr_array_remove_index(streams, i);
    }
    plan->streams = streams;
}

/* A test in which no stream has a rate fills the link. */
static bool leaves_rate_open(const pks_config *config, const GPtrArray *specs)
{
    for (guint i = 0; i < specs->len; i++) {
        const pks_stream_spec *spec = specs->pdata[i];
        if (spec->capture_path || spec->pace != PKS_PACE_UNSET)
            return false;
    }
    return config->sending.is_test && !config->sending.has_rate;
}

static pks_program *compile(const pks_config *config, const GPtrArray *specs, const pks_link *link,
                            GError **error)
{
    pks_load load = {.fill_bps = leaves_rate_open(config, specs) ? link->speed_bps : 0};
    g_autoptr(pks_program) content =
        pks_program_compile_content(specs, &config->sending, false, link, NULL, error);
    return content ? pks_program_time(content, &load, link, error) : NULL;
}

/* With an error, it still gives a program if only the MTU is in the way. */
static pks_program *compile_for_show(const pks_config *config, const GPtrArray *specs, pks_link link,
                                     bool lacks_port, GError **error)
{
    pks_program *program = compile(config, specs, &link, error);
    if (!program && link.mtu) {
        link.mtu = 0;
        return compile(config, specs, &link, NULL);
    }
    if (program || link.speed_bps || !lacks_port)
        return program;
    /* The core's remedy for an unknown speed is an option, where the window's is its port chooser. */
    link.speed_bps = STAND_IN_SPEED_BPS;
    g_autoptr(pks_program) with_speed = compile(config, specs, &link, NULL);
    if (with_speed) {
        g_clear_error(error);
        pks_fail_input(error, "this plan's rates depend on the speed of the link; choose a port");
    }
    return NULL;
}

static double weight_of(const gui_load *load)
{
    return load->intended.is_flat_out
               ? G_MAXDOUBLE
               : load->intended.wire_bps / (double)(load->link_bps ?: STAND_IN_SPEED_BPS);
}

static void add_port(gui_forecast *forecast, const pks_config *config, const pks_port_config *port,
                     bool lacks_port)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new();
    for (uint32_t i = 0; i < port->stream_count; i++)
        g_ptr_array_add(specs, pks_config_stream(config, port->first_stream + i)->spec);
    pks_link link = gui_port_link(config->plan, port->given);
    g_autoptr(pks_program) program =
        compile_for_show(config, specs, link, lacks_port, forecast->error ? NULL : &forecast->error);
    if (!program)
        return;

    /* What several senders may each put on one receiver is for the run to work out. */
    bool is_open = leaves_rate_open(config, specs) && (config->has_named_ports || !link.speed_bps);
    gui_load total = {*pks_program_intended_load(program), link.speed_bps};
    total.intended.is_flat_out = false;
    for (uint32_t i = 0; i < port->stream_count; i++) {
        const pks_stream *written = pks_config_stream(config, port->first_stream + i)->written;
        gui_load own = {*pks_program_stream_intended_load(program, i), link.speed_bps};
        if (is_open && !((pks_stream_spec *)specs->pdata[i])->count)
            own.intended = (pks_intended_load){.frames = PKS_FOREVER, .duration_ns = PKS_FOREVER};
        own.intended.is_flat_out |= is_open;
        total.intended.is_flat_out |= own.intended.is_flat_out && own.intended.frames > 1;
        for (; i + 1 < port->stream_count &&
               pks_config_stream(config, port->first_stream + i + 1)->written == written;
             i++) {
            const pks_intended_load *copy = pks_program_stream_intended_load(program, i + 1);
            own.intended.pps += copy->pps;
            own.intended.data_bps += copy->data_bps;
            own.intended.wire_bps += copy->wire_bps;
        }
        if (!g_hash_table_contains(forecast->loads, written->name))
            g_hash_table_insert(forecast->loads, g_strdup(written->name), g_memdup2(&own, sizeof own));
    }
    if (!forecast->busiest || weight_of(&total) > weight_of(forecast->busiest)) {
        g_free(forecast->busiest);
        forecast->busiest = g_memdup2(&total, sizeof total);
    }
}

gui_forecast *gui_forecast_new(const pks_plan *written)
{
    gui_forecast *forecast = g_new0(gui_forecast, 1);
    forecast->problems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    forecast->loads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(pks_plan) plan = pks_plan_copy(written);
    if (!pks_plan_check_options(plan, &forecast->error) || !gui_plan_has_streams_and_ports(plan))
        return forecast;
    bool lacks_port = pks_plan_make_up_ports(plan);
    set_wrong_streams_aside(forecast, plan);
    g_autoptr(pks_config) config = plan->streams->len ? pks_config_new(plan, &forecast->error) : NULL;
    if (!config || !gui_plan_keeps_rates(plan))
        return forecast;
    for (const pks_port_config *port = config->ports; port < config->ports + config->port_count; port++)
        if (port->stream_count && port->first_stream < pks_config_written_streams(config))
            add_port(forecast, config, port, lacks_port);
    return forecast;
}

void gui_forecast_free(gui_forecast *forecast)
{
    if (!forecast)
        return;
    g_hash_table_unref(forecast->problems);
    g_hash_table_unref(forecast->loads);
    g_free(forecast->busiest);
    g_clear_error(&forecast->error);
    g_free(forecast);
}
