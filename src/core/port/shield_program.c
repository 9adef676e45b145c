/* The two checks of a signature (docs/measurement.md), at each place where the receiver looks for one. */
#include "port/shield_program.h"

#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/limits.h"

enum {
    START, /* scratch words */
    SUM,
};

enum {
    MODULUS = 251,
    HIGH_HALF = 0x10000 % MODULUS,
    MAX_TAGS = 4,
    IPV6_HEADER_BYTES = 40,
};

typedef struct {
    uint8_t offset, size;
    uint32_t weight; /* 0 ends a list */
} term;

static const term PLAIN_SUM[] = {
    {0, BPF_H, 1},  {2, BPF_H, 1},  {4, BPF_H, 1},  {6, BPF_H, 1},  {8, BPF_H, 1},
    {10, BPF_H, 1}, {12, BPF_H, 1}, {14, BPF_H, 1}, {16, BPF_H, 1}, {0}};
static const term WEIGHTED_SUM[] = {{0, BPF_H, 2 * HIGH_HALF},
                                    {2, BPF_H, 2},
                                    {4, BPF_H, HIGH_HALF},
                                    {6, BPF_B, 0x100},
                                    {7, BPF_B, MODULUS - 1},
                                    {8, BPF_H, 3 * HIGH_HALF},
                                    {10, BPF_H, 3},
                                    {12, BPF_H, 4 * HIGH_HALF},
                                    {14, BPF_H, 4},
                                    {0}};

typedef struct {
    GArray *code;
    guint block_start;
} assembler;

static void emit(assembler *out, uint16_t operation, uint32_t operand)
{
    g_array_append_val(out->code, ((struct sock_filter){.code = operation, .k = operand}));
}

/* These two leave the block: end_block turns their 1 into the distance. */
static void go_on_if(assembler *out, uint16_t test, uint32_t operand)
{
    g_array_append_val(out->code, ((struct sock_filter){BPF_JMP | test, 0, 1, operand}));
}

static void go_on_unless(assembler *out, uint16_t test, uint32_t operand)
{
    g_array_append_val(out->code, ((struct sock_filter){BPF_JMP | test, 1, 0, operand}));
}

static void end_block(assembler *out)
{
    for (; out->block_start < out->code->len; out->block_start++) {
        struct sock_filter *step = &g_array_index(out->code, struct sock_filter, out->block_start);
        uint8_t distance = (uint8_t)(out->code->len - out->block_start - 1);
        step->jt = step->jt ? distance : 0;
        step->jf = step->jf ? distance : 0;
    }
}

static void go_on_if_multiple(assembler *out, const term *terms, uint32_t constant, uint32_t modulus)
{
    emit(out, BPF_LD | BPF_IMM, constant);
    for (; terms->weight; terms++) {
        emit(out, BPF_ST, SUM);
        emit(out, BPF_LDX | BPF_MEM, START);
        emit(out, BPF_LD | BPF_IND | terms->size, terms->offset);
        emit(out, BPF_ALU | BPF_MUL, terms->weight);
        emit(out, BPF_LDX | BPF_MEM, SUM);
        emit(out, BPF_ALU | BPF_ADD | BPF_X, 0);
    }
    emit(out, BPF_ALU | BPF_MOD, modulus);
    go_on_if(out, BPF_JEQ, 0);
}

/* The accumulator holds the place, which is inside the frame. */
static void drop_if_signature_ends_here(assembler *out)
{
    go_on_if(out, BPF_JGE, PKS_ETH_HEADER_BYTES + PKS_SIGNATURE_BYTES);
    emit(out, BPF_ALU | BPF_SUB, PKS_SIGNATURE_BYTES);
    emit(out, BPF_ST, START);
    go_on_if_multiple(out, PLAIN_SUM, 0, 0xffff);
    go_on_if_multiple(out, WEIGHTED_SUM, 1, MODULUS);
    emit(out, BPF_RET, TC_ACT_SHOT);
    end_block(out);
}

/* A switch that takes tags off a smallest frame pads it again. */
static void look_before_padding(assembler *out, uint32_t padding_bytes)
{
    emit(out, BPF_LD | BPF_LEN, 0);
    go_on_unless(out, BPF_JGT, PKS_MIN_FRAME_BYTES + MAX_TAGS * PKS_VLAN_TAG_BYTES);
    go_on_if(out, BPF_JGE, padding_bytes);
    emit(out, BPF_ALU | BPF_SUB, padding_bytes);
    drop_if_signature_ends_here(out);
}

static void look_before_trailer(assembler *out, uint16_t type, uint32_t length_offset,
                                uint32_t uncounted_bytes)
{
    emit(out, BPF_LD | BPF_LEN, 0);
    go_on_if(out, BPF_JGE, PKS_ETH_HEADER_BYTES + PKS_SIGNATURE_BYTES);
    emit(out, BPF_LD | BPF_ABS | BPF_H, PKS_ETH_TYPE_OFFSET);
    go_on_if(out, BPF_JEQ, type);
    emit(out, BPF_LD | BPF_ABS | BPF_H, PKS_ETH_HEADER_BYTES + length_offset);
    emit(out, BPF_ALU | BPF_ADD, PKS_ETH_HEADER_BYTES + uncounted_bytes);
    emit(out, BPF_LDX | BPF_LEN, 0);
    go_on_unless(out, BPF_JGE | BPF_X, 0);
    drop_if_signature_ends_here(out);
}

GArray *pks_shield_program(void)
{
    assembler out = {g_array_new(false, false, sizeof(struct sock_filter)), 0};
    emit(&out, BPF_LD | BPF_LEN, 0);
    drop_if_signature_ends_here(&out);
    for (uint32_t tags = 1; tags <= MAX_TAGS; tags++)
        look_before_padding(&out, tags * PKS_VLAN_TAG_BYTES);
    look_before_trailer(&out, ETH_P_IP, 2, 0);
    look_before_trailer(&out, ETH_P_IPV6, 4, IPV6_HEADER_BYTES);
    emit(&out, BPF_RET, (uint32_t)TC_ACT_UNSPEC);
    return out.code;
}
