/* How the routes of a definition lie to its pinned gates. */
#pragma once

#include "model/definition.h"

extern bool LeadsToGate(const Definition *definition, Target target, int gate);
extern const Stage *FirstPinnedGateBefore(const Definition *definition, int stage_no);
extern bool IsAlternative(const Definition *definition, int gate, int stage_no);
extern const Stage *NextPinnedGate(const Definition *definition, Target from);
extern const Stage *GateFor(const Definition *definition, int stage_no);
extern bool PrecedesGate(const Definition *definition, int stage_no, int gate);
extern bool CanFollowApproval(const Definition *definition, int gate, int stage_no);
extern bool IsOnApprovedWay(const Definition *definition, const Stage *gate, int stage_no);
