/* Which frames of a run have come. One worker's frames of one stream make a lane, and each lane keeps a bit
 * for its latest frames. A frame is booked as lost when its bit leaves that window, or at the end.
 *
 * Any thread may call these. Each queue has a lock of its own and sets bits atomically; only moving a
 * window takes all the locks. */
#pragma once

#include "measure/results.h"
#include "measure/train.h"

typedef struct pks_tracker pks_tracker;

typedef enum {
    PKS_COPY_FIRST,
    PKS_COPY_AGAIN,
    PKS_COPY_AFTER_CLOSE,
} pks_copy;

/* A test frame of the run. */
typedef struct {
    uint64_t sequence; /* as the signature has it; pks_tracker_book makes it whole */
    uint64_t time_ns;
    int64_t delay_ticks; /* likewise */
    uint64_t flow;       /* as pks_flow_key gives it */
    const uint8_t *bytes;
    uint32_t size, signature_end;
    uint32_t overtaken_by; /* how far its lane had gone past it in this queue; 0 until it is booked */
    union {
        struct {
            uint16_t stream, worker;
        };
        uint32_t lane;
    };
    uint8_t health; /* pks_frame_health */
    uint8_t copy;   /* pks_copy; likewise */
} pks_test_frame;

/* The lanes share `window_bytes` of history. With no `program` there is no loss by flow. */
pks_tracker *pks_tracker_new(const pks_program *program, uint32_t queues, size_t window_bytes);
void pks_tracker_free(pks_tracker *tracker);

/* `workers` is the same in every call. */
void pks_tracker_book(pks_tracker *tracker, uint32_t queue, uint32_t workers, pks_test_frame *test_frames,
                      size_t count);

/* Whether the train goes on from the frames of its lane that this queue has had. */
bool pks_tracker_awaits(const pks_tracker *tracker, uint32_t queue, pks_train *train);

/* For one that does. False, with none booked, unless all its frames are first copies that came in time. */
bool pks_tracker_book_train(pks_tracker *tracker, uint32_t queue, const pks_train *train);

/* A signature's time wraps every 17.18 s. Knowing what had been sent by `now_ns`, the tracker can tell a
 * frame that comes so much later. */
void pks_tracker_note_sent(pks_tracker *tracker, const pks_sent *sent, uint64_t now_ns);

/* Two frames of one flow were so many apart in their lane. What all such distances have in common says which
 * lost frames were of one flow. */
void pks_tracker_note_period(pks_tracker *tracker, uint32_t stream, uint32_t period_frames);

/* From now on it takes only frames that fill a gap. */
void pks_tracker_close(pks_tracker *tracker);

/* Frames missing before the latest of each lane. */
uint64_t pks_tracker_gaps(pks_tracker *tracker, uint32_t stream);

/* Ends a stream, once: sets its loss, its outages and its flows. `sent` may be NULL. */
void pks_tracker_settle(pks_tracker *tracker, uint32_t stream, const pks_sent *sent, pks_rx_stream *result);
