/* What a port is made of, for a report. */
#pragma once

#include <jansson.h>

/* {"card": {"model", "bus", "driver_version", "firmware"}, "transceiver": see transceiver.h}, less what is
 * not known. `port` is as the user names it, on this host. */
json_t *pks_hardware_describe(const char *port);
