/* Protocols as constant tables. A field's row drives building, dissecting, rotation, help and forms. */
#pragma once

#include "base/bits.h"
#include "base/error.h"

typedef enum {
    PKS_KIND_NUMBER,
    PKS_KIND_HEX, /* a number that is shown in hex */
    PKS_KIND_MAC,
    PKS_KIND_IPV4,
    PKS_KIND_IPV6,
    PKS_KIND_BYTES, /* of any length, written in hex: options and the like */
} pks_field_kind;

/* Every role but the first is automatic unless the user gives a value. */
typedef enum {
    PKS_ROLE_PLAIN,
    PKS_ROLE_NEXT_PROTOCOL,
    PKS_ROLE_HEADER_LENGTH,
    PKS_ROLE_LENGTH,
    PKS_ROLE_CHECKSUM,
} pks_field_role;

/* How a PKS_KIND_BYTES field is written. Hex after 0x will always do. */
typedef enum {
    PKS_BYTES_HEX,
    PKS_BYTES_IPV4_LIST, /* addresses joined by + */
    PKS_BYTES_IPV6_LIST,
    PKS_BYTES_DOMAIN_NAME,
} pks_bytes_notation;

typedef struct {
    const char *name; /* NULL ends a table */
    uint32_t value;
} pks_named_value;

typedef struct {
    const char *name; /* Wireshark's display-filter name */
    const char *label;
    uint16_t bit_offset; /* from the start of the layer */
    uint16_t bit_width;  /* 0 for PKS_KIND_BYTES */
    pks_field_kind kind;
    const char *default_text; /* NULL: zero, or automatic */
    pks_field_role role;
    const pks_named_value *named_values;
    bool is_part; /* some bits of another row, as tcp.flags.syn is of tcp.flags */
    /* Wireshark shows the bits times this, as for ip.hdr_len; 0 stands for 1. For PKS_KIND_BYTES, it
     * replaces its protocol's options.unit. */
    uint16_t unit;
    uint8_t forms;            /* the forms of its header that have it (see pks_forms); 0: all */
    const char *default_from; /* a field of an outer layer whose value is the default */
    pks_bytes_notation notation;
    bool is_mask; /* written as an address, but none */
} pks_field;

typedef struct pks_proto pks_proto;

/* A protocol that another may carry, and the number that announces it. */
typedef struct {
    const pks_proto *proto; /* NULL ends a table; that row's number announces a plain payload */
    uint32_t number;
} pks_carried;

typedef struct {
    uint32_t start, end; /* bytes; `end` is exclusive */
} pks_span;

/* What one header says about itself. */
typedef struct {
    uint32_t header_bytes;
    uint32_t claimed_bytes; /* with all that it carries; 0 if it has no length field */
    const pks_proto *next;  /* NULL: payload */
    bool is_fragment;
    bool is_summed_alone; /* its sender left out a pseudo-header that is optional */
} pks_header;

/* The addresses that a pseudo-header takes. */
typedef struct {
    pks_span source, destination;
    bool is_compressed; /* the destination is not in the frame in one piece */
} pks_addresses;

/* Is told of each address in a frame: where it lies, and whether it has 4, 6 or 16 bytes. */
typedef struct {
    void (*visit)(void *context, uint32_t offset, uint32_t bytes);
    void *context;
} pks_address_visitor;

/* The packet that an error message quotes, counted from the start of the message. */
typedef struct {
    const pks_proto *proto;
    uint32_t end;
    bool has_fixed_size; /* a length or an extension says where it ends (RFC 4884) */
} pks_quote;

typedef enum {
    PKS_COVERS_NOTHING,
    PKS_COVERS_HEADER,
    PKS_COVERS_MESSAGE,
    PKS_COVERS_PSEUDO_HEADER, /* and the message */
} pks_coverage;

/* What one message's checksum covers. It starts as the whole message with a pseudo-header. */
typedef struct {
    bool is_over_ipv6; /* given */
    bool has_pseudo_header;
    uint32_t bytes;         /* from the start of the message */
    uint32_t pseudo_length; /* the length that the pseudo-header holds */
    pks_span skipped;       /* within the header, and only where there is no pseudo-header */
} pks_cover;

/* For a header whose fields depend on its type or flags. The bits of a set of forms are the protocol's own;
 * `wanted` is the union of the forms of the fields that the user gave. */
typedef struct {
    /* For a field with `forms`: false if this header lacks it. May move *bit_offset. */
    bool (*locate)(const pks_field *field, const uint8_t *header, uint32_t size, uint32_t *bit_offset);
    void (*select)(uint8_t *header, uint8_t wanted); /* before the user's values are written */
    uint32_t (*measure)(const uint8_t *header, uint8_t wanted);
} pks_forms;

struct pks_proto {
    const char *name; /* as written in a layer stack */
    const char *label;
    const pks_field *fields;
    size_t field_count;

    /* The rest is for frame/. Only `header_bytes` is required. */
    uint16_t header_bytes; /* the least; later rows move up by the length of a PKS_KIND_BYTES field */
    uint16_t tag;          /* if not 0, its constant first two bytes */
    const pks_carried *carries;
    const char *next_field;  /* takes the number from `carries` */
    const pks_proto *parent; /* may be left out of a stack before this layer */
    const pks_proto *child;  /* may be left out of a stack after this layer */
    bool is_shim; /* only the way from a tunnel's header to its packet, so it goes when that is unwrapped */
    bool has_no_fixed_port; /* in a capture, the user says that it is there by naming one of its fields */
    bool is_message;        /* whole as it is: a short frame is padded, not filled with payload */
    bool is_application;    /* counts as payload when a captured frame's payload or size is changed */

    struct {
        uint8_t first, second, bytes; /* its source and destination, in either order; 0 bytes for none */
    } ends;
    struct {
        uint8_t offset, start; /* of a 16-bit length, and of what it counts; both 0 for none */
        bool is_next_field;    /* a length only where the carried protocol's number is 0 (IEEE 802.3) */
    } length;
    struct {
        uint8_t unit; /* the PKS_ROLE_HEADER_LENGTH field is (option bytes + bias) / unit */
        int8_t bias;
        void (*resized)(uint8_t *header, uint32_t option_bytes);
        uint32_t (*trailer_bytes)(const uint8_t *header); /* what the header has after them */
    } options;
    struct {
        pks_coverage covers;
        uint8_t offset;
        uint8_t protocol; /* for the pseudo-header */
        uint8_t flag;     /* if not 0, there is a checksum only where the first byte has this bit */
        bool zero_is_none;
        void (*find_cover)(const uint8_t *header, pks_cover *cover); /* where the message has a say */
        pks_place coverage; /* the field that says it, if 0 there means all */
    } checksum;
    struct {
        uint8_t offset; /* of its 32 bits */
        uint32_t (*compute)(const uint8_t *at, uint32_t size);
    } crc;

    /* Called with at least `header_bytes` available; false if the bytes are not this protocol. */
    bool (*read)(const uint8_t *at, uint32_t available, pks_header *header);
    void (*find_addresses)(const uint8_t *frame, pks_span header, pks_addresses *addresses);
    /* What its signature covers, which only the sender's key could mend. */
    pks_coverage (*find_keyed_cover)(const uint8_t *header, uint32_t size);
    /* Whether bytes that nothing announces can hardly be anything else. Takes any `available`. */
    bool (*is_evident)(const uint8_t *at, uint32_t available);
    bool (*find_quote)(const uint8_t *at, uint32_t available, pks_quote *quote);
    /* Whether what follows the header may be cut, grown or replaced, with no length or sum of its own. */
    bool (*carries_data)(const uint8_t *header);
    /* The addresses that no row of fixed width names, up to `end`. With none, those of its lists. */
    void (*visit_addresses)(const uint8_t *frame, pks_span header, uint32_t end,
                            const pks_address_visitor *visitor);
    const pks_forms *forms;
    GBytes *(*compose)(void); /* the whole default header, in place of the rows' defaults */

    /* In hex, how the payload starts where none is given; NULL where this header needs none. */
    const char *(*default_payload)(const uint8_t *header);
    void (*fit_default_payload)(uint8_t *payload, uint32_t size); /* where it states its own size */

    const char *const *outer_defaults; /* key, value, ..., NULL: for the layers around it */
    const char *const *inner_defaults; /* the same, for those that it carries */
    struct {
        const char *field; /* an outer destination address whose default depends on this header */
        bool (*derive)(const uint8_t *header, pks_u128 *address);
    } steers;
    void (*summarise)(const uint8_t *header, uint32_t size, char *text, size_t text_size);
};

/* Those that can be built: NULL-terminated, outer layers first. Names are matched in any letter case; NULL if
 * unknown. */
const pks_proto *const *pks_protos(void);
const pks_proto *pks_proto_find(const char *name);
const pks_field *pks_field_find(const char *name);

/* One value in the units that Wireshark shows, as the bits that the frame holds. Not for PKS_KIND_BYTES. */
bool pks_field_parse(const pks_field *field, const char *text, pks_u128 *value, GError **error);
char *pks_field_format(const pks_field *field, pks_u128 value);

/* Hex digits, with or without 0x, colons or spaces. */
GBytes *pks_hex_parse(const char *text, GError **error);

/* The value of a PKS_KIND_BYTES field, in its notation. */
GBytes *pks_field_parse_bytes(const pks_field *field, const char *text, GError **error);
char *pks_field_format_bytes(const pks_field *field, const uint8_t *bytes, size_t size);
char *pks_hex_format(const uint8_t *bytes, size_t size);

const char *pks_value_name(const pks_named_value *names, uint32_t value); /* NULL if it has none */

/* Fails with a message that suggests the nearest layer. */
bool pks_proto_refuse_name(const char *name, GError **error);

const pks_proto *pks_field_proto(const pks_field *field);
const pks_field *pks_proto_field(const pks_proto *proto, const char *name); /* NULL if it is not its own */

/* The row of `outer->carries` for `inner`, which is NULL for a plain payload. NULL if there is none. */
const pks_carried *pks_proto_carried(const pks_proto *outer, const pks_proto *inner);

/* Where a field lies, counted from the start of this header; false if the header lacks it. */
bool pks_proto_locate(const pks_proto *proto, const pks_field *field, const uint8_t *header, uint32_t size,
                      pks_place *place);

static inline bool pks_proto_owns(const pks_proto *proto, const pks_field *field)
{
    return (uintptr_t)field - (uintptr_t)proto->fields < proto->field_count * sizeof *field;
}
