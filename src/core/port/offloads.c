#include "port/offloads.h"

#include <linux/capability.h>
#include <net/if.h>

#include "host/features.h"
#include "host/janitor.h"
#include "host/privilege.h"

enum {
    MERGING = PKS_GRO | PKS_HARDWARE_GRO | PKS_LRO,
    STRIPPING = PKS_STRIP_C_TAG | PKS_STRIP_S_TAG,
    /* Where it cannot be switched off, promiscuous mode lifts it. */
    FILTERING = PKS_FILTER_C_TAG | PKS_FILTER_S_TAG,
};

typedef struct {
    pks_interface interface;
    pks_features before;
    uint32_t harmful, changed, left_on; /* sets of pks_feature */
} device;

struct pks_offloads {
    pks_janitor *janitor;
    uint32_t device_count;
    device devices[];
};

static uint32_t harmful_features(const pks_interface *interface, pks_tap tap)
{
    uint32_t merging = tap == PKS_AT_XDP ? MERGING & ~(uint32_t)PKS_GRO : MERGING;
    if (interface->is_loopback)
        return 0;
    /* A virtual device shows the others as on, and does none of them. */
    if (interface->kind[0])
        return merging & PKS_GRO;
    /* Changing this resets most cards, so a socket leaves it. But while they strip, mlx5 drops S-tagged
     * frames and vmxnet3 gives them as C-tagged. */
    bool needs_tags_in_place = tap == PKS_AT_XDP || g_str_equal(interface->driver, "mlx5_core") ||
                               g_str_equal(interface->driver, "vmxnet3");
    return merging | PKS_KEEP_FCS | FILTERING | (needs_tags_in_place ? STRIPPING : 0);
}

static void plan_change(device *each, const pks_interface *interface, pks_tap tap)
{
    each->interface = *interface;
    if (!pks_features_read(&each->before, interface))
        return;
    each->harmful = harmful_features(interface, tap);
    /* One that is requested and held off by another would come on in its place. */
    if (each->before.active & each->before.changeable & each->harmful)
        each->changed =
            (each->before.active | each->before.requested) & each->before.changeable & each->harmful;
}

/* An interface may have been renamed meanwhile. */
static pks_interface as_named_now(const device *each)
{
    pks_interface interface = each->interface;
    if (!if_indextoname((unsigned)interface.index, interface.name))
        interface.name[0] = '\0';
    return interface;
}

static void put_back(void *context)
{
    const pks_offloads *offloads = context;
    for (uint32_t i = 0; i < offloads->device_count; i++) {
        const device *each = &offloads->devices[i];
        pks_interface interface = as_named_now(each);
        if (each->changed)
            pks_features_request(&each->before, &interface, each->changed, each->before.requested);
    }
}

static bool change(device *each, pks_port_info *info, GPtrArray *warnings, GError **error)
{
    const char *name = each->interface.name;
    pks_features now = each->before;
    if (each->changed)
        pks_features_request(&now, &each->interface, each->changed, 0);
    pks_features_refresh(&now, &each->interface);
    each->left_on = now.active & each->harmful;

    g_autofree char *switched = pks_features_text(each->before.active & ~now.active, "off");
    if (*switched)
        pks_warn(warnings, "%s has %s until this run ends, so that frames are seen as they were on the wire",
                 name, switched);
    if (each->left_on & PKS_KEEP_FCS)
        return pks_fail_system(
            error, "%s adds the FCS to each frame; switch that off (ethtool -K %s rx-fcs off)", name, name);
    info->blind_spots |= each->left_on & MERGING ? PKS_MERGES_FRAMES : 0;
    info->blind_spots |= each->left_on & STRIPPING ? PKS_LOSES_TAGS : 0;

    g_autofree char *wanted = pks_features_text(each->left_on & ~(uint32_t)FILTERING, "off");
    const char *harm = each->left_on & MERGING ? "merge frames" : "lose VLAN tags";
    if (each->left_on & now.changeable & ~(uint32_t)FILTERING)
        pks_warn(warnings, "%s may %s, which this run could not stop; run it as root, or: ethtool -K %s %s",
                 name, harm, name, wanted);
    else if (*wanted)
        pks_warn(warnings, "%s may %s, as its driver does not allow %s", name, harm, wanted);
    return true;
}

pks_offloads *pks_offloads_switch_off(const pks_netdev *netdev, pks_tap tap, pks_port_info *info,
                                      GPtrArray *warnings, GError **error)
{
    uint32_t count = netdev->counters.device_count, changed = 0;
    g_autoptr(pks_offloads) offloads = g_malloc0(sizeof *offloads + count * sizeof(device));
    offloads->device_count = count;
    for (uint32_t i = 0; i < count; i++) {
        plan_change(&offloads->devices[i], &netdev->counters.devices[i].interface, tap);
        changed |= offloads->devices[i].changed;
    }
    if (changed && pks_privilege_has(CAP_NET_ADMIN) &&
        !(offloads->janitor = pks_janitor_start(put_back, offloads, -1, error)))
        return NULL;
    for (uint32_t i = 0; i < count; i++)
        if (!change(&offloads->devices[i], info, warnings, error))
            return NULL;
    return g_steal_pointer(&offloads);
}

bool pks_offloads_check(const pks_offloads *offloads, GError **error)
{
    for (uint32_t i = 0; offloads && i < offloads->device_count; i++) {
        const device *each = &offloads->devices[i];
        uint32_t watched = each->harmful & ~each->left_on & ~(uint32_t)FILTERING;
        pks_features now = each->before;
        if (!watched || !pks_features_refresh(&now, &each->interface) || !(now.active & watched))
            continue;
        g_autofree char *switched = pks_features_text(now.active & watched, "on");
        return pks_fail_system(error,
                               "%s was given %s during the run, which changes frames; another run that ended "
                               "may have put that back, so run this again",
                               each->interface.name, switched);
    }
    return true;
}

void pks_offloads_restore(pks_offloads *offloads)
{
    if (offloads)
        pks_janitor_finish(offloads->janitor);
    g_free(offloads);
}
