/* Turning a definition's JSON into a Definition, or into one error that lists its faults. */
#include "model/reader.h"

#include "lib/stringinfo.h"

#include "util/errors.h"
#include "util/names.h"

/* The first two are optional; the others are always written, and may be listed all the same. */
static const char *const NoticeKinds[] = {"gate_opened", "ended",		  "reminder", "escalation",
										  "orphan",		 "manual_review", "stalled",  "uncertain"};

/* Names come first, because routes may point ahead. */
static void
ReadIdentity(Spot spot, Stage *stage)
{
	Spot name = Setting(spot, "name");
	Spot type = Setting(spot, "type");
	const char *text = ReadName(name);

	if (!name.present)
		Fault(name, "is required");
	else if (text != NULL && *text == '@')
		Fault(name, "must not start with \"@\"");
	else if (text != NULL && FindStage(spot.parser->definition, text) != NULL)
		Fault(name, "\"%s\" is a duplicate name", text);
	else
		stage->name = text;

	if (!type.present)
		Fault(type, "is required");
	stage->type = ReadChoice(type, StageTypeNames, STAGE_TYPE_COUNT, STAGE_TYPE_COUNT);
}

static void
ReadStages(Spot stages)
{
	Definition *definition = stages.parser->definition;
	int count = ReadLength(stages, MAX_STAGES);
	int64 bytes = 0;

	if (!stages.present || (IsArray(stages.value) && SizeOf(stages.value) == 0))
		Fault(stages, "at least one stage is required");
	definition->stages = palloc0(count * sizeof(Stage));
	definition->stage_count = count;
	for (int no = 0; no < count; no++)
	{
		definition->stages[no].no = no;
		definition->stages[no].type = STAGE_TYPE_COUNT;
		if (ReadObject(SpotAtIndex(stages, no)))
			ReadIdentity(SpotAtIndex(stages, no), &definition->stages[no]);
	}
	for (int no = 0; no < count; no++)
	{
		Spot spot = SpotAtIndex(stages, no);
		Stage *stage = &definition->stages[no];

		if (IsObject(spot.value))
			ReadStageSettings(spot, stage);
		bytes += stage->settings != NULL ? VARSIZE(stage->settings) : 0;
		if (bytes > 2 * MAX_PAYLOAD_BYTES)
			Refuse(PT413_TOO_LARGE, "the definition is too large with its defaults filled in",
				   "Give a large value only to the stages that need it. Nothing was stored.",
				   "The first %d stages take more than %d bytes.", no + 1, 2 * MAX_PAYLOAD_BYTES);
		ReadRoutes(spot, stage);
		definition->bars_self_approval |= stage->type == STAGE_GATE && !stage->allow_self;
		definition->has_signals |= stage->signal != NULL;
	}
}

static void
ReadNotices(Spot notices)
{
	int length = ReadLength(notices, MAX_LIST_LENGTH);

	for (int i = 0; i < length; i++)
	{
		int kind = ReadChoice(SpotAtIndex(notices, i), NoticeKinds, lengthof(NoticeKinds), -1);

		notices.parser->definition->notice_gate_opened |= kind == 0;
		notices.parser->definition->notice_ended |= kind == 1;
	}
}

static void
RefuseFaults(const Parser *parser)
{
	StringInfoData detail;
	ListCell *cell;

	initStringInfo(&detail);
	foreach(cell, parser->faults)
		appendStringInfo(&detail, "%s%s", detail.len > 0 ? "\n" : "", (char *) lfirst(cell));
	Refuse(parser->too_large ? PT413_TOO_LARGE : PT422_INVALID, "invalid workflow definition",
		   "Each line of the detail is one fault, at its JSON path. Nothing was stored.", "%s",
		   detail.data);
}

/* The check, if given, says what is wrong with a function that a stage names. */
Definition *
ParseDefinition(const char *workflow, Jsonb *source, FunctionCheck check)
{
	Definition *definition = palloc0(sizeof(Definition));
	Parser parser = {.definition = definition, .check_function = check, .defaults = JsonText(NULL)};
	Spot root = {.parser = &parser, .path = "$", .value = JsonValue(source), .present = true};

	definition->workflow = pstrdup(workflow);
	definition->source = source;
	definition->on_amend = NO_STAGE;
	if (ReadObject(root))
	{
		CheckKeys(root, list_make4("stages", "defaults", "notices", "on_amend"), "a definition");
		if (ReadObject(SpotAtKey(root, "defaults")))
		{
			parser.defaults = SpotAtKey(root, "defaults").value;
			CheckDefaults(SpotAtKey(root, "defaults"));
		}

		ReadStages(SpotAtKey(root, "stages"));
		ReadNotices(SpotAtKey(root, "notices"));

		const Stage *on_amend = ReadStageName(SpotAtKey(root, "on_amend"));

		if (on_amend != NULL)
			definition->on_amend = on_amend->no;
		if (definition->stage_count > 0)
			CheckFlow(SpotAtKey(root, "stages"));
	}
	if (parser.faults != NIL)
		RefuseFaults(&parser);
	return definition;
}
