/* Sets a received frame beside the frame that was sent, layer by layer, and lists what differs. It is the
 * slow and general way; checker.h spares most frames from it. */
#pragma once

#include "frame/layout.h"

enum {
    PKS_NO_LAYER = PKS_MAX_LAYERS,
    PKS_MAX_DIFFERENCES = 48,
};

typedef struct {
    enum {
        PKS_CHANGED_FIELD,
        PKS_CHANGED_BYTE, /* that no field covers */
        PKS_ADDED_LAYER,
        PKS_REMOVED_LAYER,
        PKS_REMOVED_KIND, /* a layer, and none of its kind is left */
    } kind;
    uint32_t nth; /* the layer among those of its kind, as received if it was; or the byte's offset */
    const pks_proto *proto;
    const pks_field *field; /* of a layer, the one that names it; may be NULL then */
} pks_change_subject;

/* Why a difference is allowed, which says what else would be. */
typedef enum {
    PKS_FORBIDDEN,
    PKS_ALLOWED_AS_IS,
    PKS_ALLOWED_ANY,     /* between any two values */
    PKS_ALLOWED_LOWER,   /* a TTL */
    PKS_ALLOWED_SWAPPED, /* it has the value that was sent at `swapped_from` */
} pks_allowance;

typedef struct {
    pks_change_subject subject;
    size_t sent_layer, received_layer; /* either may be PKS_NO_LAYER */
    pks_place sent, received;          /* of no width where there is no value */
    pks_allowance allowance;
    pks_place swapped_from;
} pks_difference;

typedef struct {
    const uint8_t *bytes;
    const uint8_t *form; /* the bytes that its layout was made from */
    pks_layout layout;   /* its payload ends with the signature */
} pks_compared_frame;

typedef struct {
    pks_compared_frame sent, received;
    size_t partners[PKS_MAX_LAYERS]; /* the received layer that each sent one became, or PKS_NO_LAYER */
    uint32_t
        kept_sums; /* a bit for each sent layer whose checksum is as right, or as wrong, as when it left */
    size_t count;
    bool is_routed; /* set with the allowances */
    bool has_more;  /* than the list holds */
    pks_difference differences[PKS_MAX_DIFFERENCES];
} pks_comparison;

typedef struct {
    const uint8_t *bytes;
    uint32_t end;  /* of the signature */
    uint32_t size; /* with what came after it */
} pks_signed_frame;

/* Both frames hold the same signature. What the sent one has past `header_limit` is payload, whatever it
 * looks like. False if the received one is corrupted; otherwise every difference is listed as forbidden. */
bool pks_compare(pks_comparison *comparison, pks_signed_frame sent, uint32_t header_limit,
                 pks_signed_frame received);

/* Whether what follows the signature only brings the frame up to Ethernet's least size. */
bool pks_is_only_padded(pks_signed_frame frame);

void pks_comparison_add(pks_comparison *comparison, pks_difference difference);

/* Which layer of its kind it is, from 1. */
uint32_t pks_layer_nth(const pks_layout *layout, size_t layer);

/* NULL if the layer has none. */
const pks_sum *pks_layer_sum(const pks_layout *layout, size_t layer);

/* Of a longer place, the first 16 bytes. */
static inline pks_u128 pks_place_value(const uint8_t *bytes, pks_place place)
{
    return place.bit_width ? pks_bits_get(bytes, (pks_place){place.bit_offset, MIN(place.bit_width, 128)})
                           : 0;
}
