#include "port/xdp/program.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_link.h>
#include <unistd.h>

struct pks_xdp_program {
    int map_fd, link_fd;
    bool is_generic;
};

/* Like libbpf, these give a descriptor or a negative errno. */
static int create_socket_map(const int *socket_fds, uint32_t count)
{
    int map_fd =
        bpf_map_create(BPF_MAP_TYPE_XSKMAP, "pktsmith", sizeof(uint32_t), sizeof(int), MAX(count, 1), NULL);
    for (uint32_t queue = 0; map_fd >= 0 && queue < count; queue++) {
        int result = bpf_map_update_elem(map_fd, &queue, &socket_fds[queue], BPF_ANY);
        if (result < 0) {
            close(map_fd);
            return result;
        }
    }
    return map_fd;
}

static int load_program(int map_fd, uint32_t flags)
{
    /* return bpf_redirect_map(&sockets, context->rx_queue_index, XDP_PASS); */
    const struct bpf_insn instructions[] = {
        {.code = BPF_LDX | BPF_MEM | BPF_W,
         .dst_reg = BPF_REG_2,
         .src_reg = BPF_REG_1,
         .off = offsetof(struct xdp_md, rx_queue_index)},
        {.code = BPF_LD | BPF_DW, .dst_reg = BPF_REG_1, .src_reg = BPF_PSEUDO_MAP_FD, .imm = map_fd},
        {0}, /* the upper half of that 64-bit load */
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3, .imm = XDP_PASS},
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_redirect_map},
        {.code = BPF_JMP | BPF_EXIT},
    };
    struct bpf_prog_load_opts options = {
        .sz = sizeof options, .expected_attach_type = BPF_XDP, .prog_flags = flags};
    return bpf_prog_load(BPF_PROG_TYPE_XDP, "pktsmith", "BSD", instructions, G_N_ELEMENTS(instructions),
                         &options);
}

static int attach(int map_fd, const pks_interface *interface, uint32_t program_flags, uint32_t mode)
{
    int program_fd = load_program(map_fd, program_flags);
    if (program_fd < 0)
        return program_fd;
    LIBBPF_OPTS(bpf_link_create_opts, options, .flags = mode);
    int link_fd = bpf_link_create(program_fd, interface->index, BPF_XDP, &options);
    close(program_fd);
    return link_fd;
}

static int attach_best_mode(int map_fd, const pks_interface *interface, bool needs_driver_mode,
                            bool *is_generic)
{
    /* At a jumbo MTU, drivers take only a program that knows of frames in several parts (Linux 5.18). */
    uint32_t flags = interface->mtu > ETH_DATA_LEN ? BPF_F_XDP_HAS_FRAGS : 0;
    int link_fd = attach(map_fd, interface, flags, XDP_FLAGS_DRV_MODE);
    if (link_fd == -EINVAL && flags)
        link_fd = attach(map_fd, interface, flags = 0, XDP_FLAGS_DRV_MODE);
    *is_generic = link_fd < 0 && link_fd != -EBUSY && link_fd != -EEXIST && !needs_driver_mode;
    if (*is_generic)
        link_fd = attach(map_fd, interface, flags, XDP_FLAGS_SKB_MODE);
    return link_fd;
}

pks_xdp_program *pks_xdp_program_attach(const pks_interface *interface, const int *socket_fds,
                                        uint32_t socket_count, bool needs_driver_mode)
{
    bool is_generic = false;
    int map_fd = create_socket_map(socket_fds, socket_count);
    int link_fd = map_fd < 0 ? map_fd : attach_best_mode(map_fd, interface, needs_driver_mode, &is_generic);
    if (link_fd < 0) {
        if (map_fd >= 0)
            close(map_fd);
        errno = -link_fd;
        return NULL;
    }
    pks_xdp_program *program = g_new(pks_xdp_program, 1);
    *program = (pks_xdp_program){map_fd, link_fd, is_generic};
    return program;
}

bool pks_xdp_program_is_generic(const pks_xdp_program *program)
{
    return program->is_generic;
}

void pks_xdp_program_detach(pks_xdp_program *program)
{
    close(program->link_fd);
    close(program->map_fd);
    g_free(program);
}
