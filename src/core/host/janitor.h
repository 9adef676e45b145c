/* Undoes a change to the host that the kernel does not tie to a descriptor. A forked helper waits for this
 * process to ask or to die, so it also works after SIGKILL, and after this process has dropped its
 * privileges. */
#pragma once

#include "base/error.h"

typedef struct pks_janitor pks_janitor;

/* `undo` runs in the helper, with the capabilities and the memory that this thread has now. Of the
 * descriptors it has only `kept_fd`, which may be -1. It must take no lock that another thread may hold. */
pks_janitor *pks_janitor_start(void (*undo)(void *context), void *context, int kept_fd, GError **error);

/* Returns once `undo` has run, or has had five seconds. */
void pks_janitor_finish(pks_janitor *janitor);
