/* The core's messages and figures, as a window words them. */
#pragma once

#include "plan/options.h"

/* Valid UTF-8, with a capital where it starts with a plain word. */
char *gui_capitalise(const char *text);

/* A message of the core as such a sentence, with the labels of the boxes in place of --option and setting=.
 * The second is for a command that has a table of its own. */
char *gui_sentence(const char *message);
char *gui_sentence_of(const pks_option *own_options, const char *message);

/* The first box that a message names, as "--duration", "rate" or "ip.ttl"; NULL if it names none. */
char *gui_message_key(const char *message);

/* The stream that a message starts by naming, or whose copy it names; else NULL. */
const pks_stream *gui_message_stream(const pks_plan *plan, const char *message);

/* A round rate without its zeros: 40 Gbit/s, 2.5 Gbit/s. */
pks_text gui_format_speed(double bps);

/* No finer than an estimate deserves: 45 s, 12 min, 3 h 5 min. */
pks_text gui_format_time_left(double seconds);
