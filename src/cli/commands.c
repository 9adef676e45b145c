#include "commands.h"

#include "base/nearest.h"
#include "host/privilege.h"
#include "plan/config/tcp_config.h"
#include "plan/remote_port.h"
#include "plan/spec.h"
#include "report/document/formats.h"
#include "report/json.h"
#include "traffic/program.h"

/* clang-format off */
#define CLI_COMMANDS(X) \
    X(build) X(show) X(fields) X(ports) X(send) X(run) X(ctl) X(recv) X(reflect) X(resolve) \
    X(test) X(rfc2544) X(y1564) X(mtu) X(stamp) X(rfc6349) \
    X(report) X(capture) X(analyze) X(doctor) X(complete) X(far_end)
/* clang-format on */

#define DECLARE(name) extern const cli_command cli_command_##name;
#define LIST(name) &cli_command_##name,

CLI_COMMANDS(DECLARE)

const cli_command *const *cli_commands(void)
{
    static const cli_command *const commands[] = {CLI_COMMANDS(LIST) NULL};
    return commands;
}

const cli_command *cli_command_find(const char *name, GError **error)
{
    pks_nearest nearest = {.typed = name};
    for (const cli_command *const *command = cli_commands(); *command; command++) {
        if (g_ascii_strcasecmp((*command)->name, name) == 0)
            return *command;
        if ((*command)->summary)
            pks_nearest_offer(&nearest, (*command)->name);
    }
    if (nearest.best)
        g_set_error(error, PKS_ERROR, PKS_ERROR_INPUT, "unknown command '%s'; did you mean %s?", name,
                    nearest.best);
    else
        g_set_error(error, PKS_ERROR, PKS_ERROR_INPUT, "unknown command '%s'; see pktsmith --help", name);
    return NULL;
}

GPtrArray *cli_command_options(const cli_command *command)
{
    GPtrArray *rows = pks_run_options_for(command->plan_kind);
    g_ptr_array_remove(rows, (gpointer)pks_run_option_find("command"));
    for (const pks_option *row = command->options; row && row->name; row++)
        g_ptr_array_add(rows, (gpointer)row);
    return rows;
}

unsigned cli_command_stream_kind(const cli_command *command)
{
    if (command->plan_kind)
        return command->plan_kind & PKS_FOR_ALL;
    return command->arguments && strstr(command->arguments, "STREAM") ? PKS_FOR_SEND : 0;
}

static bool is_device(const char *port)
{
    return !pks_is_remote_port(port) && g_ascii_strncasecmp(port, "file:", strlen("file:")) != 0;
}

static bool opens_device(const pks_plan *plan)
{
    for (guint i = 0; i < plan->ports->len; i++)
        if (is_device(((const pks_stream *)plan->ports->pdata[i])->source))
            return !pks_entries_get(plan->options, "save-plan");
    for (guint i = 0; i < plan->options->len; i++) {
        const pks_entry *entry = plan->options->pdata[i];
        const pks_option *option = pks_plan_option(plan, entry->key);
        if (option && option->kind == PKS_VALUE_PORT && is_device(entry->value))
            return !pks_entries_get(plan->options, "save-plan");
    }
    return false;
}

/* Those that need neither a capture nor a port to be made. */
static bool check_frames(const pks_config *config, GError **error)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new();
    const pks_stream *last = NULL;
    for (guint i = 0; i < pks_config_written_streams(config); i++) {
        const pks_stream_config *stream = pks_config_stream(config, i);
        if (stream->written != last && !stream->spec->capture_path && !stream->spec->size_is_mtu)
            g_ptr_array_add(specs, stream->spec);
        last = stream->written;
    }
    g_autoptr(pks_program) content = pks_program_compile_content(
        specs, &config->sending, false, &(pks_link){.name = "the port"}, NULL, error);
    return content;
}

/* What a run would refuse on any machine. Ports may be left open, and captures may come later. */
static bool check_runnable(const pks_plan *plan, GError **error)
{
    for (guint i = 0; i < plan->options->len; i++) {
        const pks_entry *entry = plan->options->pdata[i];
        if (g_str_equal(entry->key, "report") && !pks_format_of(entry->value, error))
            return false;
    }
    if (!(pks_plan_kind(plan) & PKS_FOR_ALL))
        return true;
    g_autoptr(pks_plan) whole = pks_plan_copy(plan);
    pks_plan_make_up_ports(whole);
    g_autoptr(pks_config) config = pks_config_new(whole, error);
    return config && check_frames(config, error);
}

void cli_drop_needless_privilege(const pks_plan *plan)
{
    if (!opens_device(plan))
        pks_privilege_drop();
}

static bool check_socket_options(const pks_plan *plan, GError **error)
{
    g_auto(pks_tcp_config) tcp = {0};
    return pks_plan_kind(plan) == PKS_FOR_STAMP
               ? pks_stamp_config_read(plan, &(pks_stamp_config){0}, error)
               : pks_plan_kind(plan) != PKS_FOR_RFC6349 || pks_tcp_config_read(plan, &tcp, error);
}

static cli_exit save_plan(pks_plan *plan, const char *path)
{
    g_autoptr(GError) error = NULL;
    if (!check_socket_options(plan, &error))
        return cli_fail(error);
    pks_entries_set(plan->options, "save-plan", NULL);
    pks_entries_set(plan->options, "stop-on-eof", NULL);
    if (!pks_plan_check_streams(plan, &error) || !check_runnable(plan, &error) ||
        !pks_plan_save(plan, path, &error))
        return cli_fail(error);
    json_auto_t *report =
        json_pack("{s:i,s:i}", "version", PKS_REPORT_VERSION, "saved_streams", (int)plan->streams->len);
    cli_emit_report(report);
    if (strcmp(path, "-") != 0)
        cli_say("Saved the plan to %s; nothing was sent.\n", path);
    return CLI_EXIT_OK;
}

cli_exit cli_run_plan(pks_plan *plan)
{
    g_autoptr(GError) error = NULL;
    const cli_command *command = cli_command_find(pks_plan_text(plan, "command"), &error);
    if (!command || !pks_socket_plan_check(plan, &error))
        return cli_fail(error);
    g_autofree char *path = pks_plan_path(plan, "save-plan");
    if (path)
        return save_plan(plan, path);
    if (!pks_plan_check_captures(plan, &error))
        return cli_fail(error);
    if (pks_plan_flag(plan, "stop-on-eof"))
        cli_stop_with_stdin(pks_plan_flag(plan, "json-lines"));
    return command->run_plan(plan);
}
