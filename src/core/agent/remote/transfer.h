/* Lossless JSON forms, for a receiver or a sender on another machine. They are between two programs of one
 * protocol, and are not the report that users read (report/rx.h). A reader checks all that it is given. */
#pragma once

#include <jansson.h>

#include "engine/sender.h"

/* Counts travel as rows of 64-bit words, in the order of their structs; one above 2^63 looks negative. */
json_t *pks_row_pack(const void *words, size_t count);
bool pks_row_unpack(const json_t *array, void *words, size_t count);

json_t *pks_tx_totals_pack(const pks_tx_totals *totals);
pks_tx_totals *pks_tx_totals_unpack(json_t *json, uint32_t stream_count, GError **error);

json_t *pks_rx_setup_pack(const pks_rx_setup *setup);
bool pks_rx_setup_unpack(json_t *json, pks_rx_setup *setup, GError **error); /* it has no program */

json_t *pks_sent_pack(const pks_sent *sent);
pks_sent *pks_sent_unpack(json_t *json, GError **error);

json_t *pks_rx_results_pack(const pks_rx_results *results);
pks_rx_results *pks_rx_results_unpack(json_t *json, GError **error);
