#include "host/privilege.h"

#include <sys/auxv.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

/* What sockets, XDP programs and DPDK can need. */
static const cap_value_t port_capabilities[] = {
    CAP_NET_RAW, CAP_NET_ADMIN, CAP_BPF, CAP_PERFMON, CAP_IPC_LOCK, CAP_SYS_ADMIN,
};

/* For the terminal and ssh. GIO, libxdp, DPDK and the RDMA libraries all load code from paths that other
 * variables name, and most of them take only a changed user id as a reason not to. */
static const char *const harmless_variables[] = {
    "PATH", "HOME",     "USER",    "LOGNAME", "SHELL",      "LANG",    "LC_*",
    "TERM", "NO_COLOR", "COLUMNS", "SSH_*",   "KRB5CCNAME", "DISPLAY",
};

static _Atomic bool spares_memory_lock;

bool pks_privilege_is_elevated(void)
{
    return getauxval(AT_SECURE) && getuid() != 0;
}

/* Frees `set`, which may be NULL. */
static bool is_in(cap_t set, cap_flag_t flag, int capability)
{
    cap_flag_value_t value = CAP_CLEAR;
    if (set)
        cap_get_flag(set, capability, flag, &value);
    cap_free(set);
    return value == CAP_SET;
}

bool pks_privilege_has(int capability)
{
    return is_in(cap_get_proc(), CAP_PERMITTED, capability);
}

bool pks_privilege_was_given(int capability)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    return pks_privilege_has(capability) || (program && pks_privilege_is_elevated() &&
                                             is_in(cap_get_file(program), CAP_PERMITTED, capability));
}

static void clean_environment(void)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        bool is_harmless = false;
        for (size_t i = 0; i < G_N_ELEMENTS(harmless_variables); i++)
            is_harmless |= g_pattern_match_simple(harmless_variables[i], *name);
        if (!is_harmless)
            g_unsetenv(*name);
    }
}

/* The inheritable set is left empty, so no child gets any. */
static void keep_only(const cap_value_t *capabilities, size_t count, bool in_effect)
{
    cap_t held = cap_get_proc();
    cap_t kept = cap_init();
    for (size_t i = 0; i < count; i++) {
        cap_flag_value_t value = CAP_CLEAR;
        cap_get_flag(held, capabilities[i], CAP_PERMITTED, &value);
        cap_set_flag(kept, CAP_PERMITTED, 1, &capabilities[i], value);
        cap_set_flag(kept, CAP_EFFECTIVE, 1, &capabilities[i], in_effect ? value : CAP_CLEAR);
    }
    /* The kernel always allows giving up; going on with more than was meant would be worse than stopping. */
    if (cap_set_proc(kept) != 0)
        g_abort();
    cap_free(kept);
    cap_free(held);
}

/* Installed set-user-id instead, it would write the caller's files as root. */
static void become_the_caller(void)
{
    prctl(PR_SET_KEEPCAPS, 1);
    if (setresgid(getgid(), getgid(), getgid()) != 0 || setresuid(getuid(), getuid(), getuid()) != 0)
        g_abort();
}

void pks_privilege_init(void)
{
    if (!pks_privilege_is_elevated())
        return;
    become_the_caller();
    keep_only(port_capabilities, G_N_ELEMENTS(port_capabilities), false);
    clean_environment();
}

static bool is_any_in_effect(void)
{
    bool is_any = false;
    for (size_t i = 0; i < G_N_ELEMENTS(port_capabilities); i++)
        is_any |= is_in(cap_get_proc(), CAP_EFFECTIVE, port_capabilities[i]);
    return is_any;
}

pks_privilege_scope pks_privilege_use(bool is_needed)
{
    pks_privilege_scope scope = {is_needed && pks_privilege_is_elevated() && !is_any_in_effect()};
    if (scope.must_end)
        keep_only(port_capabilities, G_N_ELEMENTS(port_capabilities), true);
    return scope;
}

void pks_privilege_scope_end(pks_privilege_scope *scope)
{
    if (scope->must_end)
        keep_only(port_capabilities, G_N_ELEMENTS(port_capabilities), false);
}

void pks_privilege_drop(void)
{
    if (pks_privilege_is_elevated())
        keep_only(&(cap_value_t){CAP_IPC_LOCK}, spares_memory_lock, true);
}

void pks_privilege_spare_memory_lock(void)
{
    spares_memory_lock = true;
}

char *pks_privilege_grant_command(const char *capabilities, const char *prefix)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *quoted = g_shell_quote(program ? program : "pktsmith");
    return g_strdup_printf("%schgrp %u %s && %schmod 750 %s && %ssetcap %s=ep %s", prefix, getgid(), quoted,
                           prefix, quoted, prefix, capabilities, quoted);
}

char *pks_privilege_remedy(void)
{
    g_autofree char *command = pks_privilege_grant_command("cap_net_raw", "sudo ");
    return g_strdup_printf("run it with sudo, or grant that to your group (%s)", command);
}
