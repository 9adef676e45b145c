/* The core's messages and figures, as a window words them. */
#pragma once

#include "base/units.h"

/* A message of the core as a sentence, with a capital where it starts with a plain word. */
char *gui_sentence(const char *message);

/* A round rate without its zeros: 40 Gbit/s, 2.5 Gbit/s. */
pks_text gui_format_speed(double bps);
