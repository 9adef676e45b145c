/* Any frame of a program, by its number, as the sender makes it. A receiver compares arrivals with these. */
#pragma once

#include "base/divisor.h"
#include "traffic/compiled.h"

/* A frame in two pieces, less its signature. The head may be read 16 bytes past the last header. */
typedef struct {
    const uint8_t *head;
    const uint8_t *body; /* indexed from the start of the frame, and valid from head_bytes on */
    uint32_t head_bytes; /* it holds every header; it may be more than the size */
    uint32_t size;
    uint32_t position; /* in its stream's cycle, where the rows hold all of that */
} pks_original;

/* One stream's rows, kept in blocks. Frames that are a cycle apart share a row. */
typedef struct {
    const pks_compiled_stream *stream;
    bool is_direct; /* a row and the shared body are all that there is to it */
    uint8_t block_bits;
    uint32_t row_mask, row_bytes, head_bytes;
    pks_divisor cycle;
    const uint8_t *body;
    uint8_t *rows;
    uint32_t *sizes;
    uint64_t *blocks;   /* which block each place holds */
    uint32_t ramp_size; /* that the rows were made for */
    uint8_t *own_copy;  /* of a body with fields in it */
} pks_original_rows;

/* For one thread. */
typedef struct {
    const pks_program *program;
    pks_original_rows *streams;
    uint32_t stream_budget_bytes;
    pks_column_values *scratch;
    uint8_t *patched; /* a replayed frame with its varying fields */
} pks_originals;

/* Indexes the program's replays, which must be done once before any thread asks for their frames. */
bool pks_originals_prepare(pks_program *program, GError **error);

pks_originals *pks_originals_new(const pks_program *program);
void pks_originals_free(pks_originals *originals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pks_originals, pks_originals_free)

pks_original pks_original_make(pks_originals *originals, uint32_t stream, uint64_t frame_number,
                               uint32_t likely_size);

/* Valid until the next call. A size ramp goes by the clock, so its frame has `likely_size` if that is one of
 * its steps. A stream that sends nothing gives a size of 0. */
static inline pks_original pks_original_get(pks_originals *originals, uint32_t stream, uint64_t frame_number,
                                            uint32_t likely_size)
{
    const pks_original_rows *own = &originals->streams[stream];
    if (G_LIKELY(own->is_direct)) {
        uint64_t position = pks_remainder(frame_number, own->cycle);
        size_t row = position & own->row_mask;
        if (G_LIKELY(own->blocks[row >> own->block_bits] == position >> own->block_bits))
            return (pks_original){own->rows + row * own->row_bytes, own->body, own->head_bytes,
                                  own->sizes[row], (uint32_t)row};
    }
    return pks_original_make(originals, stream, frame_number, likely_size);
}

/* Where the layers that the stream was built from end; UINT32_MAX for a replay. */
static inline uint32_t pks_originals_header_limit(const pks_originals *originals, uint32_t stream)
{
    const pks_template *template = originals->program->streams[stream].template;
    return template ? template->payload_start : UINT32_MAX;
}

/* Most frames are small, and a call would cost them more than the comparison. */
static inline bool pks_bytes_match(const uint8_t *a, const uint8_t *b, uint32_t count)
{
    if (count < 16 || count > 64)
        return count == 0 || memcmp(a, b, count) == 0;
    typedef uint64_t block __attribute__((vector_size(16), aligned(1), may_alias));
    uint32_t last = count - 16, second = MIN(16, last), third = MIN(32, last);
    block differences = (*(const block *)a ^ *(const block *)b) |
                        (*(const block *)(a + second) ^ *(const block *)(b + second)) |
                        (*(const block *)(a + third) ^ *(const block *)(b + third)) |
                        (*(const block *)(a + last) ^ *(const block *)(b + last));
    return (differences[0] | differences[1]) == 0;
}

/* Whether `bytes` are those of the frame from `offset` up to its signature. */
static inline bool pks_original_matches(const pks_original *original, uint32_t offset, const uint8_t *bytes)
{
    uint32_t end = original->size - PKS_SIGNATURE_BYTES, split = CLAMP(original->head_bytes, offset, end);
    return pks_bytes_match(original->head + offset, bytes, split - offset) &&
           (split == end || pks_bytes_match(original->body + split, bytes + split - offset, end - split));
}

/* Writes all but the signature. */
void pks_original_copy(const pks_original *original, uint8_t *frame);

/* Frames that came, to be set beside those that were sent. */
typedef struct {
    const uint8_t *const *frames;
    const uint32_t *sizes;
    const uint64_t *numbers; /* rising */
    uint32_t *positions;     /* gets those of the originals */
    size_t count;
    uint32_t offset, sent_offset; /* from where they must be equal, up to the signature */
} pks_arrivals;

typedef uint8_t pks_original_head[2 * PKS_LINE_BYTES];

/* Whether all are, of a stream whose rows are direct and have heads of at least `sent_offset` bytes. The
 * frames have a signature after `offset`. Unless `heads` is NULL, it gets each sent one's first `sent_offset`
 * bytes. */
bool pks_originals_match_all(pks_originals *originals, uint32_t stream, const pks_arrivals *arrivals,
                             pks_original_head *heads);
