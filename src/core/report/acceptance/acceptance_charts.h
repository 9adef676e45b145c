/* The charts of a test's report, each added to a page if the document has its data. */
#pragma once

#include <jansson.h>

#include "report/html.h"

void pks_chart_rate_and_loss(pks_html *page, const json_t *report);
void pks_chart_delays(pks_html *page, const json_t *report);
void pks_chart_throughput(pks_html *page, const json_t *rows);
void pks_chart_latency_by_size(pks_html *page, const json_t *rows);
void pks_chart_frame_loss(pks_html *page, const json_t *rows);
