/* What the model card tells the kernel's driver of a port that the two share. */
#pragma once

#include <stdint.h>

/* The frames that had left the port at the last of the driver's looks, which come every `lag_ms`. */
uint64_t model_wire_frames(const char *interface, uint64_t lag_ms);
