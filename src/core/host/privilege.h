/* Running with file capabilities (setcap), where the caller has less right than the process. */
#pragma once

#include "base/error.h"

/* Whether the program file, not the caller, gave this process privileges. If so, nothing that the caller
 * names may be loaded as code or handed to a library that can load code. It stays true after a drop. */
bool pks_privilege_is_elevated(void);

/* Call first in main. In an elevated process it holds back the capabilities that ports need, out of effect,
 * gives up any others, keeps libraries from loading what the environment names, and lets no child inherit
 * any. */
void pks_privilege_init(void);

/* Puts an elevated thread's capabilities in effect, if `is_needed`, until the end of the caller's scope:
 *     g_auto(pks_privilege_scope) privilege = pks_privilege_use(true);
 * Open no file that the user names meanwhile: CAP_NET_ADMIN, for one, unlocks /proc/sys/net. */
typedef struct {
    bool must_end;
} pks_privilege_scope;

pks_privilege_scope pks_privilege_use(bool is_needed);
void pks_privilege_scope_end(pks_privilege_scope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pks_privilege_scope, pks_privilege_scope_end)

/* In an elevated process, gives up every capability for good. Capabilities belong to a thread, so call it
 * once the last port is started and before any worker is. */
void pks_privilege_drop(void);

/* Spares CAP_IPC_LOCK from that, for a driver that locks its memory only once it is sending. */
void pks_privilege_spare_memory_lock(void);

/* Whether the process can still use a capability, such as CAP_NET_RAW. */
bool pks_privilege_has(int capability);

/* The same, but also if it came from the program file and has been dropped since. */
bool pks_privilege_was_given(int capability);

/* The commands that grant this program `capabilities` (cap_net_raw,cap_bpf), each after `prefix`. They keep
 * it to the caller's group, or every user could send. The caller frees them. */
char *pks_privilege_grant_command(const char *capabilities, const char *prefix);

/* "run it with sudo, or ...", for a lack of CAP_NET_RAW. The caller frees it. */
char *pks_privilege_remedy(void);
