/* wf_migrate, and its preview. */
#include "api/rows.h"

#include "engine/agenda.h"
#include "engine/controller.h"
#include "engine/family.h"
#include "engine/migrate.h"
#include "store/definitions.h"
#include "util/scratch.h"

ENTRY_POINT(wf_migrate)
{
	int version = RequiredCount(call, 2);
	const char *note = RequiredNote(call, 3);
	const char *stage = OptionalName(call, 4);
	WorkItem *item = OpenAddressed(call, LOCK_FAMILY);
	const Definition *to = RequireDefinition(item->workflow, version);

	RefuseIfEffectOpen(item, CAUSE_MIGRATE);
	Migrate(item, PlanMigration(item, to, stage), ActorArgument(call, 5), note);
	SaveMoved(item);
	return Position(call, item);
}

typedef struct Preview
{
	WorkItem *item;
	const Definition *to;
	const char *stage;
	Migration plan;
} Preview;

static void
TryPlan(void *argument)
{
	Preview *preview = argument;

	RefuseIfEffectOpen(preview->item, CAUSE_MIGRATE);
	preview->plan = PlanMigration(preview->item, preview->to, preview->stage);
}

static void
ShowPlan(const Call *call, Preview preview)
{
	const WorkItem *item = preview.item;
	ErrorData *error = Attempt(TryPlan, &preview);

	RethrowUnlessAbsorbable(error);
	EmitRow(call->fcinfo,
			CELLS(TextCell(item->tenant), TextCell(item->workflow), TextCell(item->ref),
				  TextCell(item->stage), TextCell(NameOf(SituationOf(item))),
				  TextCell(error ? "refused" : VerdictNames[preview.plan.verdict]),
				  TextCell(error ? NULL : preview.plan.stage->name),
				  TextCell(error ? DescribeError(error) : NULL)));
}

ENTRY_POINT(wf_migration_preview)
{
	const Definition *from = RequireDefinition(RequiredKey(call, 0), RequiredCount(call, 1));
	const Definition *to = RequireDefinition(from->workflow, RequiredCount(call, 2));
	const char *stage = OptionalName(call, 3);

	if (stage != NULL)
		RequireStage(to, stage);
	BeginRows(call->fcinfo);

	RowScan *scan = ScanLiveItems(0);
	Scratch scratch = BeginScratch();

	for (WorkItem item; NextRow(scan, &item); ResetScratch(scratch))
		if (item.version == from->version && strcmp(item.workflow, from->workflow) == 0 &&
			Covers(call, item.tenant))
			ShowPlan(call, (Preview){Examine(&item), to, stage});
	EndScratch(scratch);
	EndScan(scan);
	return 0;
}
