#pragma once

#include <glib.h>

/* A tc classifier, as struct sock_filter, that drops the frames with a signature and has no say on others. */
GArray *pks_shield_program(void);
