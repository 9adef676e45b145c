/* The far end of a TCP transfer, as requests drive it: {"do": "tcp", "step": STEP, ...}.
 *
 *   listen    opens the port, and gives the cookie that its peer must send
 *   start     takes the connections that have that cookie, closes the port and moves data
 *   snapshot  gives "counts"
 *   close     ends the transfer
 *   advise    gives the doctor's "advice" on this host's buffers
 */
#pragma once

#include <jansson.h>

#include "agent/tcp/endpoint.h"

typedef struct {
    pks_tcp_setup setup;
    pks_tcp_endpoint *endpoint; /* NULL between transfers */
    bool is_listening;
    int listener;
    char cookie[PKS_TCP_COOKIE_BYTES]; /* on the wire, its last byte is the role of the end that connects */
    uint64_t asked_ns;
} pks_tcp_service;

/* A service starts zeroed. */
bool pks_tcp_service_answer(pks_tcp_service *service, json_t *request, json_t *reply, GError **error);
void pks_tcp_service_close(pks_tcp_service *service);

/* Closes it if no request has come for a minute. */
void pks_tcp_service_expire(pks_tcp_service *service);

/* For the end that asks. */
json_t *pks_tcp_listen_request(const pks_socket_config *socket, const pks_tcp_setup *setup);
bool pks_tcp_counts_unpack(const json_t *json, pks_tcp_counts counts[PKS_TCP_ROLES], GError **error);
