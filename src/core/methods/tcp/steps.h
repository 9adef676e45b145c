/* The steps of pks_rfc6349_run. Each is false after a stop, or with a failure in the procedure. */
#pragma once

#include "base/clock.h"
#include "methods/tcp/far.h"
#include "methods/tcp/rfc6349.h"

typedef struct {
    pks_rfc6349 *result;
    pks_tcp_far *far;
    pks_progress progress;
    pks_tcp_watcher *watcher;
} pks_tcp_test;

/* The MTU and the idle round trip, with a far end that has counts. */
bool pks_tcp_probe_path(pks_tcp_test *test);

/* Once there has been a connection. */
void pks_tcp_find_speed(pks_tcp_test *test);

uint64_t pks_tcp_warm_up_ns(const pks_rfc6349 *result);

/* Adds a pks_tcp_transfer to `transfers` for each direction, as far as it got. */
bool pks_tcp_transfer_run(pks_tcp_test *test, pks_tcp_setup setup, uint64_t duration_ns, GArray *transfers);
