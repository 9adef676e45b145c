/* The last PKS_SIGNATURE_BYTES of a test frame. Its one's-complement sum is zero, so writing it over zeros
 * leaves every checksum right, at an odd or an even offset. docs/measurement.md has the format. */
#pragma once

#include <stdbool.h>

#include "base/bits.h"
#include "base/checksum.h"
#include "base/limits.h"

#define PKS_RUN_ID_MASK ((UINT32_C(1) << 19) - 1)
#define PKS_ANY_RUN UINT32_MAX
#define PKS_SEQUENCE_MASK ((UINT64_C(1) << 43) - 1)

enum {
    PKS_SIGNATURE_TICK_NS = 4,
    PKS_SIGNATURE_MODULUS = 251,
};

/* A frame carries only the low bits of the run id, the sequence and the time. */
typedef struct {
    uint32_t run_id;
    uint32_t stream;
    uint32_t worker;
    uint32_t workers;
    uint64_t sequence; /* among this worker's frames of this stream, from 0 */
    uint64_t send_time_ns;
} pks_signature;

/* The sum tells which bit of a 16-bit word was flipped; this tells which word, as their weights differ. */
static inline uint64_t pks_signature_weighted(uint64_t head, uint32_t sequence, uint32_t ticks)
{
    return (head & 0xffffff00) + 2 * (head >> 32) + 3 * (uint64_t)sequence + 4 * (uint64_t)ticks + 1;
}

static inline void pks_signature_write(uint8_t *at, const pks_signature *signature)
{
    uint64_t head = (uint64_t)signature->run_id << 45 | (uint64_t)signature->stream << 31 |
                    (uint64_t)(signature->workers - 1) << 25 | (uint64_t)signature->worker << 19 |
                    (signature->sequence & PKS_SEQUENCE_MASK) >> 32 << 8;
    uint32_t sequence = (uint32_t)signature->sequence;
    uint32_t ticks = (uint32_t)(signature->send_time_ns / PKS_SIGNATURE_TICK_NS);
    head |= pks_signature_weighted(head, sequence, ticks) % PKS_SIGNATURE_MODULUS;

    uint64_t words[] = {htobe64(head), htobe64((uint64_t)sequence << 32 | ticks)};
    memcpy(at, &words[0], sizeof words[0]);
    memcpy(at + 8, &words[1], sizeof words[1]);
    pks_store16(at + 16, (uint16_t)~pks_sum_fold((head >> 32) + (uint32_t)head + sequence + ticks));
}

/* False unless the bytes are an intact signature. */
static inline bool pks_signature_read(const uint8_t *at, pks_signature *signature)
{
    uint64_t head = (uint64_t)pks_load32(at) << 32 | pks_load32(at + 4);
    uint32_t sequence = pks_load32(at + 8);
    uint32_t ticks = pks_load32(at + 12);
    *signature = (pks_signature){
        .run_id = (uint32_t)(head >> 45),
        .stream = (uint32_t)(head >> 31) & 0x3fff,
        .workers = ((uint32_t)(head >> 25) & 0x3f) + 1,
        .worker = (uint32_t)(head >> 19) & 0x3f,
        .sequence = (head >> 8 & 0x7ff) << 32 | sequence,
        .send_time_ns = (uint64_t)ticks * PKS_SIGNATURE_TICK_NS,
    };
    /* Each test for a multiple compiles to one multiplication. */
    uint64_t sum = (head >> 32) + (uint32_t)head + sequence + ticks + pks_load16(at + 16);
    uint64_t weighted =
        pks_signature_weighted(head, sequence, ticks) + (PKS_SIGNATURE_MODULUS - 1) * (head & 0xff);
    return sum % 0xffff == 0 && weighted % PKS_SIGNATURE_MODULUS == 0 &&
           signature->stream < PKS_MAX_STREAMS && signature->worker < signature->workers;
}

/* Reads a signature of this run that has one damaged byte; of PKS_ANY_RUN, one that has one damaged bit. */
bool pks_signature_repair(const uint8_t *at, uint32_t run_id, pks_signature *signature);

#define PKS_SIGNATURE_WRAP_TICKS (INT64_C(1) << 32)

/* Right for delays within 8.5 s of zero. The difference of two delays, cut to 32 bits, is right whatever the
 * offset between the clocks. */
static inline int32_t pks_signature_delay_ticks(const pks_signature *signature, uint64_t receive_time_ns)
{
    return (int32_t)(uint32_t)(receive_time_ns / PKS_SIGNATURE_TICK_NS -
                               signature->send_time_ns / PKS_SIGNATURE_TICK_NS);
}

/* The signatures of a batch, and when they came. */
typedef struct {
    _Alignas(32) uint32_t words[PKS_BATCH_FRAMES][4];
    uint16_t balances[PKS_BATCH_FRAMES];
    uint32_t arrival_ticks[PKS_BATCH_FRAMES];
} pks_signature_columns;

static inline void pks_signatures_put(pks_signature_columns *columns, size_t index, const uint8_t *at,
                                      uint64_t receive_time_ns)
{
    memcpy(columns->words[index], at, sizeof *columns->words);
    memcpy(&columns->balances[index], at + sizeof *columns->words, sizeof *columns->balances);
    columns->arrival_ticks[index] = (uint32_t)(receive_time_ns / PKS_SIGNATURE_TICK_NS);
}

#define PKS_NO_LANE (UINT32_C(1) << 31)

/* Reads them all at once. A lane holds the stream, the worker and the sequence's high bits, of which none is
 * checked against its limit; it is PKS_NO_LANE unless the signature is an intact one of this run. */
void pks_signatures_read(const pks_signature_columns *columns, size_t count, uint32_t run_id,
                         uint32_t workers, uint32_t *lanes, uint32_t *sequences, int32_t *delays_ticks);

static inline uint32_t pks_lane_stream(uint32_t lane)
{
    return lane >> 17;
}

static inline uint32_t pks_lane_worker(uint32_t lane)
{
    return lane >> 11 & 0x3f;
}

static inline uint64_t pks_lane_sequence(uint32_t lane, uint32_t low_bits)
{
    return (uint64_t)(lane & 0x7ff) << 32 | low_bits;
}
