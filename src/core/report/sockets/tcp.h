/* The report of rfc6349. */
#pragma once

#include "methods/tcp/rfc6349.h"
#include "report/sockets/sockets.h"

/* The caller sets "warnings". */
json_t *pks_rfc6349_json(const pks_rfc6349 *result);

/* For the terminal: the path and the tables. */
char *pks_rfc6349_text(const json_t *report);

json_t *pks_tcp_interval_json(const pks_sample *sample, const pks_tcp_transfer *rates, size_t count);
char *pks_tcp_interval_text(const pks_sample *sample, const pks_tcp_transfer *rates, size_t count);
