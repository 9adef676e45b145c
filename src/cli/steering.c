#include "steering.h"

#include <stdio.h>

#include "cli.h"
#include "report/acceptance/acceptance_tables.h"
#include "report/intervals.h"

static void add_asked(json_t *streams, const pks_run *run)
{
    size_t first = 0;
    PKS_FOR_EACH_LEG (leg, run) {
        for (uint32_t i = 0; i < leg->stream_count; i++) {
            const pks_intended_load *intended = pks_program_stream_intended_load(leg->program, i);
            json_object_update_new(
                json_array_get(streams, first + i),
                json_pack("{s:b, s:o}", "paused", false, "asked_wire_bps",
                          intended->is_flat_out ? json_null() : pks_json_rate(intended->wire_bps)));
        }
        for (guint i = 0; i < leg->steering->len; i++) {
            const pks_steering *change = &g_array_index(leg->steering, pks_steering, i);
            json_t *stream = json_array_get(streams, first + change->stream);
            if (change->action == PKS_SET_PACE)
                json_object_set_new(stream, "asked_wire_bps",
                                    change->wire_bps ? pks_json_count(change->wire_bps) : json_null());
            else
                json_object_set_new(stream, "paused", json_boolean(change->action == PKS_PAUSE));
        }
        first += leg->stream_count;
    }
}

static void fill_status(void *status, const pks_sample *sample)
{
    json_object_update_new(status, pks_sample_json(sample, true));
    json_object_del(status, "so_far");
    json_object_del(status, "interval_s");
    add_asked(json_object_get(status, "streams"), sample->run);
}

static json_t *status_of(pks_session *session)
{
    json_t *status = json_object();
    json_object_set_new(status, "running", json_boolean(pks_session_look(session, fill_status, status)));
    return status;
}

static bool update(pks_session *session, json_t *request, GError **error)
{
    const char *name = json_string_value(json_object_get(request, "stream")), *key, *setting = NULL;
    json_t *value;
    size_t count = 0;
    json_object_foreach(request, key, value)
    {
        if (g_strv_contains((const char *const[]){"do", "id", "stream", NULL}, key))
            continue;
        setting = key;
        count++;
    }
    value = setting ? json_object_get(request, setting) : NULL;
    bool is_pause = !g_strcmp0(setting, "paused");
    if (!name || count != 1 || !(is_pause ? json_is_boolean(value) : json_is_string(value)))
        return pks_fail_input(error,
                              "update takes a stream and one change, as in {\"do\": \"update\", \"stream\": "
                              "\"s1\", \"rate\": \"2G\"}, or \"paused\": true");
    return pks_session_steer(session, name,
                             !is_pause             ? PKS_SET_PACE
                             : json_is_true(value) ? PKS_PAUSE
                                                   : PKS_RESUME,
                             setting, json_string_value(value), error);
}

json_t *cli_steer(void *session, json_t *request, GError **error)
{
    const char *verb = pks_json_get_text(request, "do");
    if (g_str_equal(verb, "snapshot"))
        return status_of(session);
    if (g_str_equal(verb, "update"))
        return update(session, request, error) ? json_object() : NULL;
    if (g_str_equal(verb, "stop")) {
        cli_request_stop();
        return json_object();
    }
    pks_fail_input(error,
                   "that is no command; write a line of JSON whose \"do\" is update, snapshot or stop");
    return NULL;
}

char *cli_status_text(const json_t *status)
{
    static const pks_column columns[] = {
        {"Stream", "name", PKS_CELL_TEXT},
        {"Direction", "direction", PKS_CELL_WORD},
        {"State", "state", PKS_CELL_TEXT},
        {"Asked", "asked_wire_bps", PKS_CELL_BPS},
        {"Mean rate", "tx.wire_bps", PKS_CELL_BPS},
        {"Sent", "tx.frames", PKS_CELL_COUNT},
        {"Received", "rx.frames", PKS_CELL_COUNT},
        {"Lost", "rx.lost", PKS_CELL_COUNT},
        {0},
    };
    if (!json_is_true(json_object_get(status, "running")))
        return g_strdup("No stream is running: the run is getting ready, or is between two trials\n");
    json_auto_t *rows = json_deep_copy(json_object_get(status, "streams"));
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (json_is_true(json_object_get(json_array_get(rows, i), "paused")))
            json_object_set_new(json_array_get(rows, i), "state", json_string("paused"));
    if (json_array_size(rows) > 1)
        json_array_append_new(rows,
                              json_pack("{s:s, s:O*, s:O*}", "name", "Total", "tx",
                                        json_object_get(status, "tx"), "rx", json_object_get(status, "rx")));
    g_autofree char *title = g_strdup_printf(
        "So far, after %s", pks_format_duration(pks_json_get_number(status, "elapsed_s") * 1e9).text);
    GString *text = g_string_new(NULL);
    pks_append_table(text, title, columns, rows);
    return g_strchug(g_string_free(text, false));
}

void cli_print_totals(pks_session *session)
{
    json_auto_t *status = status_of(session);
    g_autofree char *text = session->config->command ? cli_status_text(status) : NULL;
    if (!text)
        return;
    cli_emit_line("status", status);
    cli_say("%s", "");
    fputs(text, stderr);
}
