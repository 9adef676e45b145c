#include "port/filter.h"

#include <linux/filter.h>
#include <linux/if_packet.h>
#include <pcap.h>
#include <sys/socket.h>

struct pks_filter {
    struct bpf_program expression; /* empty if there is none */
    GArray *kernel_program;        /* struct sock_filter */
};

static bool compile(const char *expression, uint32_t snap_bytes, struct bpf_program *program, GError **error)
{
    pcap_t *dead = pcap_open_dead(DLT_EN10MB, (int)snap_bytes);
    bool is_valid = pcap_compile(dead, program, expression, true, PCAP_NETMASK_UNKNOWN) == 0 ||
                    pks_fail_input(error, "the filter \"%s\" is not valid: %s; see pcap-filter(7)",
                                   expression, pcap_geterr(dead));
    pcap_close(dead);
    return is_valid;
}

pks_filter *pks_filter_new(const char *expression, pks_rx_direction direction, uint32_t snap_bytes,
                           GError **error)
{
    struct bpf_program compiled = {0};
    if (expression && !compile(expression, snap_bytes, &compiled, error))
        return NULL;

    /* Dropped here, frames of the other direction take no room in the ring and are none of its drops. */
    bool keeps_outgoing = direction == PKS_RX_OUTGOING;
    const struct sock_filter one_direction[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_PKTTYPE)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_OUTGOING, keeps_outgoing, !keeps_outgoing),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_filter tagged_whole[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_VLAN_TAG_PRESENT)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, PKS_MAX_RECORD_BYTES),
    };
    const struct sock_filter snap = BPF_STMT(BPF_RET | BPF_K, snap_bytes);
    G_STATIC_ASSERT(sizeof(struct sock_filter) == sizeof(struct bpf_insn));

    GArray *program = g_array_new(false, false, sizeof(struct sock_filter));
    if (direction != PKS_RX_BOTH)
        g_array_append_vals(program, one_direction, G_N_ELEMENTS(one_direction));
    if (expression) {
        g_array_append_vals(program, tagged_whole, G_N_ELEMENTS(tagged_whole));
        g_array_append_vals(program, compiled.bf_insns, compiled.bf_len);
    } else {
        g_array_append_val(program, snap);
    }
    pks_filter *filter = g_new(pks_filter, 1);
    *filter = (pks_filter){compiled, program};
    if (program->len <= BPF_MAXINSNS)
        return filter;
    pks_fail_input(error, "the filter takes %u instructions but the kernel allows %d; shorten it",
                   program->len, BPF_MAXINSNS);
    pks_filter_free(filter);
    return NULL;
}

void pks_filter_free(pks_filter *filter)
{
    if (!filter)
        return;
    pcap_freecode(&filter->expression);
    g_array_unref(filter->kernel_program);
    g_free(filter);
}

bool pks_filter_attach(const pks_filter *filter, int socket)
{
    struct sock_filter nothing = BPF_STMT(BPF_RET | BPF_K, 0);
    struct sock_fprog program = {1, &nothing};
    if (filter)
        program = (struct sock_fprog){(unsigned short)filter->kernel_program->len,
                                      (struct sock_filter *)filter->kernel_program->data};
    return setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0;
}

bool pks_filter_accepts(const pks_filter *filter, const pks_rx_frame *frame)
{
    struct pcap_pkthdr header = {.caplen = frame->captured_bytes, .len = frame->size};
    return !filter->expression.bf_len || pcap_offline_filter(&filter->expression, &header, frame->bytes);
}
