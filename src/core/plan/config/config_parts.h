/* The steps of pks_config_new. */
#pragma once

#include "plan/config/config.h"

bool pks_config_read_ports(pks_config *config, GError **error);
bool pks_config_read_streams(pks_config *config, GError **error);

pks_percentile pks_percentile_of(const pks_plan *plan);
bool pks_plan_check_remote_program(const pks_plan *plan, GError **error);

/* Of an option that pks_plan_whole reads. `remedy` is the range in words. */
bool pks_plan_check_range(const pks_plan *plan, const char *name, uint64_t least, uint64_t most,
                          const char *remedy, GError **error);

/* Lays the limits among `entries` over `limits`. */
bool pks_limits_read(const GPtrArray *entries, pks_limits *limits, GError **error);

/* Gives a stream what its command asks of it, and refuses what that cannot run. */
bool pks_config_fit_stream(const pks_config *config, pks_stream_config *stream, GError **error);
