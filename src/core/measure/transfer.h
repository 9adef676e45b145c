/* Lossless JSON forms, for a receiver or a sender on another machine. They are between two programs of one
 * version, and are not the report that users read (report/rx.h). A reader checks all that it is given. */
#pragma once

#include <jansson.h>

#include "measure/results.h"

json_t *pks_rx_setup_pack(const pks_rx_setup *setup);
bool pks_rx_setup_unpack(json_t *json, pks_rx_setup *setup, GError **error); /* it has no program */

json_t *pks_sent_pack(const pks_sent *sent);
pks_sent *pks_sent_unpack(json_t *json, GError **error);

json_t *pks_rx_results_pack(const pks_rx_results *results);
pks_rx_results *pks_rx_results_unpack(json_t *json, GError **error);
