#include <unistd.h>

#include "agent/remote/channel.h"
#include "cli.h"
#include "report/json.h"
#include "steering.h"

enum {
    REPLY_TIMEOUT_MS = 70000 /* a run that waits for a gateway answers once that is over */
};

static json_t *request_of(const char *const *words, GError **error)
{
    guint count = g_strv_length((char **)words);
    g_autofree char *verb = g_ascii_strdown(count > 1 ? words[1] : "", -1);
    const char *equals = count == 4 ? strchr(words[3], '=') : NULL;
    if (count == 2 && (g_str_equal(verb, "status") || g_str_equal(verb, "stop")))
        return json_pack("{s:s}", "do", g_str_equal(verb, "stop") ? "stop" : "snapshot");
    if (count == 3 && (g_str_equal(verb, "pause") || g_str_equal(verb, "resume")))
        return json_pack("{s:s, s:o, s:b}", "do", "update", "stream", pks_json_text(words[2]), "paused",
                         g_str_equal(verb, "pause"));
    if (equals && g_str_equal(verb, "set")) {
        g_autofree char *typed = g_ascii_strdown(words[3], equals - words[3]);
        g_autofree char *key = g_utf8_make_valid(typed, -1);
        json_t *request = json_pack("{s:o}", key, pks_json_text(equals + 1));
        json_object_update_new(request,
                               json_pack("{s:s, s:o}", "do", "update", "stream", pks_json_text(words[2])));
        return request;
    }
    pks_fail_input(error,
                   "give the socket, then one of: set STREAM rate=RATE, pause STREAM, resume STREAM, status, "
                   "stop");
    return NULL;
}

static json_t *ask(const char *path, const json_t *request, GError **error)
{
    int fd = cli_control_connect(path, error);
    if (fd < 0)
        return NULL;
    pks_channel channel;
    json_auto_t *reply = NULL;
    pks_channel_init(&channel, fd, fd);
    if (pks_channel_write(&channel, request, REPLY_TIMEOUT_MS))
        pks_channel_read(&channel, REPLY_TIMEOUT_MS, &reply);
    pks_channel_clear(&channel);
    close(fd);
    const json_t *refusal = json_object_get(reply, "error");
    if (!reply)
        pks_fail_system(error, "the run at %s gave no answer; it may have ended, or be stopped", path);
    else if (refusal)
        pks_fail(error,
                 g_str_equal(pks_json_get_text(refusal, "kind"), "system") ? PKS_ERROR_SYSTEM
                                                                           : PKS_ERROR_INPUT,
                 "%s", pks_json_get_text(refusal, "message"));
    return reply && !refusal ? json_incref(reply) : NULL;
}

static cli_exit run(const pks_plan *plan, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *request = request_of(words, &error);
    json_auto_t *reply = request ? ask(words[0], request, &error) : NULL;
    if (!reply)
        return cli_fail(error);
    json_object_del(reply, "type");
    g_autofree char *text = json_object_get(reply, "running") ? cli_status_text(reply) : NULL;
    if (text && !pks_plan_flag(plan, "json"))
        cli_say("%s", text);
    cli_emit_report(reply);
    return CLI_EXIT_OK;
}

static const pks_option options[] = {
    {"json", 0, PKS_VALUE_FLAG, 0, NULL, NULL, "JSON", "print the answer as JSON", NULL},
    {0},
};

const cli_command cli_command_ctl = {
    .name = "ctl",
    .arguments = "SOCKET COMMAND",
    .summary = "change, pause or stop a run that goes on",
    .description = "SOCKET is the run's --control. COMMAND is set STREAM rate=RATE (or data-rate=,\n"
                   "gap=, ipg=), pause STREAM, resume STREAM, status or stop.\n\n"
                   "  pktsmith run load.plan --control load.sock &\n"
                   "  pktsmith ctl load.sock set voice rate=2G",
    .options = options,
    .run = run,
};
