/* The charts of a test's report, each added to a document if the report has its data. */
#pragma once

#include <jansson.h>

#include "report/document/document.h"

void pks_chart_rate_and_loss(pks_document *document, const json_t *report);
void pks_chart_delays_over_time(pks_document *document, const json_t *report);
void pks_chart_delays(pks_document *document, const json_t *report);
void pks_chart_throughput(pks_document *document, const json_t *rows);
void pks_chart_latency_by_size(pks_document *document, const json_t *rows);
void pks_chart_frame_loss(pks_document *document, const json_t *rows);
