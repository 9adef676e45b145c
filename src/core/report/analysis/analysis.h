/* What `analyze` says of one capture, or of two: before and after a path. `after` may be NULL throughout. */
#pragma once

#include <jansson.h>

#include "analyze/gap_analysis.h"
#include "report/document/document.h"

/* The main points, a sentence each, in valid UTF-8. Free with g_strfreev. */
char **pks_analysis_findings(const pks_analysis *first, const pks_analysis *after);

/* An array of pks_chart, which frees them; the first is the histogram of gaps. */
GPtrArray *pks_analysis_charts(const pks_analysis *first, const pks_analysis *after);

char *pks_analysis_text(const pks_analysis *first, const pks_analysis *after);
json_t *pks_analysis_json(const pks_analysis *first, const pks_analysis *after, const GPtrArray *warnings);
pks_document *pks_analysis_document(const pks_analysis *first, const pks_analysis *after,
                                    const GPtrArray *warnings);
