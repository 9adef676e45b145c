/* Owns the ports and threads of one host. A session has every agent take each step before any takes the next,
 * by a call in this process and by a line of JSON over ssh. What an agent finds goes into the testbed. */
#pragma once

#include "agent/run.h"

typedef enum {
    PKS_OPEN_PORTS,
    PKS_START_PORTS,     /* for the heaviest run */
    PKS_FIND_NEIGHBOURS, /* again, for as long as a gateway is silent */
} pks_setup_step;

typedef enum {
    PKS_ANNOUNCING, /* learning frames; there is nothing to stop */
    PKS_RECEIVING,
    PKS_SENDING,
} pks_duty;

typedef struct pks_agent pks_agent;

typedef struct {
    bool (*configure)(pks_agent *agent, pks_setup_step step, const pks_run *heaviest, GError **error);

    /* The run stays as it is until its receiving is stopped. */
    bool (*start)(pks_agent *agent, pks_duty duty, const pks_run *run, GError **error);

    /* Steers a stream of one of its ports. With no `change`, it tells the receivers what the snapshots say
     * has been sent; see pks_meter_note_sent. */
    bool (*update)(pks_agent *agent, const pks_steering *change, GError **error);

    /* Sending, then receiving, which takes what the snapshots say was sent for final. It leaves the last
     * counts, and fails also for a failure during the run. */
    bool (*stop)(pks_agent *agent, pks_duty duty, GError **error);

    /* Waits first, unless its work ends meanwhile. Without counts it is cheap. */
    bool (*snapshot)(pks_agent *agent, uint64_t wait_ns, bool with_counts, GError **error);

    void (*free)(pks_agent *agent);
} pks_agent_ops;

struct pks_agent {
    const pks_agent_ops *ops;
    pks_testbed *bed;
    pks_port_set ports;
};

#define PKS_FOR_EACH_OWN_END(end, agent)                                                                     \
    PKS_FOR_EACH_END (end, (agent)->bed)                                                                     \
        if ((agent)->ports & pks_port_set_of((end)->index))

/* Takes the frames of a port of this host in place of the meter. */
typedef struct {
    void *context;
    bool outlasts_link;
    bool (*ask)(void *context, const pks_port_info *port, pks_port_needs *needs, GError **error);
    bool (*start)(void *context, pks_port *port, GError **error);
    bool (*wait)(void *context, uint64_t timeout_ns); /* true once it has ended */
    bool (*stop)(void *context, GError **error);
} pks_listener;

/* `listener` may be NULL. Senders stop once `should_stop` says so, whatever the caller is doing then. */
pks_agent *pks_local_agent_new(pks_testbed *bed, pks_port_set ports, const pks_listener *listener,
                               bool (*should_stop)(void), GPtrArray *warnings);

/* Starts one through ssh. The ports are of one host. */
pks_agent *pks_remote_agent_new(pks_testbed *bed, pks_port_set ports, bool (*should_stop)(void),
                                GError **error);
