#include "port/xdp/socket.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>

#ifndef XDP_MAX_TX_SKB_BUDGET
#define XDP_MAX_TX_SKB_BUDGET 9
#endif

enum {
    UNUSED_RING_SIZE = 64,
    COMPLETION_RING_SIZE = 8192,
};

/* These give 0 or a negative errno, as libxdp does. */
static int create_umem(pks_xdp_socket *socket)
{
    const pks_xdp_socket_config *config = &socket->config;
    size_t bytes = (size_t)config->rx_chunks * PKS_XDP_CHUNK_BYTES + config->tx_bytes;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return -errno;
    socket->memory = memory;
    socket->memory_bytes = bytes;
    madvise(memory, bytes, MADV_HUGEPAGE);
    madvise(memory, bytes, MADV_DONTFORK);

    struct xsk_umem_config umem = {.fill_size = MAX(config->rx_chunks, UNUSED_RING_SIZE),
                                   .comp_size = config->tx_bytes ? COMPLETION_RING_SIZE : UNUSED_RING_SIZE,
                                   .frame_size = PKS_XDP_CHUNK_BYTES};
    return xsk_umem__create(&socket->umem, memory, bytes, &socket->fill, &socket->completion, &umem);
}

static void fill_receive_chunks(pks_xdp_socket *socket)
{
    uint32_t chunks = socket->config.rx_chunks, at = 0;
    xsk_ring_prod__reserve(&socket->fill, chunks, &at);
    for (uint32_t i = 0; i < chunks; i++)
        *xsk_ring_prod__fill_addr(&socket->fill, at + i) = (uint64_t)i * PKS_XDP_CHUNK_BYTES;
    xsk_ring_prod__submit(&socket->fill, chunks);
}

static int bind_sockets(pks_xdp_socket *socket, const char *interface_name)
{
    const pks_xdp_socket_config *config = &socket->config;
    /* The mode is always named, as the kernel would fall back to copying without a word. */
    struct xsk_socket_config binding = {
        .rx_size = config->rx_chunks,
        .tx_size = PKS_XDP_TX_RING_SIZE,
        .libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
        .bind_flags = (uint16_t)(XDP_USE_NEED_WAKEUP | (config->is_zero_copy ? XDP_ZEROCOPY : XDP_COPY) |
                                 (config->is_multi_buffer ? XDP_USE_SG : 0)),
    };
    int result = 0;
    fill_receive_chunks(socket);
    if (config->receives)
        result = xsk_socket__create(&socket->receiver, interface_name, config->queue, socket->umem,
                                    &socket->rx, NULL, &binding);
    if (result == 0 && config->tx_bytes)
        result = xsk_socket__create(&socket->sender, interface_name, config->queue, socket->umem, NULL,
                                    &socket->tx, &binding);
    return result;
}

static void tune_copy_mode(int fd)
{
    /* From Linux 6.17 one call can send a whole batch. Older kernels refuse, and stay at 32 descriptors. */
    unsigned budget = PKS_XDP_TX_RING_SIZE;
    setsockopt(fd, SOL_XDP, XDP_MAX_TX_SKB_BUDGET, &budget, sizeof budget);
    pks_netdev_raise_send_buffer(fd);
}

pks_xdp_socket *pks_xdp_socket_new(const char *interface_name, const pks_xdp_socket_config *config)
{
    pks_xdp_socket *socket = g_aligned_alloc0(1, sizeof *socket, _Alignof(pks_xdp_socket));
    socket->config = *config;
    int result = create_umem(socket);
    if (result == 0)
        result = bind_sockets(socket, interface_name);
    if (result != 0) {
        pks_xdp_socket_free(socket);
        errno = -result;
        return NULL;
    }
    if (socket->sender)
        tune_copy_mode(xsk_socket__fd(socket->sender));
    return socket;
}

void pks_xdp_socket_free(pks_xdp_socket *socket)
{
    if (!socket)
        return;
    xsk_socket__delete(socket->sender);
    xsk_socket__delete(socket->receiver);
    xsk_umem__delete(socket->umem);
    if (socket->memory)
        munmap(socket->memory, socket->memory_bytes);
    g_aligned_free(socket);
}

struct xdp_statistics pks_xdp_statistics(const struct xsk_socket *socket)
{
    struct xdp_statistics statistics = {0};
    socklen_t bytes = sizeof statistics;
    getsockopt(xsk_socket__fd(socket), SOL_XDP, XDP_STATISTICS, &statistics, &bytes);
    return statistics;
}
