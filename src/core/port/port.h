/* A place to send frames to and receive them from.
 *
 * Open it to learn its facts, start it once with all that the job needs, then give each queue to one thread
 * at a time. A started port serves any number of runs. No call blocks for longer than it says. */
#pragma once

#include "base/limits.h"
#include "traffic/link.h"
#include "traffic/render/buffer.h"

typedef struct pks_port pks_port;
typedef struct pks_tx_queue pks_tx_queue;
typedef struct pks_rx_queue pks_rx_queue;

#define PKS_NIC_CLOCK "NIC hardware timestamps"
#define PKS_KERNEL_CLOCK "kernel software timestamps"

/* What a started port cannot show of the frames that reach it. */
typedef enum {
    PKS_HIDES_OWN_DROPS = 1 << 0,   /* its driver has no counter for frames that it had no room for */
    PKS_MERGES_FRAMES = 1 << 1,     /* GRO or LRO is on and could not be switched off */
    PKS_LOSES_TAGS = 1 << 2,        /* VLAN tags are stripped or filtered, which could not be switched off */
    PKS_PRUNES_OWN_SOURCE = 1 << 3, /* it discards frames whose source is its own MAC address */
} pks_blind_spot;

typedef enum {
    PKS_RX_INCOMING,
    PKS_RX_OUTGOING, /* what the host sends through the kernel's stack */
    PKS_RX_BOTH,
} pks_rx_direction;

typedef struct {
    pks_link link;
    int interface_index; /* of the kernel's interface; 0: it has none */
    bool holds_default_route;
    bool sees_outgoing;
    int numa_node;             /* -1: unknown */
    uint32_t max_tx_queues;    /* workers that it can serve; at least 1 */
    uint32_t useful_tx_queues; /* the most to use unasked */
    const char *driver;        /* i40e, veth, net_null; "" if unknown */

    /* Settled by pks_port_start. */
    const char *backend;     /* raw, xdp, dpdk or file */
    const char *mode;        /* zero-copy, copy, "qdisc bypass"; may be "" */
    const char *rx_clock;    /* what stamps received frames, in words */
    bool stamps_on_arrival;  /* not as they are read, so a slow reader adds no delay */
    bool has_bounced;        /* starting it took its link down for a while */
    uint32_t blind_spots;    /* pks_blind_spot */
    uint32_t tx_ring_frames; /* the most that can wait between a send queue and the wire; 0: unknown */
    uint64_t counter_lag_ns; /* how old the device's counters may be */
} pks_port_info;

typedef struct {
    uint32_t tx_queues, rx_queues; /* either may be 0; it may start more receive queues, to miss nothing */
    uint32_t max_frame_bytes;      /* to send or to receive */
    bool is_slow;                  /* keep frames visible to local captures and subject to the qdisc */
    uint32_t snap_bytes;           /* receive only this much of each frame; 0: all */
    uint64_t rx_buffer_bytes;      /* 0: the port's choice */
    const char *rx_filter;         /* BPF; may be NULL */
    pks_rx_direction rx_direction; /* any but incoming takes sees_outgoing */
    bool wants_hardware_time;      /* where the NIC offers it; the times are then on the NIC's clock */
    bool may_restart_for_time;     /* even if switching that on takes the link down for a while */
    bool counts_frames;            /* it must see each frame as it was on the wire, and no other run may */
    bool wants_prompt_frames;      /* hand over each frame as it comes, not in batches a moment later */
    bool is_in_test;               /* test frames may come back to it, though it does not count them */
    bool reflects;
    bool reflects_unsigned; /* frames that cannot be told from the host's own, too */
} pks_port_needs;

/* Totals since the port was started. */
typedef struct {
    bool has_device_counters;
    uint64_t device_tx_frames, device_tx_errors, device_rx_frames, device_rx_errors;
    uint64_t rx_dropped;    /* frames that reached this host and that it failed to deliver to us */
    uint64_t rx_ring_fills; /* how often a receive ring may have been full; not every port can tell */
    uint64_t rx_unstamped;  /* with PKS_NIC_CLOCK: frames delivered with a time that the kernel took */
    uint64_t rx_outgoing;   /* of the frames delivered, those that this host sent */
    uint64_t rx_crc_errors;
    uint64_t fec_corrected, fec_uncorrected; /* in the driver's own unit: bits, symbols or blocks */
    uint64_t pauses_received, pauses_sent;
} pks_port_counters;

typedef struct {
    /* Called by a worker before it uses the queue, and after. Either may be NULL. */
    void (*enter)(pks_tx_queue *queue);
    void (*leave)(pks_tx_queue *queue);

    /* Lends up to `max` free buffers, the most recently sent first where it can. */
    size_t (*take)(pks_tx_queue *queue, pks_buffer **buffers, size_t max);
    /* Takes back lent buffers that will not be sent. */
    void (*give_back)(pks_tx_queue *queue, pks_buffer *const *buffers, size_t count);

    /* Sends a prefix of up to PKS_BATCH_FRAMES frames and returns its length; the caller offers the rest
     * again. A full queue is a short count; *error is for what a retry cannot mend. */
    size_t (*send)(pks_tx_queue *queue, pks_buffer *const *buffers, size_t count, GError **error);
    /* Pushes on what was sent; true once all of it has left. The caller bounds the wait. */
    bool (*drain)(pks_tx_queue *queue);
} pks_tx_ops;

/* A backend's queue starts with this. */
struct pks_tx_queue {
    const pks_tx_ops *ops;
    uint64_t next_body_tag; /* the sender's, kept from run to run */
};

typedef struct {
    const uint8_t *bytes; /* with any VLAN tag in place */
    uint32_t captured_bytes;
    uint32_t size;
    uint64_t time_ns; /* UTC, unless it is hardware time */
} pks_rx_frame;

typedef struct {
    void (*enter)(pks_rx_queue *queue);
    void (*leave)(pks_rx_queue *queue);

    /* Frames of the port's rx_direction; valid until the next call. With none at hand it
     * waits up to `timeout_ns`. */
    size_t (*receive)(pks_rx_queue *queue, pks_rx_frame *frames, size_t max, uint64_t timeout_ns,
                      GError **error);
} pks_rx_ops;

struct pks_rx_queue {
    const pks_rx_ops *ops;
};

/* `name` is eth1, raw:eth1, xdp:eth1, dpdk:DEVICE[,ARGS] or file:PATH. Nothing is sent or changed yet.
 * `link_speed_bps` overrides what the port says of itself, unless it is 0. */
pks_port *pks_port_open(const char *name, uint64_t link_speed_bps, GError **error);
const pks_port_info *pks_port_get_info(const pks_port *port);

/* Checks privilege and carrier. For a bare name, this is where the backend is chosen. */
bool pks_port_start(pks_port *port, const pks_port_needs *needs, GPtrArray *warnings, GError **error);

uint32_t pks_port_tx_queue_count(const pks_port *port);
uint32_t pks_port_rx_queue_count(const pks_port *port);
pks_tx_queue *pks_port_tx_queue(pks_port *port, uint32_t index);
pks_rx_queue *pks_port_rx_queue(pks_port *port, uint32_t index);

/* Any thread may call these three while workers run. The first fails if the link is down or gone, or has
 * been down since the last call. */
bool pks_port_check_link(pks_port *port, GError **error);
void pks_port_read_counters(pks_port *port, pks_port_counters *counters);
pks_port_counters pks_port_counters_since(pks_port *port, const pks_port_counters *before);

/* Makes what was sent permanent: a file: port replaces its file here, and not at all without it. */
bool pks_port_commit(pks_port *port, GError **error);
void pks_port_close(pks_port *port);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_port, pks_port_close)
