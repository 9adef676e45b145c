/* Makes one frame, from a layer stack or by editing a captured one. */
#pragma once

#include "frame/addresses.h"

typedef struct {
    size_t count;
    const pks_proto *protos[PKS_MAX_LAYERS];
} pks_stack;

/* Whether text is meant as a stack (its first word is a layer) rather than as a file name. */
bool pks_stack_looks_like(const char *text);
bool pks_stack_parse(const char *text, pks_stack *stack, GError **error); /* eth/vlan/ip/udp */

/* What push= and pop= say: layers joined by commas. */
bool pks_pushes_parse(const char *text, pks_stack *pushes, GError **error);
bool pks_pops_parse(const char *text, pks_stack *pops, GError **error);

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
    bool varies;   /* later frames get other values */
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
    bool size_varies;   /* later frames are cut from this one */
    bool size_may_grow; /* to hold a captured frame's headers and `least_payload_bytes` */
    uint32_t least_payload_bytes;
    const pks_payload *payload; /* NULL: the captured one, or zeros */
    bool fills_at_random;       /* in place of those zeros */
    pks_checksums checksums;
    uint64_t seed;
    const uint8_t *default_source_mac; /* for a built frame's outer eth.src; may be NULL */

    /* For a captured frame, in this order and before the assignments. The pointers may be NULL. */
    const pks_stack *pops, *pushes;
    bool swaps_addresses; /* unless it is for a group */
    const pks_address_map *map;

    /* What is done to a captured frame later, and must be checked and prepared for now. */
    bool will_be_sized, will_be_signed, will_be_renumbered;
    bool allows_stale; /* go on where a length or checksum cannot follow, as PKS_CHECKSUMS_KEEP also does */
} pks_edits;

/* The layout leaves out the sums and lengths that were assigned. */
typedef struct {
    uint8_t *bytes;
    pks_layout layout;
    /* Of an edit: a bit for each pop and push that the frame had no place for, and for each of the map's
     * first 64 rules that it met. */
    uint32_t missed_pops, missed_pushes;
    uint64_t met_rules;
    bool hides_packet;    /* where addresses were to change: one that an unknown layer carries, and that keeps
                             its own */
    bool has_keyed_check; /* it was edited under an integrity value that only the sender's key could mend */
    bool has_trailer;     /* its payload is kept whole, so new bytes go behind it */
} pks_frame;

/* An assignment to a field that the stack lacks is an error. */
pks_frame *pks_frame_build(const pks_stack *stack, const pks_edits *edits, GError **error);

/* An assignment to a field that the frame lacks is passed over, and does not make the frame an edited one.
 * An edit that would leave a length or checksum stale is an error. A payload that cannot be cut or grown is
 * kept whole, and the layout's payload is then a trailer behind it. */
pks_frame *pks_frame_edit(const uint8_t *bytes, uint32_t size, const pks_edits *edits, GError **error);

void pks_frame_free(pks_frame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_frame, pks_frame_free)
