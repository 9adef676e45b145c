/* What a port's plug-in module says of itself: SFF-8472 for SFP, SFF-8636 for QSFP, and CMIS's names. */
#pragma once

#include <jansson.h>

#include "host/interface.h"

/* {"type", "vendor", "part", "serial", "wavelength_nm", "temperature_c", "lanes": [{"lane", "tx_dbm",
 * "rx_dbm"}]}, less what the module does not tell. NULL if there is none, or the driver will not read it; it
 * takes CAP_NET_ADMIN. Some drivers stall meanwhile, so call it outside a run. */
json_t *pks_transceiver_read(const pks_interface *interface);
