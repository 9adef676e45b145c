/* On a thread of its own, so that traffic stops even while the session waits for stdout's reader. */
#include "agent/local.h"
#include "base/clock.h"
#include "base/thread.h"

enum {
    PERIOD_US = 50000,
    OUTAGE_PERIOD_US = 2000, /* a sender stands still until its link is known to be down */
    MAX_EVENTS = 1000,
};

static void check_link(pks_local_agent *agent, const pks_end *end)
{
    pks_local_port *own = &agent->ports[end->index];
    g_autoptr(GError) trouble = NULL;
    bool is_down = !pks_port_check_link(own->port, &trouble);
    if (own->sender)
        pks_sender_note_link(own->sender, !is_down);
    if (is_down != own->link_is_down && own->events->len < MAX_EVENTS) {
        pks_event event = {
            pks_monotonic_ns() - agent->began_ns,
            g_strdup_printf("%s %s its link", end->config->given, is_down ? "lost" : "regained")};
        g_array_append_val(own->events, event);
    }
    own->link_is_down = is_down;
    if (is_down && !agent->link_failure)
        agent->link_failure = g_steal_pointer(&trouble);
}

void pks_local_watch_links(pks_local_agent *agent)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agent->lock);
    PKS_FOR_EACH_OWN_END (end, &agent->base)
        check_link(agent, end);
    if (!agent->should_stop() && (!agent->link_failure || agent->run->outlasts_link))
        return;
    PKS_FOR_EACH_OWN_END (end, &agent->base)
        if (agent->ports[end->index].sender)
            pks_sender_stop(agent->ports[end->index].sender);
}

static bool rest(pks_local_agent *agent)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&agent->lock);
    gint64 wake_us = g_get_monotonic_time() +
                     (agent->run->outlasts_link && agent->run->count ? OUTAGE_PERIOD_US : PERIOD_US);
    while (agent->is_watching && g_cond_wait_until(&agent->watch_is_over, &agent->lock, wake_us))
        continue;
    return agent->is_watching;
}

static void *watch(void *agent)
{
    while (rest(agent))
        pks_local_watch_links(agent);
    return NULL;
}

bool pks_local_watch_begin(pks_local_agent *agent, GError **error)
{
    agent->is_watching = true;
    return (agent->watch = pks_thread_start("pks-watch", watch, agent, error));
}

void pks_local_watch_end(pks_local_agent *agent)
{
    g_mutex_lock(&agent->lock);
    agent->is_watching = false;
    g_cond_signal(&agent->watch_is_over);
    g_mutex_unlock(&agent->lock);
    g_clear_pointer(&agent->watch, g_thread_join);
}
