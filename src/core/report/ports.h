/* What a run with named ports shows of each, and of each pair. */
#pragma once

#include <jansson.h>

#include "session/session.h"

/* These set "from" and "to". */
void pks_json_set_way(json_t *row, const pks_config *config, const pks_port_config *from, pks_port_set to);
void pks_stream_json_add_ports(json_t *stream, const pks_config *config, const pks_leg *leg, uint32_t index);

/* Sets "ports" and, where frames were counted, "matrix". */
void pks_ports_json_add(json_t *report, const pks_run *run);

/* For a stream with a limit for outages, whose element has "rx" and "limits". */
void pks_stream_json_add_outages(json_t *stream, const pks_leg *leg, uint32_t index);

/* Sets "outages", in which those of streams that overlap in time are one, and "events". */
void pks_outages_json_add(json_t *report, const pks_run *run);
void pks_events_json_add(json_t *report, const pks_run *run);

/* The matrix as rows of cells: first the receivers' names, then a row for each sender.
 * Each row is a NULL-terminated array of strings; there are none for a report with no matrix. */
typedef char *pks_pair_text(const json_t *pair, const void *context);
GPtrArray *pks_matrix_cells(const json_t *report, pks_pair_text *cell_text, const void *context);
char *pks_matrix_text(const json_t *report);
