/* Turns a frame round: the MACs and IP addresses of every layer, and the ports of the innermost. A tunnel's
 * own ports stay, as they name the tunnel. Right checksums stay right, and wrong ones wrong. */
#pragma once

#include "frame/layout.h"

void pks_layout_turn(const pks_layout *layout, uint8_t *frame);

/* Whether any layer is addressed to a group, which cannot become a source. */
bool pks_layout_is_to_group(const pks_layout *layout, const uint8_t *frame);

/* For a reflector: `own_mac` becomes the source of a frame that came to a group address. */
void pks_turn_frame(const uint8_t own_mac[6], uint8_t *frame, uint32_t size);
