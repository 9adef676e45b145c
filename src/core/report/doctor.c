#include "report/doctor.h"

#include "base/units.h"
#include "report/json.h"

json_t *pks_diagnosis_json(const pks_diagnosis *diagnosis)
{
    json_t *checks = json_array();
    for (guint i = 0; i < diagnosis->checks->len; i++) {
        const pks_check *check = &g_array_index(diagnosis->checks, pks_check, i);
        json_array_append_new(checks, json_pack("{s:s,s:s,s:o,s:s,s:o}", "name", check->name, "status",
                                                pks_check_status_name(check->status), "found",
                                                pks_json_text(check->found), "why", check->why, "advice",
                                                pks_json_text(check->advice)));
    }
    return json_pack(
        "{s:i,s:o,s:o,s:o,s:o}", "version", PKS_REPORT_VERSION, "port", pks_json_text(diagnosis->port),
        "rate_bps", diagnosis->rate_bps ? pks_json_count(diagnosis->rate_bps) : json_null(), "bdp_bytes",
        diagnosis->bdp_bytes ? pks_json_count(diagnosis->bdp_bytes) : json_null(), "checks", checks);
}

static void append_check(GString *text, const pks_check *check)
{
    /* Capitals make what needs mending stand out, with no colour. */
    const char *status = pks_check_status_name(check->status);
    g_autofree char *label = check->status >= PKS_CHECK_WARN ? g_ascii_strup(status, -1) : g_strdup(status);
    g_string_append_printf(text, "%-8s %-19s %s\n", label, check->name, check->found);
    if (!check->advice[0])
        return;
    g_string_append_printf(text, "%11s%s\n", "", check->why);
    g_auto(GStrv) lines = g_strsplit(check->advice, "\n", -1);
    for (char **line = lines; *line; line++)
        g_string_append_printf(text, "%13s%s\n", "", *line);
}

char *pks_diagnosis_text(const pks_diagnosis *diagnosis)
{
    GString *text = g_string_new(diagnosis->port);
    if (diagnosis->rate_bps)
        g_string_append_printf(text, ", for %s", pks_format_bps((double)diagnosis->rate_bps).text);
    g_string_append(text, "\n\n");
    for (guint i = 0; i < diagnosis->checks->len; i++)
        append_check(text, &g_array_index(diagnosis->checks, pks_check, i));

    uint32_t failed = pks_diagnosis_count(diagnosis, PKS_CHECK_FAIL);
    uint32_t warned = pks_diagnosis_count(diagnosis, PKS_CHECK_WARN);
    g_string_append_printf(text, "\n%u failed, %u warned, %u unknown, %u ok. Nothing was changed%s.\n",
                           failed, warned, pks_diagnosis_count(diagnosis, PKS_CHECK_UNKNOWN),
                           pks_diagnosis_count(diagnosis, PKS_CHECK_OK),
                           failed + warned ? "; most of the commands need root" : "");
    return g_string_free(text, false);
}
