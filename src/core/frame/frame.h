/* Makes one frame, from a layer stack or by editing a captured one. */
#pragma once

#include "frame/layout.h"

typedef struct {
    size_t count;
    const pks_proto *protos[PKS_MAX_LAYERS];
} pks_stack;

/* Whether text is meant as a stack (its first word is a layer) rather than as a file name. */
bool pks_stack_looks_like(const char *text);
bool pks_stack_parse(const char *text, pks_stack *stack, GError **error); /* eth/vlan/ip/udp */

/* What `payload=` says. A payload's first n bytes do not depend on the frame's size. */
typedef struct pks_payload pks_payload;

/* A relative file: path starts at `base_dir`, or at the working directory if that is NULL. */
pks_payload *pks_payload_parse(const char *text, const char *base_dir, GError **error);
void pks_payload_free(pks_payload *payload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_payload, pks_payload_free)

typedef struct {
    pks_field_ref ref;
    pks_u128 value;
    GBytes *bytes; /* in place of `value`, for PKS_KIND_BYTES */
} pks_assignment;

typedef enum {
    PKS_CHECKSUMS_AUTO, /* untouched frames stay byte for byte; edited ones get right sums */
    PKS_CHECKSUMS_FIX,
    PKS_CHECKSUMS_KEEP, /* a captured frame's sums stay as they are, and its layout lists none */
} pks_checksums;

typedef struct {
    const pks_assignment *assignments;
    size_t assignment_count;
    /* 0: a captured frame keeps its size; a built one is its headers and payload, padded to 60 bytes, and
     * with no payload given the payload fills those 60. Otherwise the payload is cut or grown so that it
     * ends with the frame, and lengths follow. */
    uint32_t size;
    bool size_may_grow; /* to hold a captured frame's headers and `least_payload_bytes` */
    uint32_t least_payload_bytes;
    const pks_payload *payload; /* NULL: the captured one, or zeros */
    bool fills_at_random;       /* in place of those zeros */
    bool swaps_addresses;       /* of a captured frame that is not for a group, before the assignments */
    pks_checksums checksums;
    uint64_t seed;
    const uint8_t *default_source_mac; /* for a built frame's outer eth.src; may be NULL */
} pks_edits;

/* The layout leaves out the sums and lengths that were assigned. */
typedef struct {
    uint8_t *bytes;
    pks_layout layout;
} pks_frame;

/* An assignment to a field that the stack lacks is an error. */
pks_frame *pks_frame_build(const pks_stack *stack, const pks_edits *edits, GError **error);

/* An assignment to a field that the frame lacks is passed over, and does not make the frame an edited one. */
pks_frame *pks_frame_edit(const uint8_t *bytes, uint32_t size, const pks_edits *edits, GError **error);

void pks_frame_free(pks_frame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_frame, pks_frame_free)
