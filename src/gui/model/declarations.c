#include "model/declarations.h"

#include "model/wording.h"
#include "plan/expectations.h"

#define LEAD "; if that is meant, set "

guint gui_declarations_apply(const json_t *report, pks_plan *plan)
{
    const json_t *reasons = json_object_get(report, "reasons");
    guint count = 0;
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        const char *reason = json_string_value(json_array_get(reasons, i)) ?: "";
        const char *advice = g_strrstr(reason, LEAD);
        const pks_stream *stream = gui_message_stream(plan, reason);
        g_auto(GStrv) words = g_strsplit(advice && stream ? advice + strlen(LEAD) : "", " ", -1);
        for (char **word = words; stream && *word; word++) {
            g_auto(GStrv) parts = g_strsplit(*word, "=", 2);
            if (!g_str_has_prefix(*word, PKS_EXPECT_PREFIX) || !parts[1])
                continue;
            count += g_strcmp0(pks_entries_get(stream->settings, parts[0]), parts[1]) != 0;
            pks_entries_set(stream->settings, parts[0], parts[1]);
        }
    }
    return count;
}
