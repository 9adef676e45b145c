/* What a run with named ports shows of each, and of each pair. */
#pragma once

#include <jansson.h>

#include "session/session.h"

/* Sets "from" and "to" in a stream's element. */
void pks_stream_json_add_ports(json_t *stream, const pks_config *config, const pks_leg *leg, uint32_t index);

/* Sets "ports" and, where frames were counted, "matrix". */
void pks_ports_json_add(json_t *report, const pks_run *run);

/* Sets "outages", in which those of streams that overlap in time are one, and "events". */
void pks_outages_json_add(json_t *report, const pks_run *run);
void pks_events_json_add(json_t *report, const pks_run *run);

/* The matrix as rows of cells: first the receivers' names, then a row for each sender.
 * Each row is a NULL-terminated array of strings; there are none for a report with no matrix. */
GPtrArray *pks_matrix_cells(const json_t *report);
char *pks_matrix_text(const json_t *report);
