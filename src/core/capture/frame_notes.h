/* Counts the frames that have one oddity, so that each kind gets one warning. */
#pragma once

#include <stdint.h>

enum {
    PKS_NOTED_FRAMES = 5
};

typedef struct {
    uint64_t count;
    uint64_t numbers[PKS_NOTED_FRAMES]; /* of the first few */
} pks_frame_notes;

typedef struct {
    char text[192];
} pks_frame_notes_text;

static inline void pks_frame_notes_add(pks_frame_notes *notes, uint64_t frame_number)
{
    if (notes->count < PKS_NOTED_FRAMES)
        notes->numbers[notes->count] = frame_number;
    notes->count++;
}

/* "1 frame (number 7)", "1,200 frames (numbers 2, 4, 5, 6, 9, ...)" */
pks_frame_notes_text pks_frame_notes_describe(const pks_frame_notes *notes);
