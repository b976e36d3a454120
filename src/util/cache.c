/* What a backend remembers until an invalidation says otherwise. */
#include "util/cache.h"

#include "utils/inval.h"

static uint64 RelationChanges;

/* A call further up the stack may still be using the content, so it lasts out the transaction. */
void
DiscardCache(Cache *cache)
{
	if (cache->memory != NULL)
		MemoryContextSetParent(cache->memory, TopTransactionContext);
	cache->memory = NULL;
}

/* The generation was read before building, so a change during the build is seen the next time. */
void *
CachedContent(Cache *cache, uint64 generation, void *(*build)(void) )
{
	if (cache->memory != NULL && cache->generation == generation)
		return cache->content;
	DiscardCache(cache);

	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "wfresume cache", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);

	cache->content = build();
	MemoryContextSwitchTo(caller);
	MemoryContextSetParent(memory, CacheMemoryContext);
	cache->memory = memory;
	cache->generation = generation;
	return cache->content;
}

static void
CountRelationChange(Datum argument, Oid relation)
{
	RelationChanges++;
}

/* Changes whenever any relation or its triggers do. */
uint64
RelationGeneration(void)
{
	if (RelationChanges == 0)
	{
		CacheRegisterRelcacheCallback(CountRelationChange, 0);
		RelationChanges = 1;
	}
	return RelationChanges;
}
