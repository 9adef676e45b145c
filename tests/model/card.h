/* A model of a card with two ports, preloaded in place of DPDK's Ethernet layer; the EAL and the mbuf pools
 * are DPDK's own. The file card.ini sets its quirks. What leaves port N is recorded in wireN.pcap. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include <rte_ethdev.h>

enum {
    PORTS = 2,
    TX_QUEUES = 4,
    MAX_RING = 8192,
};

/* The three counts only grow: head >= done >= tail. */
typedef struct {
    struct model_port *port;
    uint64_t size;
    uint64_t head; /* given to the card */
    uint64_t done; /* sent, or filled with a frame */
    uint64_t tail; /* taken back by the driver */
    struct rte_mbuf *mbufs[MAX_RING];
    uint64_t departs_ns[MAX_RING];
} model_ring;

typedef struct model_port {
    const char *address, *interface; /* the second is "" unless the kernel drives it too */
    bool is_probed, is_running, is_promiscuous;
    uint32_t mtu;
    struct rte_ether_addr mac;
    struct rte_mempool *pool;
    model_ring tx[TX_QUEUES], rx;
    struct rte_mbuf *spare[2 * MAX_RING]; /* held for further receive rings */
    size_t spare_count;

    FILE *record;
    GArray *departures_ns;
    uint64_t idle_ns; /* when the wire will have carried all that is queued */
    uint64_t queued, arrived, received, missed, oversize;
} model_port;

typedef struct {
    GMutex lock;
    GKeyFile *file;
    model_port ports[PORTS];
    uint64_t speed_mbps;
    uint64_t pace_mbps;   /* what pause frames leave of that */
    uint64_t lose_every;  /* the cable loses each frame of this number; 0: none */
    uint64_t stall_every; /* the reader gets nothing for 7 of each 8 parts of this many arrivals; 0: never */
    bool is_looped, prunes, pins_late;
} model_card;

extern model_card card;

/* A key of the group [card]; 0 if it is absent. */
uint64_t model_number(const char *key);

/* With the lock held: carries the frames whose time has come. */
void model_advance(void);

void model_start(model_port *port);
/* As a card does, it discards what is still in its rings. */
void model_stop(model_port *port);
uint16_t model_send(void *queue, struct rte_mbuf **mbufs, uint16_t count);
uint16_t model_receive(void *queue, struct rte_mbuf **mbufs, uint16_t count);
