/* The settings whose value may be a series: size=, rate=, data-rate= and frame=. */
#pragma once

#include "plan/spec.h"

/* Sets `sizes` and what the spec says about them. Clear `sizes` whatever the result. */
bool pks_sizes_parse(const char *text, pks_stream_spec *spec, GError **error);

/* 40G, 1G..40G:1G or 1G,5G,max; appends pks_rate. */
bool pks_rates_parse(const char *text, GArray *rates, GError **error);

/* 3, 10..20, 100.. or a list of them; appends pks_frame_range, in rising order. */
bool pks_frame_ranges_parse(const char *text, GArray *ranges, GError **error);
