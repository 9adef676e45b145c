/* A user's change to the streams of a run that goes on. */
#include "base/nearest.h"
#include "plan/spec_settings.h"
#include "session/sampler.h"

enum {
    MAX_CHANGES = 100000
};

typedef struct {
    pks_leg *leg;
    pks_steering change;
} target;

static bool has_name(const pks_stream_config *stream, const char *name)
{
    return g_str_equal(stream->spec->name, name) || g_str_equal(stream->written->name, name);
}

static bool refuse_name(const pks_run *run, const char *name, GError **error)
{
    pks_nearest nearest = {.typed = name};
    PKS_FOR_EACH_LEG (leg, run)
        for (uint32_t i = 0; i < leg->stream_count; i++)
            pks_nearest_offer(&nearest, leg->streams[i]->spec->name);
    return nearest.best
               ? pks_fail_input(error, "there is no stream '%s'; did you mean %s?", name, nearest.best)
               : pks_fail_input(error, "there is no stream '%s'; status lists them", name);
}

/* A port's copies share a rate that is given for the stream that they are of. */
static bool add_targets(GArray *targets, pks_leg *leg, const char *name, pks_steering_action action,
                        const pks_stream_spec *pace, GError **error)
{
    uint32_t copies = 0;
    for (uint32_t i = 0; i < leg->stream_count; i++)
        copies += has_name(leg->streams[i], name);
    for (uint32_t i = 0; i < leg->stream_count; i++) {
        target own = {leg, {.port = leg->from->index, .stream = i, .action = action}};
        if (!has_name(leg->streams[i], name))
            continue;
        if (leg->streams[i]->limits.outage_ns)
            return pks_fail_input(error,
                                  "stream %s times outages by its rate, so that must stay; run it without "
                                  "--max-outage to steer it",
                                  name);
        if (!pks_steering_check(leg->program, i, error) ||
            (action == PKS_SET_PACE &&
             !pks_steering_set_pace(&own.change, leg->program, pace, copies, error)))
            return false;
        g_array_append_val(targets, own);
    }
    return true;
}

static bool read_pace(pks_stream_spec *pace, const char *setting, const char *value, GError **error)
{
    if (!g_strv_contains((const char *const[]){"rate", "data-rate", "gap", "ipg", NULL}, setting))
        return pks_fail_input(error, "%s cannot change during a run; set rate, data-rate, gap or ipg",
                              setting);
    if (pks_stream_spec_apply(pace, setting, value, NULL, error))
        return true;
    g_prefix_error(error, "%s: ", setting);
    return false;
}

static bool tell_agent(const pks_session *session, const pks_steering *change, GError **error)
{
    pks_agent **agent = (pks_agent **)session->agents->pdata;
    while (!((*agent)->ports & pks_port_set_of((uint32_t)change->port)))
        agent++;
    return (*agent)->ops->update(*agent, change, error);
}

bool pks_session_steer(pks_session *session, const char *name, pks_steering_action action,
                       const char *setting, const char *value, GError **error)
{
    pks_run *run = session->run;
    if (!(session->config->command & (PKS_FOR_SEND | PKS_FOR_TEST)))
        return pks_fail_input(error, "this method sets the rates itself; only send and test can be steered");
    if (!run)
        return pks_fail_input(error, "the streams are not running; ask again once status shows them");
    if (run->changes->len == MAX_CHANGES)
        return pks_fail_input(error, "the run has had %d changes, which is the limit; start another",
                              MAX_CHANGES);
    g_autoptr(pks_stream_spec) pace = pks_stream_spec_new_empty();
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(target));
    if (action == PKS_SET_PACE && !read_pace(pace, setting, value, error))
        return false;
    PKS_FOR_EACH_LEG (leg, run)
        if (!add_targets(targets, leg, name, action, pace, error))
            return false;
    if (targets->len == 0)
        return refuse_name(run, name, error);

    guint done = 0;
    for (; done < targets->len; done++) {
        target own;
        memcpy(&own, targets->data + done * sizeof own, sizeof own);
        if (!tell_agent(session, &own.change, error))
            break;
        g_array_append_val(own.leg->steering, own.change);
    }
    g_autofree char *what = action == PKS_SET_PACE ? g_strdup_printf("set to %s=%s", setting, value)
                                                   : g_strdup(action == PKS_PAUSE ? "paused" : "resumed");
    pks_event event = {pks_sampler_time_ns(session->sampler),
                       g_strdup_printf("stream %s %s%s", name, what, done < targets->len ? ", in part" : "")};
    if (done)
        g_array_append_val(run->changes, event);
    else
        g_free(event.what);
    return done == targets->len;
}
