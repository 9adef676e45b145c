/* What the first reading of a capture finds: its totals, and all that the user must hear before it is sent.
 */
#pragma once

#include "traffic/replay/edit_counts.h"
#include "traffic/replay/renumbering.h"
#include "traffic/replay/replay_pass.h"

typedef struct {
    const pks_replay_recipe *recipe;
    pks_replay_facts facts;
    pks_edit_counts edits;
    pks_renumbering renumbering;
    bool moves_address;
    pks_frame_notes clipped, oversize, raised, uncut, backward, bad_sums, far_jumps, one_sided;
    uint64_t longest_wait_ns;
    struct {
        uint64_t number;
        uint32_t size;
        uint8_t header[PKS_ETH_HEADER_BYTES];
    } largest_oversize;
} pks_replay_survey;

void pks_replay_survey_init(pks_replay_survey *survey, const pks_replay_recipe *recipe);
void pks_replay_survey_add(pks_replay_survey *survey, const pks_record *record,
                           const pks_prepared_frame *prepared);
/* In place of any other frame. */
void pks_replay_survey_add_template(pks_replay_survey *survey, const pks_record *record);
bool pks_replay_survey_judge(const pks_replay_survey *survey, uint64_t records_read, GPtrArray *warnings,
                             GError **error);
void pks_replay_survey_clear(pks_replay_survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pks_replay_survey, pks_replay_survey_clear)
