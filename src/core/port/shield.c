/* Classic BPF, because it needs only CAP_NET_ADMIN, also in a user namespace. A tcx link would end with the
 * process by itself, but came with Linux 6.6; nftables cannot read from a frame's end. */
#include "port/shield.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/netlink.h"
#include "host/privilege.h"
#include "host/roles.h"
#include "host/routes.h"
#include "port/shield_program.h"

static const uint32_t INGRESS = TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_INGRESS); /* of either kind of qdisc */
static const uint64_t REMOVAL_TIMEOUT_NS = 6 * PKS_NS_PER_S;

enum {
    HANDLE = 0x706b7300, /* "pks" */
    MADE_QDISC = 1,      /* in the handle, for whichever run ends last */
    MAX_PRIORITY = 64,
    MESSAGE_BYTES = 16384,
};

typedef struct {
    int interface_index, roles;
} shield;

typedef struct {
    struct tcmsg ours; /* its handle is 0 if there is none */
    bool has_others;
} survey;

static int note_filter(const struct nlmsghdr *message, void *context)
{
    survey *found = context;
    const struct tcmsg *filter = mnl_nlmsg_get_payload(message);
    if ((filter->tcm_handle | MADE_QDISC) == (HANDLE | MADE_QDISC))
        found->ours = *filter;
    else
        found->has_others |= filter->tcm_handle != 0; /* 0 is the heading of a priority */
    return MNL_CB_OK;
}

static survey survey_filters(int interface_index)
{
    survey found = {0};
    struct tcmsg header = {.tcm_ifindex = interface_index, .tcm_parent = INGRESS};
    pks_netlink_request request = {
        .type = RTM_GETTFILTER, .is_dump = true, .header = &header, .header_bytes = sizeof header};
    found.has_others |= pks_netlink_ask(&request, note_filter, &found) != 0;
    return found;
}

/* 0 or an errno, as the next two. */
static int change_qdisc(uint16_t type, int interface_index)
{
    struct tcmsg header = {
        .tcm_ifindex = interface_index, .tcm_handle = TC_H_MAKE(TC_H_INGRESS, 0), .tcm_parent = TC_H_INGRESS};
    pks_netlink_request request = {.type = type,
                                   .flags = type == RTM_NEWQDISC ? NLM_F_CREATE | NLM_F_EXCL : 0,
                                   .header = &header,
                                   .header_bytes = sizeof header,
                                   .text_attribute = TCA_KIND,
                                   .text = "ingress"};
    return pks_netlink_ask(&request, NULL, NULL);
}

static int add_filter(int interface_index, uint32_t handle, uint32_t priority)
{
    g_autoptr(GArray) program = pks_shield_program();
    _Alignas(struct nlmsghdr) char buffer[MESSAGE_BYTES] = {0};
    struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
    struct tcmsg *header = mnl_nlmsg_put_extra_header(message, sizeof *header);
    *header = (struct tcmsg){.tcm_ifindex = interface_index,
                             .tcm_handle = handle,
                             .tcm_parent = INGRESS,
                             .tcm_info = priority << 16 | g_htons(ETH_P_ALL)};
    mnl_attr_put_strz(message, TCA_KIND, "bpf");
    struct nlattr *options = mnl_attr_nest_start(message, TCA_OPTIONS);
    mnl_attr_put_u32(message, TCA_BPF_FLAGS, TCA_BPF_FLAG_ACT_DIRECT);
    mnl_attr_put_u32(message, TCA_BPF_FLAGS_GEN, TCA_CLS_FLAGS_SKIP_HW);
    mnl_attr_put_u16(message, TCA_BPF_OPS_LEN, (uint16_t)program->len);
    mnl_attr_put(message, TCA_BPF_OPS, program->len * g_array_get_element_size(program), program->data);
    mnl_attr_nest_end(message, options);
    pks_netlink_request request = {.type = RTM_NEWTFILTER,
                                   .flags = NLM_F_CREATE,
                                   .header = header,
                                   .header_bytes = mnl_nlmsg_get_payload_len(message)};
    return pks_netlink_ask(&request, NULL, NULL);
}

static int install(int interface_index)
{
    if (survey_filters(interface_index).ours.tcm_handle)
        return 0;
    int failure = change_qdisc(RTM_NEWQDISC, interface_index);
    if (failure && failure != EEXIST)
        return failure;
    bool made_qdisc = !failure;
    /* A priority holds one kind of filter. */
    failure = EINVAL;
    for (uint32_t priority = 1; failure == EINVAL && priority <= MAX_PRIORITY; priority++)
        failure = add_filter(interface_index, made_qdisc ? HANDLE | MADE_QDISC : HANDLE, priority);
    if (failure && made_qdisc)
        change_qdisc(RTM_DELQDISC, interface_index);
    return failure;
}

/* Each side takes its role before it looks for the other's, so a run never relies on a filter that is being
 * removed. */
static void remove_if_last(void *context)
{
    const shield *self = context;
    int index = self->interface_index;
    pks_role_take(self->roles, index, PKS_ROLE_REMOVES_SHIELD);
    pks_role_give_up(self->roles, index, PKS_ROLE_USES_SHIELD);
    if (pks_role_holder(self->roles, index, PKS_ROLE_USES_SHIELD))
        return;
    bool made_qdisc = false;
    survey found;
    while ((found = survey_filters(index)).ours.tcm_handle) {
        made_qdisc |= found.ours.tcm_handle & MADE_QDISC;
        pks_netlink_request request = {
            .type = RTM_DELTFILTER, .header = &found.ours, .header_bytes = sizeof found.ours};
        if (pks_netlink_ask(&request, NULL, NULL) != 0)
            return;
    }
    if (made_qdisc && !found.has_others)
        change_qdisc(RTM_DELQDISC, index);
}

/* False on an error of our own; the kernel's refusal is an errno in *refusal. */
static bool try_to_raise(pks_port *port, int *refusal, GError **error)
{
    shield self = {port->info.interface_index, pks_roles_open(error)};
    if (self.roles < 0)
        return false;
    pks_role_take(self.roles, self.interface_index, PKS_ROLE_USES_SHIELD);
    uint64_t deadline_ns = pks_monotonic_ns() + REMOVAL_TIMEOUT_NS;
    while (pks_role_holder(self.roles, self.interface_index, PKS_ROLE_REMOVES_SHIELD) &&
           pks_monotonic_ns() < deadline_ns)
        pks_sleep_ns(PKS_NS_PER_MS);
    port->shield = pks_janitor_start(remove_if_last, &self, self.roles, error);
    close(self.roles);
    if (port->shield)
        *refusal = install(self.interface_index);
    return port->shield != NULL;
}

static bool has_routable_address(int interface_index)
{
    g_autoptr(GPtrArray) addresses =
        pks_interface_addresses(&(pks_interface){.index = interface_index}, NULL);
    for (guint i = 0; addresses && i < addresses->len; i++)
        if (!g_str_has_prefix(addresses->pdata[i], "fe80:"))
            return true;
    return false;
}

bool pks_shield_is_needed(const pks_port *port, const pks_port_needs *needs)
{
    return (needs->counts_frames || needs->is_in_test || needs->reflects) &&
           !(port->takes_frames && needs->rx_queues);
}

bool pks_shield_raise(pks_port *port, const pks_port_needs *needs, GPtrArray *warnings, GError **error)
{
    const char *name = port->info.link.name;
    int refusal = EPERM;
    if (pks_privilege_has(CAP_NET_ADMIN) && !try_to_raise(port, &refusal, error))
        return false;
    if (!refusal && !needs->reflects_unsigned)
        return true;

    g_autofree char *how = NULL;
    if (!pks_interface_find_forwarding(port->info.interface_index, &how, error))
        return false;
    if (how && needs->reflects_unsigned)
        return pks_fail_system(error,
                               "this host would pass on the unsigned frames that arrive on %s, since %s; "
                               "change that, or use xdp:%s",
                               name, how, name);
    g_autofree char *remedy =
        refusal == EPERM ? g_strdup("needs CAP_NET_ADMIN; run it with sudo")
                         : g_strdup_printf("failed (%s); load sch_ingress and cls_bpf, or use xdp:%s",
                                           g_strerror(refusal), name);
    if (how)
        return pks_fail(error, refusal == EPERM ? PKS_ERROR_PRIVILEGE : PKS_ERROR_SYSTEM,
                        "this host would pass on the test frames that arrive on %s, since %s, and stopping "
                        "them %s",
                        name, how, remedy);
    if (refusal && has_routable_address(port->info.interface_index))
        pks_warn(warnings,
                 "this host will answer test frames that are sent to its address on %s, and stopping "
                 "that %s",
                 name, remedy);
    return true;
}
