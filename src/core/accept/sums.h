/* Results of several directions or trials as one. */
#pragma once

#include "engine/sender.h"
#include "measure/results.h"

/* The extremes and the mean are exact. Each percentile is the worst of the parts'. */
void pks_delays_add(pks_delays *sum, const pks_delays *part);

/* The totals only; streams and arrival times are left alone. */
void pks_rx_totals_add(pks_rx_results *sum, const pks_rx_results *part);
