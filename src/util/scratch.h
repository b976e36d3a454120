/* Memory for one turn of a loop, so that a long loop takes no more than a short one. */
#pragma once

#include "wfresume.h"

typedef struct Scratch
{
	MemoryContext memory;
	MemoryContext outer;
} Scratch;

static inline Scratch
BeginScratch(void)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "wfresume scratch", ALLOCSET_DEFAULT_SIZES);

	return (Scratch){memory, MemoryContextSwitchTo(memory)};
}

static inline void
ResetScratch(Scratch scratch)
{
	CHECK_FOR_INTERRUPTS();
	MemoryContextReset(scratch.memory);
}

static inline void
EndScratch(Scratch scratch)
{
	MemoryContextSwitchTo(scratch.outer);
	MemoryContextDelete(scratch.memory);
}
